"""Writes a backup: a .tar.gz of state/, with the gradebook as it was at one moment.

The gradebook is copied first. Every file that it names was whole before its row was written, and
never changes, so the backup is consistent while the service runs.
"""

import io
import os
import sqlite3
import stat
import tarfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import sqlalchemy as sql
from sqlalchemy import Connection

from autograder import times
from autograder.course import Course
from autograder.store import schema
from autograder.store.database import connect, gradebook_file
from autograder.store.disk import refusing_if_full

MANIFEST, GRADEBOOK = "backup.json", "gradebook.db"  # beside state/ in the archive
MTIME = "AUTOGRADER.mtime_ns"  # tar's own is less exact, and a result depends on this one
# What is made again, or belongs to the moment.
_LEFT_OUT = {"autograded", "backups", "digests", "feedback", "locks"}
_ROWS_AT_A_TIME = 500


class Manifest(msgspec.Struct):
    course_id: str
    time: datetime
    format: str


def write_backup(course: Course, target: Path) -> None:
    """Write the backup whole or not at all. Only its owner can read it."""
    with refusing_if_full(), TemporaryDirectory(prefix=".draft-", dir=target.parent) as folder:
        gradebook, draft = Path(folder, GRADEBOOK), Path(folder, "backup")
        manifest = Manifest(course.settings.course_id, times.now(), schema.VERSION)
        _copy_gradebook(course, gradebook)
        draft.touch(0o600)
        with draft.open("wb") as file:
            with tarfile.open(fileobj=file, mode="w:gz", compresslevel=1) as archive:
                entry = tarfile.TarInfo(MANIFEST)
                entry.size = len(content := msgspec.json.encode(manifest))
                archive.addfile(entry, io.BytesIO(content))
                archive.add(gradebook, GRADEBOOK)
                _add_state(archive, course)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)


@contextmanager
def open_copy(path: Path) -> Iterator[Connection]:
    url = sql.URL.create("sqlite", database=str(path))
    with sql.create_engine(url, poolclass=sql.NullPool).connect() as db:
        yield db


def copy_tables(source: Connection, target: Connection) -> None:
    """Replace every row of the `target` gradebook by the `source`'s. The caller commits."""
    tables = schema.all_tables()
    for table in reversed(tables):
        target.execute(table.delete())
    for table in tables:
        rows = source.execute(table.select().execution_options(yield_per=_ROWS_AT_A_TIME))
        for batch in rows.partitions():
            target.execute(
                table.insert(), [dict(zip(table.c.keys(), row, strict=True)) for row in batch]
            )


def _copy_gradebook(course: Course, copy: Path) -> None:
    """Copy it into a SQLite file, whichever database holds it."""
    copy.touch(0o600)
    with connect(course) as db:
        db.rollback()
        if file := gradebook_file(course):
            with (
                closing(sqlite3.connect(file, timeout=60)) as source,
                closing(sqlite3.connect(copy)) as target,
            ):
                source.backup(target)
            return
        with open_copy(copy) as tables:
            schema.create(tables)
            copy_tables(db.execution_options(isolation_level="REPEATABLE READ"), tables)
            tables.commit()


def _add_state(archive: tarfile.TarFile, course: Course) -> None:
    """Add folders and plain files. It follows no link, since students can write in the exchange."""
    live = gradebook_file(course)
    for parent, folders, names, descriptor in os.fwalk(course.state):
        place = Path(parent).relative_to(course.root)
        if Path(parent) == course.state:
            folders[:] = [name for name in folders if name not in _LEFT_OUT]
        folders[:] = sorted(name for name in folders if not name.startswith(".draft-"))
        archive.addfile(_entry(place, os.fstat(descriptor)))
        for name in sorted(names):
            is_gradebook = live and Path(parent) == live.parent and name.startswith(live.name)
            if not (is_gradebook or name.startswith(".draft-")):
                _add_file(archive, course, place / name, descriptor)


def _add_file(archive: tarfile.TarFile, course: Course, place: Path, folder: int) -> None:
    # What a student has made unreadable is passed over, and so is a file that has just gone.
    is_students = (course.root / place).is_relative_to(course.exchange)
    descriptor = None
    with suppress(OSError if is_students else FileNotFoundError):
        if stat.S_ISREG(os.stat(place.name, dir_fd=folder, follow_symlinks=False).st_mode):
            flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
            descriptor = os.open(place.name, flags, dir_fd=folder)
    if descriptor is not None:
        with os.fdopen(descriptor, "rb") as file:
            archive.addfile(_entry(place, os.fstat(descriptor)), file)


def _entry(place: Path, status: os.stat_result) -> tarfile.TarInfo:
    entry = tarfile.TarInfo(place.as_posix())
    entry.mode, entry.mtime = stat.S_IMODE(status.st_mode), int(status.st_mtime)
    if stat.S_ISDIR(status.st_mode):
        entry.type = tarfile.DIRTYPE
    else:
        entry.size, entry.pax_headers = status.st_size, {MTIME: str(status.st_mtime_ns)}
    return entry
