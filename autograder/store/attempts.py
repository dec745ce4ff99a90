"""What students handed in: a row for each attempt, and its files."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import sqlalchemy as sql
from sqlalchemy import Connection

from autograder.course import Assignment
from autograder.files import digest, remove_tree, write_tree
from autograder.store import schema
from autograder.store.database import BATCH, read_records, row, select
from autograder.store.jobs import Jobs
from autograder.store.losses import checksums, loss
from autograder.store.paths import attempt_folder
from autograder.store.records import Attempt, Graded, Incoming, require_student_id
from autograder.store.transactions import writing

_ADDED_BY_NBGRADER = ("timestamp.txt", "submission_secret.txt")


@dataclass
class Filing:
    new: list[Attempt] = field(default_factory=list)
    restored: list[Attempt] = field(default_factory=list)  # known, but their files were lost

    @property
    def students(self) -> set[str]:
        return {who for a in self.new + self.restored for who in a.team}


class Attempts:
    def __init__(self, db: Connection) -> None:
        self._db = db

    def submitters(self, assignment: Assignment) -> set[str]:
        """With the partners whom an LMS has named."""
        query = sql.select(schema.attempt.c.student).filter_by(assignment=assignment.name)
        partners = sql.select(schema.partner.c.partner).filter_by(assignment=assignment.name)
        return {*self._db.scalars(query), *self._db.scalars(partners)}

    def partners(self, assignment: Assignment) -> list[tuple[str, str]]:
        """Each submitter, with each for whom an LMS has said that their work counts too."""
        rows = select(self._db, schema.partner, "student partner", assignment=assignment.name)
        return [(student, partner) for student, partner in rows]

    def of(
        self, assignment: Assignment, students: Collection[str]
    ) -> dict[str, dict[str, Attempt]]:
        return read_records(self._db, schema.attempt, Attempt, assignment, students)

    def known(self, assignment: Assignment) -> dict[str, Attempt]:
        query = sql.select(schema.attempt.c.record).filter_by(assignment=assignment.name)
        attempts = (msgspec.json.decode(row, type=Attempt) for row in self._db.scalars(query))
        return {attempt.id: attempt for attempt in attempts}

    def count(self, assignment: Assignment) -> int:
        query = sql.select(sql.func.count(schema.attempt.c.attempt)).filter_by(
            assignment=assignment.name
        )
        return self._db.scalar(query) or 0

    def owners(self, assignment: Assignment, attempts: Collection[str]) -> dict[str, str]:
        """Who submitted each."""
        table = schema.attempt
        query = sql.select(table.c.attempt, table.c.student).filter_by(assignment=assignment.name)
        return dict(self._db.execute(query.where(table.c.attempt.in_(list(attempts)))).all())

    def loss(self, assignment: Assignment, attempt: Attempt) -> str:
        """What has become of the attempt's files, if they were taken and are not whole."""
        if attempt.refused:
            return ""
        results = {}
        if attempt.checksums is None:
            found = read_records(self._db, schema.result, Graded, assignment, [attempt.student])
            results = found[attempt.student]
        return loss(assignment, attempt, results.get(attempt.id))

    def file(self, assignment: Assignment, arrivals: Iterable[Incoming]) -> Filing:
        """Keep each attempt that is not kept already. The caller holds the lock.

        An attempt exists once its row does. Files that a crash left without one are rewritten.
        """
        filing = Filing()
        known: dict[str, Attempt] = {}
        unsaved: list[Attempt] = []
        for incoming in arrivals:
            attempt = _attempt(assignment, incoming)
            stored = known.get(attempt.id) or self._find(assignment, attempt)
            redated = incoming.corrects_time and stored and stored.submitted != attempt.submitted
            if stored is None or redated or stored.refused not in ("", attempt.refused):
                filing.new.append(attempt)
            elif not attempt.refused and self.loss(assignment, stored):
                filing.restored.append(attempt := _restored(stored, attempt))
            else:
                continue
            if not attempt.refused:
                _write_files(attempt_folder(assignment, attempt), attempt, incoming)
            known[attempt.id] = attempt
            unsaved.append(attempt)
            if len(unsaved) == BATCH:
                self._save(assignment, unsaved)
                unsaved = []
        self._save(assignment, unsaved)
        return filing

    def remove(self, assignment: Assignment, arrivals: Iterable[Incoming]) -> list[Attempt]:
        """The attempts that `file` made of these. Hand marks stay, in case they come again."""
        found = (self._find(assignment, _attempt(assignment, each)) for each in arrivals)
        attempts = list(filter(None, found))
        with writing(self._db):
            for table in (schema.attempt, schema.partner, schema.result, schema.job):
                for attempt in attempts:
                    keys = {"student": attempt.student, "attempt": attempt.id}
                    self._db.execute(table.delete().filter_by(assignment=assignment.name, **keys))
        for attempt in attempts:
            remove_tree(attempt_folder(assignment, attempt))
        return attempts

    def _find(self, assignment: Assignment, like: Attempt) -> Attempt | None:
        keys = {"assignment": assignment.name, "student": like.student, "attempt": like.id}
        record = select(self._db, schema.attempt, "record", **keys).scalar()
        return msgspec.json.decode(record, type=Attempt) if record else None

    def _save(self, assignment: Assignment, attempts: Sequence[Attempt]) -> None:
        rows = [row(assignment, a, student=a.student, attempt=a.id) for a in attempts]
        partners = [
            {
                "assignment": assignment.name,
                "partner": partner,
                "student": a.student,
                "attempt": a.id,
            }
            for a in attempts
            for partner in a.partners
        ]
        with writing(self._db):
            schema.upsert(self._db, schema.attempt, rows)
            schema.upsert(self._db, schema.partner, partners, update=())
            Jobs(self._db).add(assignment, [attempt for attempt in attempts if not attempt.refused])


def attempt_id(assignment: Assignment, student: str, key: str) -> str:
    return digest(assignment.name, student, key.encode(errors="surrogateescape"))[:16]


def _attempt(assignment: Assignment, incoming: Incoming) -> Attempt:
    require_student_id(incoming.student)
    submitted = incoming.submitted and incoming.submitted.astimezone(UTC)
    files = [(ascii(name), content) for name, content in sorted(incoming.files.items())]
    key = incoming.key or digest(submitted, incoming.refused, files)
    outside = [name for name in incoming.files if {"", ".", ".."} & set(name.split("/"))]
    return Attempt(
        id=attempt_id(assignment, incoming.student, key),
        student=incoming.student,
        source=incoming.source,
        submitted=submitted,
        arrived=incoming.arrived or datetime.now(UTC),
        flags=incoming.flags,
        refused=incoming.refused or (f"{outside[0]!r} leads outside it" if outside else ""),
        doubtful=incoming.doubtful,
        addresses=incoming.addresses,
        checksums=checksums(_kept(incoming)),
        content=digest(files),
        work=digest([each for each in files if each[0][1:-1] not in _ADDED_BY_NBGRADER]),
        partners=incoming.partners,
        return_names=incoming.return_names,
        stamp=incoming.stamp,
    )


def _restored(stored: Attempt, again: Attempt) -> Attempt:
    """It keeps its time, so a student's later edit in the exchange must not pass unseen."""
    same = stored.content == again.content if stored.content else stored.arrived == again.arrived
    flags = [] if same else ["its lost files were restored from a copy that has changed since"]
    return msgspec.structs.replace(
        stored, flags=stored.flags + flags, checksums=again.checksums, content=again.content
    )


def _kept(incoming: Incoming) -> dict[str, bytes]:
    return {n: data for n, data in incoming.files.items() if not n.startswith("timestamp.txt/")}


def _write_files(folder: Path, attempt: Attempt, incoming: Incoming) -> None:
    if folder.is_symlink():
        folder.unlink()
    remove_tree(folder)
    files = _kept(incoming)
    files["timestamp.txt"] = f"{attempt.time:%Y-%m-%d %H:%M:%S.%f} UTC".encode()  # for Formgrader
    write_tree(folder, files)
