"""Results, the marks last recorded from them, and the history of those. The caller commits."""

from collections.abc import Collection, Mapping, Sequence

import msgspec
import sqlalchemy as sql

from autograder.course import Assignment
from autograder.store import schema
from autograder.store.answers import Answer
from autograder.store.database import Records, read_records, row, select
from autograder.store.records import Change, Graded, RecordedMarks, Summary
from autograder.store.schema import upsert

_SUMMARY = msgspec.json.Decoder(Summary)


class Marks(Records):
    def results(
        self, assignment: Assignment, students: Collection[str]
    ) -> dict[str, dict[str, Graded]]:
        """Return the results of what these students submitted, by student and attempt."""
        return read_records(self._db, schema.result, Graded, assignment, students)

    def any_results(self, assignment: Assignment | None = None) -> bool:
        """Tell whether any work has been graded, on this assignment or else on any."""
        results = sql.select(schema.result)
        if assignment:
            results = results.filter_by(assignment=assignment.name)
        return bool(self._db.scalar(sql.select(results.exists())))

    def recorded(
        self, assignment: Assignment, students: Collection[str]
    ) -> dict[str, RecordedMarks]:
        found = read_records(self._db, schema.recorded, RecordedMarks, assignment, students)
        return {student: records[student] for student, records in found.items()}

    def history(self, assignment: Assignment, student: str) -> list[Change]:
        keys = {"assignment": assignment.name, "student": student}
        records = select(self._db, schema.history, "record", **keys).scalars()
        return [msgspec.json.decode(record, type=Change) for record in records]

    def last_change(self) -> int:
        """Return the number of the latest entry in any history."""
        return self._db.scalar(sql.select(sql.func.max(schema.history.c.id))) or 0

    def changes_since(self, assignment: Assignment, number: int) -> list[Change]:
        history = schema.history.c
        query = sql.select(history.record).filter_by(assignment=assignment.name)
        records = self._db.scalars(query.where(history.id > number).order_by(history.id))
        return [msgspec.json.decode(record, type=Change) for record in records]

    def summaries(
        self,
        assignment: Assignment,
        students: Collection[str] | None = None,
        *,
        current: bool = True,
    ) -> dict[str, Summary]:
        """Return the stored summaries by student: by default, those that no write has outdated."""
        keys: dict[str, object] = {"assignment": assignment.name}
        if students is not None:
            keys["student"] = list(students)
        if current:
            keys["is_current"] = True
        rows = select(self._db, schema.summary, "student record", **keys).all()
        return {student: _SUMMARY.decode(record) for student, record in rows}

    def save_summaries(self, assignment: Assignment, summaries: Mapping[str, Summary]) -> None:
        rows = [
            {**row(assignment, summary, student=student), "is_current": True}
            for student, summary in summaries.items()
        ]
        upsert(self._db, schema.summary, rows, update=["record", "is_current"])

    def save_results(
        self, assignment: Assignment, results: Mapping[tuple[str, str], Graded]
    ) -> None:
        """Add or replace results, which are keyed by their submitter and attempt."""
        rows = [row(assignment, g, student=s, attempt=a) for (s, a), g in results.items()]
        upsert(self._db, schema.result, rows)

    def save(
        self,
        assignment: Assignment,
        recorded: Mapping[str, RecordedMarks | None],
        answers: Sequence[Answer],
        changes: Sequence[Change],
    ) -> None:
        """Save students' marks, their rows in the markers' queue, and the history's entries.

        `recorded` is by student, and None for one who no longer has a mark.
        """
        gone = [student for student, marks in recorded.items() if marks is None]
        for table, students in ((schema.answer, list(recorded)), (schema.recorded, gone)):
            theirs = table.c.assignment == assignment.name, table.c.student.in_(students)
            self._db.execute(table.delete().where(*theirs))
        rows = [row(assignment, marks, student=who) for who, marks in recorded.items() if marks]
        upsert(self._db, schema.recorded, rows)
        if answers:
            named = [{"assignment": assignment.name, **each._asdict()} for each in answers]
            self._db.execute(schema.answer.insert(), named)
        if changes:
            rows = [row(assignment, change, student=change.student) for change in changes]
            self._db.execute(schema.history.insert(), rows)
