"""Results, the marks last recorded from them, and the history of those. The caller commits."""

from collections.abc import Collection, Mapping, Sequence

import msgspec
import sqlalchemy as sql
from sqlalchemy import Connection

from autograder.course import Assignment
from autograder.store import schema
from autograder.store.database import read_records, row
from autograder.store.records import Change, Graded, Part, RecordedMarks
from autograder.store.schema import upsert


class Marks:
    def __init__(self, db: Connection) -> None:
        self._db = db

    def parts(self, assignment: Assignment) -> dict[str, Part]:
        """The parts as last released or graded, in order; empty before either."""
        query = sql.select(schema.parts.c.record).filter_by(assignment=assignment.name)
        return msgspec.json.decode(self._db.scalar(query) or "{}", type=dict[str, Part])

    def set_parts(self, assignment: Assignment, parts: Mapping[str, Part]) -> None:
        upsert(self._db, schema.parts, [row(assignment, parts)])

    def results(
        self, assignment: Assignment, students: Collection[str]
    ) -> dict[str, dict[str, Graded]]:
        """By student and attempt."""
        return read_records(self._db, schema.result, Graded, assignment, students)

    def any_results(self) -> bool:
        return bool(self._db.scalar(sql.select(sql.select(schema.result).exists())))

    def recorded(
        self, assignment: Assignment, students: Collection[str]
    ) -> dict[str, RecordedMarks]:
        found = read_records(self._db, schema.recorded, RecordedMarks, assignment, students)
        return {student: records[student] for student, records in found.items()}

    def history(self, assignment: Assignment, student: str) -> list[Change]:
        query = sql.select(schema.history.c.record).order_by(schema.history.c.id)
        records = self._db.scalars(query.filter_by(assignment=assignment.name, student=student))
        return [msgspec.json.decode(record, type=Change) for record in records]

    def save(
        self,
        assignment: Assignment,
        results: Mapping[tuple[str, str], Graded],
        recorded: Mapping[str, RecordedMarks],
        changes: Sequence[Change],
    ) -> None:
        """`results` are by (student, attempt), and `recorded` by student."""
        rows = [row(assignment, g, student=s, attempt=a) for (s, a), g in results.items()]
        upsert(self._db, schema.result, rows)
        rows = [row(assignment, marks, student=student) for student, marks in recorded.items()]
        upsert(self._db, schema.recorded, rows)
        if changes:
            rows = [row(assignment, change, student=change.student) for change in changes]
            self._db.execute(schema.history.insert(), rows)
