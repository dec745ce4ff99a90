"""What is stored once for a whole assignment: its release, its parts, and what is published."""

from collections.abc import Mapping
from typing import Any

import msgspec
from sqlalchemy import Table

from autograder.course import Assignment
from autograder.files import replace_file
from autograder.store import schema
from autograder.store.database import Records, row, select
from autograder.store.paths import release_folder
from autograder.store.records import ExchangeListing, Part, Publication, Release
from autograder.store.transactions import writing

_NOTE = "state/release.json"


class Assignments(Records):
    def parts(self, assignment: Assignment) -> dict[str, Part]:
        """Return the parts as last released, in order; none before that."""
        parts: dict[str, Part] = self._read(schema.parts, assignment, dict[str, Part]) or {}
        return parts

    def set_parts(self, assignment: Assignment, parts: Mapping[str, Part]) -> None:
        self._write(schema.parts, assignment, parts)

    def release(self, assignment: Assignment) -> Release | None:
        """Return the release in force, unless there is none or its snapshot is lost."""
        found: Release | None = self._read(schema.release, assignment, Release)
        if found and release_folder(assignment.course, found.id).is_dir():
            return found
        return None

    def set_release(self, assignment: Assignment, release: Release) -> None:
        """Put a release in force. Its snapshot gets a note of that, which `rebuild` reads."""
        self._write(schema.release, assignment, release)
        note = msgspec.json.encode((assignment.name, release, self.parts(assignment)))
        replace_file(release_folder(assignment.course, release.id) / _NOTE, note)

    def recover_release(self, assignment: Assignment) -> None:
        """Put the release in force that last was, by the notes in the snapshots."""
        notes = [
            msgspec.json.decode(path.read_bytes(), type=tuple[str, Release, dict[str, Part]])
            for path in (assignment.course.state / "releases").glob(f"*/{_NOTE}")
        ]
        own = [(release, parts) for name, release, parts in notes if name == assignment.name]
        if own:
            release, parts = max(own, key=lambda note: note[0].time)
            self.set_parts(assignment, parts)
            self.set_release(assignment, release)

    def release_ids(self) -> set[str]:
        """Return the ids of the releases in force, also of assignments that are not listed."""
        records = select(self._db, schema.release, "record").scalars()
        return {msgspec.json.decode(record, type=Release).id for record in records}

    def publication(self, assignment: Assignment) -> Publication:
        return self._read(schema.publication, assignment, Publication) or Publication()

    def change_publication(self, assignment: Assignment, **changes: bool) -> None:
        with writing(self._db):
            changed = msgspec.structs.replace(self.publication(assignment), **changes)
            self._write(schema.publication, assignment, changed)

    def rules_digest(self, assignment: Assignment) -> str:
        """Return a digest of the settings under which the summaries were made."""
        return self._read(schema.rules, assignment, str) or ""

    def set_rules_digest(self, assignment: Assignment, digest: str) -> None:
        self._write(schema.rules, assignment, digest)

    def listing(self, assignment: Assignment) -> ExchangeListing | None:
        """Return the last look into the exchange."""
        found: ExchangeListing | None = self._read(schema.listing, assignment, ExchangeListing)
        return found

    def set_listing(self, assignment: Assignment, listing: ExchangeListing) -> None:
        self._write(schema.listing, assignment, listing)

    def _read(self, table: Table, assignment: Assignment, kind: Any) -> Any:
        record = select(self._db, table, "record", assignment=assignment.name).scalar()
        return msgspec.json.decode(record, type=kind) if record else None

    def _write(self, table: Table, assignment: Assignment, record: object) -> None:
        with writing(self._db):
            schema.upsert(self._db, table, [row(assignment, record)])
