"""What students handed in: a row for each attempt. Its files are in attempt_files.py."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import msgspec
import sqlalchemy as sql

from autograder.course import Assignment
from autograder.store import schema
from autograder.store.database import Records, read_records, row, select
from autograder.store.losses import describe_loss
from autograder.store.records import Attempt, Graded
from autograder.store.transactions import writing


class Attempts(Records):
    def submitters(self, assignment: Assignment) -> set[str]:
        """Return everyone for whom work was handed in, by themselves or by a partner."""
        own = select(self._db, schema.attempt, "student", assignment=assignment.name)
        partners = select(self._db, schema.partner, "partner", **_partner_keys(assignment))
        return {*own.scalars(), *partners.scalars()}

    def handed_in_for(
        self, assignment: Assignment, students: Collection[str]
    ) -> dict[str, list[Attempt]]:
        """Return, for each of these students, the attempts in whose team they are."""
        keys = _partner_keys(assignment) | {"partner": list(students)}
        owners = {*students, *select(self._db, schema.partner, "student", **keys).scalars()}
        found: dict[str, list[Attempt]] = defaultdict(list)
        in_groups, wanted = assignment.settings.groups, set(students)
        for own in self.submitted_by(assignment, owners).values():
            for attempt in own.values():
                for member in wanted.intersection(attempt.team(in_groups=in_groups)):
                    found[member].append(attempt)
        return found

    def submitted_by(
        self, assignment: Assignment, students: Collection[str]
    ) -> dict[str, dict[str, Attempt]]:
        """Return what these students submitted themselves, by student and id."""
        return read_records(self._db, schema.attempt, Attempt, assignment, students)

    def by_id(self, assignment: Assignment) -> dict[str, Attempt]:
        query = sql.select(schema.attempt.c.record).filter_by(assignment=assignment.name)
        attempts = (msgspec.json.decode(row, type=Attempt) for row in self._db.scalars(query))
        return {attempt.id: attempt for attempt in attempts}

    def owners(self, assignment: Assignment, attempts: Collection[str]) -> dict[str, str]:
        """Return who submitted each of these attempts."""
        table = schema.attempt
        query = sql.select(table.c.attempt, table.c.student).filter_by(assignment=assignment.name)
        return dict(self._db.execute(query.where(table.c.attempt.in_(list(attempts)))).all())

    def describe_loss(self, assignment: Assignment, attempt: Attempt) -> str:
        """Say what has become of the attempt's files, if they were taken and are not whole."""
        if attempt.refusal:
            return ""
        results = {}
        if attempt.checksums is None:
            found = read_records(self._db, schema.result, Graded, assignment, [attempt.student])
            results = found[attempt.student]
        return describe_loss(assignment, attempt, results.get(attempt.id))

    def save(self, assignment: Assignment, attempts: Sequence[Attempt]) -> None:
        """Add or replace the rows of these attempts, with their teams."""
        rows = [row(assignment, a, student=a.student, attempt=a.id) for a in attempts]
        partners = [
            {
                "assignment": assignment.name,
                "partner": partner,
                "student": attempt.student,
                "attempt": attempt.id,
                "is_groupmate": not attempt.partners,
            }
            for attempt in attempts
            for partner in attempt.partners or attempt.groupmates
        ]
        with writing(self._db):
            schema.upsert(self._db, schema.attempt, rows)
            self._delete(schema.partner, assignment, attempts)
            schema.upsert(self._db, schema.partner, partners, update=())

    def remove(self, assignment: Assignment, attempts: Sequence[Attempt]) -> None:
        """Delete their rows and results. Hand marks stay, in case the attempts come again."""
        with writing(self._db):
            for table in (schema.attempt, schema.partner, schema.result):
                self._delete(table, assignment, attempts)

    def _delete(
        self, table: sql.Table, assignment: Assignment, attempts: Sequence[Attempt]
    ) -> None:
        theirs = table.delete().filter_by(assignment=assignment.name)
        self._db.execute(theirs.where(table.c.attempt.in_([each.id for each in attempts])))


def _partner_keys(assignment: Assignment) -> dict[str, object]:
    if assignment.settings.groups:
        return {"assignment": assignment.name}
    return {"assignment": assignment.name, "is_groupmate": False}
