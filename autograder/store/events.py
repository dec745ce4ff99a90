"""The log of what people did, other than giving marks."""

import msgspec

from autograder import times
from autograder.course import Assignment
from autograder.store import schema
from autograder.store.database import Records, row, select
from autograder.store.records import Event
from autograder.store.transactions import writing


class Events(Records):
    """An event for the student "" concerns the whole class."""

    def log(self, assignment: Assignment, student: str, by: str, what: str) -> None:
        event = Event(times.now(), by, what)
        with writing(self._db):
            self._db.execute(schema.event.insert().values(row(assignment, event, student=student)))

    def find(self, assignment: Assignment, student: str) -> list[Event]:
        rows = select(self._db, schema.event, "record", assignment=assignment.name, student=student)
        return [msgspec.json.decode(record, type=Event) for record in rows.scalars()]
