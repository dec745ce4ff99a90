"""Later due times for single students."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import Connection

from autograder.course import Assignment
from autograder.store import schema
from autograder.store.database import read_records, row
from autograder.store.records import require_student_id


class Extensions:
    def __init__(self, db: Connection) -> None:
        self._db = db

    def of(self, assignment: Assignment, students: Collection[str]) -> dict[str, datetime]:
        found = read_records(self._db, schema.extension, datetime, assignment, students)
        return {student: records[student] for student, records in found.items()}

    def grant(self, assignment: Assignment, student: str, until: datetime | None) -> None:
        """None takes it back."""
        require_student_id(student)
        table = schema.extension
        self._db.execute(table.delete().filter_by(assignment=assignment.name, student=student))
        if until:
            self._db.execute(table.insert().values(row(assignment, until, student=student)))
        self._db.commit()
