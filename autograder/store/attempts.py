"""What students handed in: a row for each attempt, and its files."""

import shutil
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import sqlalchemy as sql
from sqlalchemy import Connection

from autograder.course import Assignment
from autograder.files import digest, write_tree
from autograder.store import schema
from autograder.store.database import BATCH, read_records, row
from autograder.store.paths import attempt_folder
from autograder.store.records import Attempt, Incoming, require_student_id


class Attempts:
    def __init__(self, db: Connection) -> None:
        self._db = db

    def submitters(self, assignment: Assignment) -> set[str]:
        query = sql.select(schema.attempt.c.student).filter_by(assignment=assignment.name)
        return set(self._db.scalars(query))

    def of(
        self, assignment: Assignment, students: Collection[str]
    ) -> dict[str, dict[str, Attempt]]:
        return read_records(self._db, schema.attempt, Attempt, assignment, students)

    def refusals(self, assignment: Assignment) -> dict[str, str]:
        """Why each known attempt was refused, or "" if it was taken."""
        query = sql.select(schema.attempt.c.record).filter_by(assignment=assignment.name)
        attempts = (msgspec.json.decode(row, type=Attempt) for row in self._db.scalars(query))
        return {attempt.id: attempt.refused for attempt in attempts}

    def file(self, assignment: Assignment, arrivals: Iterable[Incoming]) -> list[Attempt]:
        """Keep each attempt that is not kept already, and return those. The caller holds the lock.

        An attempt exists once its row does. Files that a crash left without one are rewritten.
        """
        filed: list[Attempt] = []
        known = self.refusals(assignment)
        saved = 0
        for incoming in arrivals:
            attempt = _attempt(assignment, incoming)
            if attempt.id in known and known[attempt.id] in ("", attempt.refused):
                continue
            if not attempt.refused:
                _write_files(attempt_folder(assignment, attempt), attempt, incoming)
            known[attempt.id] = attempt.refused
            filed.append(attempt)
            if len(filed) - saved == BATCH:
                self._save(assignment, filed[saved:])
                saved = len(filed)
        self._save(assignment, filed[saved:])
        return filed

    def _save(self, assignment: Assignment, attempts: Sequence[Attempt]) -> None:
        rows = [row(assignment, a, student=a.student, attempt=a.id) for a in attempts]
        schema.upsert(self._db, schema.attempt, rows)
        self._db.commit()


def attempt_id(assignment: Assignment, student: str, key: str) -> str:
    return digest(assignment.name, student, key.encode(errors="surrogateescape"))[:16]


def _attempt(assignment: Assignment, incoming: Incoming) -> Attempt:
    require_student_id(incoming.student)
    submitted = incoming.submitted and incoming.submitted.astimezone(UTC)
    key = incoming.key or digest(
        submitted, incoming.refused, [(ascii(n), c) for n, c in sorted(incoming.files.items())]
    )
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
    )


def _write_files(folder: Path, attempt: Attempt, incoming: Incoming) -> None:
    if folder.exists():
        shutil.rmtree(folder)
    files = {
        name: content
        for name, content in incoming.files.items()
        if not name.startswith("timestamp.txt/")
    }
    files["timestamp.txt"] = f"{attempt.time:%Y-%m-%d %H:%M:%S.%f} UTC".encode()  # for Formgrader
    write_tree(folder, files)
