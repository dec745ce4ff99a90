"""What is special about single students on an assignment, and who made it so."""

from collections.abc import Collection
from typing import Any

import msgspec
import sqlalchemy as sql
from sqlalchemy import Connection

from autograder import times
from autograder.course import Assignment
from autograder.store import schema
from autograder.store.database import read_records, row, select
from autograder.store.records import Event, Terms, require_student_id
from autograder.store.transactions import writing


class StudentTerms:
    def __init__(self, db: Connection) -> None:
        self._db = db

    def of(self, assignment: Assignment, students: Collection[str]) -> dict[str, Terms]:
        found = read_records(self._db, schema.terms, Terms, assignment, students)
        return {student: records[student] for student, records in found.items()}

    def everyones(self, assignment: Assignment) -> dict[str, Terms]:
        rows = select(self._db, schema.terms, "student record", assignment=assignment.name)
        return {who: msgspec.json.decode(terms, type=Terms) for who, terms in rows}

    def change(self, assignment: Assignment, student: str, **changes: Any) -> None:
        require_student_id(student)
        with writing(self._db):
            before = self.of(assignment, [student]).get(student, Terms())
            terms = msgspec.structs.replace(before, **changes)
            schema.upsert(self._db, schema.terms, [row(assignment, terms, student=student)])

    def note(self, assignment: Assignment, student: str, by: str, what: str) -> None:
        """For the student "", it concerns the whole class."""
        event = Event(times.now(), by, what)
        with writing(self._db):
            self._db.execute(schema.event.insert().values(row(assignment, event, student=student)))

    def events(self, assignment: Assignment, student: str) -> list[Event]:
        query = sql.select(schema.event.c.record).order_by(schema.event.c.id)
        records = self._db.scalars(query.filter_by(assignment=assignment.name, student=student))
        return [msgspec.json.decode(record, type=Event) for record in records]
