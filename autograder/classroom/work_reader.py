"""Puts together what the store holds about students into a `StudentWork` for each."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from autograder.authoring.built_points import built_points
from autograder.classroom.rules.deadlines import Rules
from autograder.classroom.rules.groups import Groups
from autograder.classroom.rules.work import StudentWork
from autograder.course import Assignment
from autograder.store.records import Attempt, Enrolment, Overrides, Student
from autograder.store.store import Store

_USUAL = Overrides()


def groups_of(store: Store, assignment: Assignment) -> Groups:
    """Return the assignment's own groups, and for everyone else the roster's."""
    overrides = store.overrides.for_class(assignment)
    own = {student: each.group for student, each in overrides.items() if each.group is not None}
    labels = {student: label for student, label in (store.roster.groups() | own).items() if label}
    return Groups(labels, store.roster.dropped())


def points_of(store: Store, assignment: Assignment) -> dict[str, float]:
    """Return each part's points as last released or, before that, as last built."""
    parts = store.assignments.parts(assignment)
    return {name: part.points for name, part in parts.items()} or built_points(assignment)


class Enrolments:
    """Tells who is on the roster. Without a roster, everyone counts as enrolled."""

    def __init__(self, store: Store, among: Collection[str] | None) -> None:
        self._enrolled = {student.id for student in store.roster.students(among)}
        self._dropped = store.roster.dropped()
        self._has_roster = not store.roster.is_empty()

    def status(self, student: str) -> Enrolment:
        if student in self._dropped:
            return "dropped"
        if student in self._enrolled or not self._has_roster:
            return "enrolled"
        return "not on the roster"


class WorkReader:
    """Reads one assignment's records, for one batch of students after another."""

    def __init__(self, store: Store, assignment: Assignment) -> None:
        self._store, self._assignment = store, assignment
        self._rules = Rules.for_assignment(assignment)
        self._in_groups = assignment.settings.groups
        self._groups = groups_of(store, assignment) if self._in_groups else Groups({}, {})
        self._is_published = store.assignments.publication(assignment).is_published
        self._points = points_of(store, assignment)
        release = store.assignments.release(assignment)
        self._inputs = release.inputs if release else None

    def read(self, late_days: Mapping[str, int]) -> list[StudentWork]:
        """Return the work of these students, who have so many late days left."""
        store, assignment = self._store, self._assignment
        handed_in = store.attempts.handed_in_for(assignment, late_days)
        attempts = {student: _counting_for(student, handed_in[student]) for student in late_days}
        teams = {student: self._teammates(student, attempts[student]) for student in late_days}
        everyone = {member for team in teams.values() for member in team}
        owners = {attempt.student for own in attempts.values() for attempt in own}

        known = {student.id: student for student in store.roster.all_students(everyone)}
        enrolments = Enrolments(store, late_days)
        results = store.marks.results(assignment, owners)
        by_hand = store.hand_marks.latest(assignment, owners)
        recorded = store.marks.recorded(assignment, late_days)
        overrides = store.overrides.for_students(assignment, everyone)

        def usual(student: str) -> Rules:
            section = known[student].section if student in known else ""
            return self._rules.for_section(assignment, section)

        found = []
        for student, days_left in late_days.items():
            rules, own, group = usual(student), attempts[student], self._groups.members(student)
            # A team hands in together, and so has the latest of its members' due dates.
            dates = [
                date
                for member in teams[student]
                for date in (usual(member).due, overrides.get(member, _USUAL).due)
                if date
            ]
            due = max(dates) if rules.due else None
            named = _named_by_lms(own)
            found.append(
                StudentWork(
                    student=known.get(student) or Student(student),
                    enrolment=enrolments.status(student),
                    rules=rules if due == rules.due else replace(rules, due=due),
                    extended=due != rules.due,
                    late_days_left=days_left,
                    attempts=sorted(own, key=lambda attempt: (rules.time(attempt), attempt.id)),
                    graded={a.id: g for a in own if (g := results[a.student].get(a.id))},
                    by_hand={a.id: by_hand[a.id] for a in own if a.id in by_hand},
                    recorded=recorded.get(student),
                    overrides=overrides.get(student, _USUAL),
                    in_groups=self._in_groups,
                    group=group,
                    is_regrouped=bool(named) and not named.issuperset(group),
                    is_published=self._is_published,
                    points=self._points,
                    inputs=self._inputs,
                )
            )
        return found

    def _teammates(self, student: str, attempts: list[Attempt]) -> set[str]:
        """Return those with whom the student has handed in, or failing that their group."""
        teams = (attempt.team(in_groups=self._in_groups) for attempt in attempts)
        return {member for team in teams for member in team} or set(self._groups.members(student))


def _named_by_lms(attempts: list[Attempt]) -> set[str]:
    return {who for each in attempts if each.partners for who in (each.student, *each.partners)}


def _counting_for(student: str, attempts: list[Attempt]) -> list[Attempt]:
    """Return the attempts that count for the student. An LMS's team stands over the roster's."""
    named = _named_by_lms(attempts)
    return [attempt for attempt in attempts if not named or attempt.student in named]
