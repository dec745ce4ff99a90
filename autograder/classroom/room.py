"""A course's stored records, read under its present rules."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from autograder.classroom.deadlines import Rules
from autograder.classroom.mirror import Mirror
from autograder.classroom.standing import Standing
from autograder.classroom.work import StudentWork
from autograder.course import Assignment
from autograder.store.attempts import Filing
from autograder.store.database import batches
from autograder.store.locks import lock
from autograder.store.records import Incoming, Part, Student
from autograder.store.store import Store


@dataclass(frozen=True)
class Classroom:
    store: Store
    mirror: Callable[[Assignment], Mirror]

    def students(self, assignment: Assignment) -> set[str]:
        """The ids of everyone who is on the roster or has submitted."""
        return self.store.roster.ids() | self.store.attempts.submitters(assignment)

    def standings(self, assignment: Assignment) -> Iterator[Standing]:
        """Final marks by student id, under the present course.yml and the latest hand marks."""
        return (work.standing() for work in self.work(assignment))

    def work(
        self, assignment: Assignment, only: Collection[str] | None = None
    ) -> Iterator[StudentWork]:
        """Reads a batch at a time, and holds no lock on the database in between."""
        store, rules = self.store, Rules.of(assignment)
        has_roster = not store.roster.is_empty()
        for batch in batches(sorted(self.students(assignment) if only is None else only)):
            roster = {student.id: student for student in store.roster.students(batch)}
            attempts = store.attempts.of(assignment, batch)
            results = store.marks.results(assignment, batch)
            recorded = store.marks.recorded(assignment, batch)
            extensions = store.extensions.of(assignment, batch)
            by_hand = self.mirror(assignment).hand_marks(batch)
            store.stop_reading()
            for student in batch:
                until = extensions.get(student)
                extended = bool(until and rules.due and until > rules.due)
                yield StudentWork(
                    student=roster.get(student) or Student(student),
                    off_roster=has_roster and student not in roster,
                    rules=replace(rules, due=until) if extended else rules,
                    extended=extended,
                    attempts=sorted(attempts[student].values(), key=rules.time),
                    graded=results[student],
                    by_hand=by_hand.get(student, {}),
                    recorded=recorded.get(student) if student in by_hand else None,
                )

    def file_attempts(self, assignment: Assignment, arrivals: Iterable[Incoming]) -> Filing:
        """Keep each attempt that is not kept already, or whose files were lost."""
        mirror = self.mirror(assignment)
        with lock(assignment.course, assignment.name):
            filing = self.store.attempts.file(assignment, arrivals)
            for work in self.work(assignment, filing.students):
                if counted := work.standing().attempt:
                    mirror.show_attempt(counted)
        return filing

    def set_parts(self, assignment: Assignment, parts: Mapping[str, Part]) -> None:
        self.mirror(assignment).set_parts(parts)
        self.store.marks.set_parts(assignment, parts)
        self.store.commit()

    def set_due_date(self, assignment: Assignment) -> None:
        self.mirror(assignment).set_due_date()
        self.store.commit()
