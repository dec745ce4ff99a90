"""What differs for single students on an assignment: extensions, excuses, adjustments."""

from collections.abc import Collection
from typing import Any

import msgspec

from autograder.course import Assignment
from autograder.store import schema
from autograder.store.database import Records, read_records, row, select
from autograder.store.records import Overrides, require_student_id
from autograder.store.transactions import writing


class OverrideTable(Records):
    def for_students(
        self, assignment: Assignment, students: Collection[str]
    ) -> dict[str, Overrides]:
        found = read_records(self._db, schema.overrides, Overrides, assignment, students)
        return {student: records[student] for student, records in found.items()}

    def for_class(self, assignment: Assignment) -> dict[str, Overrides]:
        rows = select(self._db, schema.overrides, "student record", assignment=assignment.name)
        return {who: msgspec.json.decode(overrides, type=Overrides) for who, overrides in rows}

    def change(self, assignment: Assignment, student: str, **changes: Any) -> None:
        require_student_id(student)
        with writing(self._db):
            before = self.for_students(assignment, [student]).get(student, Overrides())
            overrides = msgspec.structs.replace(before, **changes)
            schema.upsert(self._db, schema.overrides, [row(assignment, overrides, student=student)])
