"""What a term's marks should be, worked out by the manual's rules without the product's code."""

import math
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

STUDENTS = ("ada", "bob", "cat")
START = datetime(2030, 3, 1, 9, tzinfo=UTC)
DUE = {"hw": datetime(2030, 3, 2, 12, tzinfo=UTC), "lab": datetime(2030, 3, 4, 12, tzinfo=UTC)}
LATE_DAYS, SHARE_A_DAY = 1, 0.25
DAY, MINUTE = timedelta(days=1), timedelta(minutes=1)


@dataclass(eq=False)
class Work:
    student: str
    team: set
    time: datetime
    is_right: bool
    text: str
    by_hand: tuple = ()  # when, and the score for `text`


@dataclass
class Mark:
    state: str
    total: float | None = None
    work: Work | None = None
    days_spent: int = 0


@dataclass
class Task:
    """One assignment. Its code is worth `easy` + 2 points, and its written answer 1."""

    name: str
    easy: int = 1
    handed_in: list = field(default_factory=list)
    extensions: dict = field(default_factory=dict)
    excused: set = field(default_factory=set)
    adjustments: dict = field(default_factory=dict)
    make_ups: dict = field(default_factory=dict)  # when a mark was given for overdue work

    @property
    def worth(self):
        return self.easy + 3


class Model:
    """`lab` is done in groups, and its marks are held until it is published, or due."""

    def __init__(self, counts, hold, drop_lowest):
        self.counts, self.hold, self.drop_lowest = counts, hold, drop_lowest
        self.now, self.tasks = START, {name: Task(name) for name in DUE}
        self.groups = {"ada": "1", "bob": "1", "cat": "2"}
        self.has_own_groups = self.is_published = False
        self.dropped = {}

    def group(self, name, student, at):
        present = {who for who in STUDENTS if who not in self.dropped or self.dropped[who] > at}
        if name != "lab" or student not in present:
            return {student}
        return {who for who in present if self.groups[who] == self.groups[student]}

    def attempts(self, name, student):
        return [work for work in self.tasks[name].handed_in if student in work.team]

    def due(self, name, student):
        teams = [work.team for work in self.attempts(name, student)]
        team = set().union(*teams) or self.group(name, student, self.now)
        return max(self.tasks[name].extensions.get(who, DUE[name]) for who in team)

    def is_overdue(self, name, student):
        return self.now >= self.due(name, student) + MINUTE

    def is_held(self, name, student):
        if name != "lab" or self.is_published:
            return False
        return self.hold == "published" or not self.is_overdue(name, student)

    def adjust(self, name, student, points):
        task = self.tasks[name]
        task.adjustments[student] = points
        task.make_ups.pop(student, None)
        if points > 0 and self.is_overdue(name, student) and not self.attempts(name, student):
            task.make_ups[student] = self.now

    def written(self, name, student, work):
        """The score for a written answer, or None while it waits."""
        alike = [w.by_hand for w in self.attempts(name, student) if w.text == work.text]
        return max(alike)[1] if any(alike) else None if work.text else 0

    def mark(self, name, student):
        task, attempts = self.tasks[name], self.attempts(name, student)
        more = task.adjustments.get(student, 0)
        if student in task.excused:
            return Mark("excused")
        if not attempts:
            return Mark("graded", more) if more > 0 else Mark("missing")

        def total(work, spent, unmarked):
            written = self.written(name, student, work)
            earned = task.easy + 2 * work.is_right + (unmarked if written is None else written)
            late = math.ceil((work.time - self.due(name, student) - MINUTE) / DAY + 1e-12)
            penalty = min(earned, max(late - spent, 0) * SHARE_A_DAY * task.worth)
            if work.time > task.make_ups.get(student, work.time):
                return max(earned - penalty, more)
            return max(earned - penalty + more, 0)

        left = LATE_DAYS - (self.mark("hw", student).days_spent if name == "lab" else 0)
        usable = attempts[::-1] if self.counts == "best" else attempts[-1:]
        options = [(work, spent) for spent in range(left + 1) for work in usable]
        work, spent = max(options, key=lambda option: total(*option, unmarked=1))
        state = "waiting" if self.written(name, student, work) is None else "graded"
        return Mark(state, total(work, spent, unmarked=0), work, spent)

    def percent(self, student, *, as_student=False):
        counted = []
        for name, task in self.tasks.items():
            mark = self.mark(name, student)
            if mark.state == "excused" or (as_student and self.is_held(name, student)):
                continue
            if mark.state != "missing" or self.is_overdue(name, student):
                counted.append((mark.total or 0, task.worth))
        if not counted:
            return None
        if self.drop_lowest:
            counted = [max(counted, key=lambda each: each[0] / each[1])]
        return round(100 * sum(got for got, _ in counted) / sum(of for _, of in counted) + 1e-9, 2)
