"""The connection to the gradebook's database, and tables of JSON records in it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

import msgspec
import sqlalchemy as sql
from sqlalchemy import Connection, Table

from autograder.course import Assignment, Course
from autograder.errors import AutograderError
from autograder.store import paths, schema
from autograder.store.locks import lock

T = TypeVar("T")
BATCH = 100  # students read or written at a time, which bounds memory and the work a crash loses


def gradebook_url(course: Course) -> str:
    url = course.settings.gradebook or "sqlite:///state/gradebook.db"
    if url.startswith("sqlite:///"):  # a relative path starts at the course, wherever we are
        path = course.root / url.removeprefix("sqlite:///")
        return sql.URL.create("sqlite", database=str(path)).render_as_string()
    return url


@contextmanager
def connect(course: Course) -> Iterator[Connection]:
    """Open the gradebook, making it if need be. Database failures become AutograderError."""
    paths.make_state(course)
    url = gradebook_url(course)
    try:
        patience = {"timeout": 60} if url.startswith("sqlite") else {}
        engine = sql.create_engine(url, poolclass=sql.NullPool, connect_args=patience)
    except ImportError as error:
        raise AutograderError(
            f"the gradebook needs {error.name}: pip install 'autograder[postgres]'"
        ) from error
    except (sql.exc.ArgumentError, ValueError) as error:
        raise AutograderError(f"course.yml: gradebook is not a usable URL: {error}") from error
    try:
        with engine.connect() as db:
            if not schema.is_ready(db):
                with lock(course, ".gradebook"):
                    schema.create(db)
                    db.commit()
            yield db
    except sql.exc.DBAPIError as error:
        raise AutograderError(f"gradebook: {' '.join(str(error.orig).split())}") from error


def read_records(
    db: Connection, table: Table, kind: type[T], assignment: Assignment, students: Collection[str]
) -> dict[str, dict[str, T]]:
    """Records by student, and then by the table's last key."""
    query = sql.select(table.c.student, list(table.primary_key)[-1], table.c.record).where(
        table.c.assignment == assignment.name, table.c.student.in_(students)
    )
    found: dict[str, dict[str, T]] = defaultdict(dict)
    for student, key, record in db.execute(query):
        found[student][key] = msgspec.json.decode(record, type=kind)
    return found


def row(assignment: Assignment, record: object, **keys: str) -> dict[str, str]:
    return {"assignment": assignment.name, "record": msgspec.json.encode(record).decode(), **keys}


def batches(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, BATCH)):
        yield batch
