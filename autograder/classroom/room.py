"""A course's stored records, read under its present rules."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from msgspec import structs

from autograder.classroom.mirror import Mirror
from autograder.classroom.rules.deadlines import Rules
from autograder.classroom.rules.groups import Groups
from autograder.classroom.rules.standing import Standing
from autograder.classroom.rules.work import StudentWork
from autograder.course import Assignment, Course
from autograder.store.attempts import Filing
from autograder.store.database import batches
from autograder.store.locks import lock
from autograder.store.records import HandMark, Incoming, Part, Student, Terms
from autograder.store.store import Store

_LAST = datetime.max.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Classroom:
    store: Store
    mirror: Callable[[Assignment], Mirror]

    def students(self, assignment: Assignment) -> set[str]:
        """The ids of everyone who is on the roster, or for whom work was handed in."""
        submitters = self.store.attempts.submitters(assignment)
        return self.store.roster.ids() | Groups(self.store, assignment).circle(submitters)

    def standings(self, assignment: Assignment) -> Iterator[Standing]:
        """Final marks by student id, under the present course.yml and the latest hand marks."""
        return (work.standing() for work in self.work(assignment))

    def work(
        self, assignment: Assignment, only: Collection[str] | None = None
    ) -> Iterator[StudentWork]:
        """Reads a batch at a time, and holds no lock on the database in between."""
        course = assignment.course
        order = by_due_date(course)
        spenders = order[: order.index(assignment)] if course.settings.late_days else []
        students = self.students(assignment) if only is None else only
        for each in self.term([*spenders, assignment], students):
            yield each[-1]

    def term(
        self, assignments: Sequence[Assignment], students: Collection[str]
    ) -> Iterator[tuple[StudentWork, ...]]:
        """Each student's work on each of these, which spend their late days in this order."""
        readers = [_WorkReader(self, assignment) for assignment in assignments]
        for batch in batches(sorted(students)):
            budget = assignments[0].course.settings.late_days if assignments else 0
            left, columns = dict.fromkeys(batch, budget), []
            for reader in readers:
                columns.append(column := reader.read(left))
                for work in column if budget and reader is not readers[-1] else ():
                    left[work.student.id] -= work.standing().late_days_used
            self.store.stop_reading()
            yield from zip(*columns, strict=True)

    def file_attempts(self, assignment: Assignment, arrivals: Iterable[Incoming]) -> Filing:
        """Keep each attempt that is not kept already, or whose files were lost."""
        mirror = self.mirror(assignment)
        with lock(assignment.course, f"{assignment.name}+filing"):  # grading does not hold it
            filing = self.store.attempts.file(assignment, arrivals)
            for work in self.work(
                assignment, Groups(self.store, assignment).circle(filing.students)
            ):
                if (standing := work.standing()).result is None:
                    mirror.show_attempt(standing)
        return filing

    def set_parts(self, assignment: Assignment, parts: Mapping[str, Part]) -> None:
        with self.store.writing():
            self.mirror(assignment).set_parts(parts)
            self.store.marks.set_parts(assignment, parts)

    def set_due_date(self, assignment: Assignment) -> None:
        self.mirror(assignment).set_due_date()


def by_due_date(course: Course) -> list[Assignment]:
    return sorted(course.assignments, key=lambda assignment: Rules.of(assignment).due or _LAST)


class _WorkReader:
    def __init__(self, room: Classroom, assignment: Assignment) -> None:
        self._store, self._mirror, self._assignment = (
            room.store,
            room.mirror(assignment),
            assignment,
        )
        self._rules, self._groups = Rules.of(assignment), Groups(room.store, assignment)
        self._has_roster = not room.store.roster.is_empty()
        self._is_published = room.store.marks.publication(assignment).is_published
        self._points = {n: part.points for n, part in room.store.marks.parts(assignment).items()}

    def read(self, late_days: Mapping[str, int]) -> list[StudentWork]:
        """For these students, who have so many late days left."""
        store, assignment = self._store, self._assignment
        circle = self._groups.circle(late_days)
        self._take_edits(circle)
        known = {student.id: student for student in store.roster.known(circle)}
        enrolled = {student.id for student in store.roster.students(late_days)}
        attempts = store.attempts.of(assignment, circle)
        submitters = list(attempts)
        results = store.marks.results(assignment, submitters)
        by_hand = store.hand_marks.of(assignment, submitters)
        recorded = store.marks.recorded(assignment, late_days)
        terms = store.terms.of(assignment, circle)

        def usual(student: str) -> Rules:
            return self._rules.for_section(assignment, known.get(student, Student("")).section)

        found = []
        for student, free_days in late_days.items():
            near = [a for owner in self._groups.circle([student]) for a in attempts[owner].values()]
            # Where an LMS says who handed something in together, that stands over the roster.
            named = {who for a in near if a.partners and student in a.team for who in a.team}
            listed = self._groups.members(student)
            members = [member for member in listed if member in named or not named]
            own = [
                a for a in near if student in a.team or (a.student in members and not a.partners)
            ]
            # A group hands in together, and so has the latest of its members' due dates.
            team = {*members, *(who for a in own for who in a.team)}
            rules = usual(student)
            dates = [d for who in team for d in (usual(who).due, terms.get(who, Terms()).due) if d]
            due = max(dates) if rules.due else None
            found.append(
                StudentWork(
                    student=known.get(student) or Student(student),
                    off_roster=self._has_roster and student not in enrolled,
                    rules=replace(rules, due=due, free_days=free_days),
                    extended=due != rules.due,
                    attempts=sorted(own, key=lambda attempt: (rules.time(attempt), attempt.id)),
                    graded={a.id: g for a in own if (g := results[a.student].get(a.id))},
                    by_hand={a.id: by_hand[a.id] for a in own if a.id in by_hand},
                    recorded=recorded.get(student),
                    terms=terms.get(student, Terms()),
                    members=members,
                    is_regrouped=members != listed,
                    is_published=self._is_published,
                    points=self._points,
                )
            )
        return found

    def _take_edits(self, students: Collection[str]) -> None:
        store, assignment = self._store, self._assignment
        if not any(self._mirror.edits(students, take=False)):
            return
        with store.writing():
            self._mirror.hold()
            edits = self._mirror.edits(students, take=True)
            for place, shown, left in edits.marks:
                present = [shown, *store.hand_marks.versions(assignment, place)][-1]
                store.hand_marks.give(assignment, place, _edited(present, shown, left), after=None)
            for student, due in edits.extensions.items():
                store.terms.change(assignment, student, due=due)
                what = (
                    f"extended it until {self._rules.show(due)}"
                    if due
                    else "took back the extension"
                )
                store.terms.note(assignment, student, "nbgrader", what)


def _edited(present: HandMark, shown: HandMark, left: HandMark) -> HandMark:
    """Only what the person changed, since a partner's boxes may have been edited too."""
    fields = ("score", "extra_credit", "comment", "needs_review", "marker")
    changes = {key: now for key in fields if (now := getattr(left, key)) != getattr(shown, key)}
    changes |= {"needs_review": False} if "score" in changes else {}
    changes |= {"items": (), "note": ""} if changes.keys() & {"score", "comment"} else {}
    return structs.replace(present, **changes)
