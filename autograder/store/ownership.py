"""Ties a gradebook to its course, so that a copied course.yml opens nobody else's marks.

The gradebook and state/course-key hold the same random key.
"""

import secrets

import msgspec
from sqlalchemy import Connection

from autograder.course import Course
from autograder.errors import AutograderError
from autograder.files import replace_file
from autograder.store import schema


class Owner(msgspec.Struct):
    key: str
    course_id: str
    root: str  # with the id, it tells a renamed or a moved course from a copy


def stored_owner(db: Connection) -> Owner | None:
    query = schema.meta.select().filter_by(key="course")
    found = db.execute(query).first()
    return msgspec.json.decode(found.record, type=Owner) if found else None


def claim(db: Connection, course: Course, key: str = "") -> None:
    """Make the gradebook this course's, under `key` or else its own. The caller commits."""
    key = key or _key_of(course) or secrets.token_hex(16)
    replace_file(course.state / "course-key", key.encode(), 0o600)
    owner = Owner(key, course.settings.course_id, str(course.root))
    schema.upsert(
        db, schema.meta, [{"key": "course", "record": msgspec.json.encode(owner).decode()}]
    )


def require_own(db: Connection, course: Course) -> None:
    """Refuse a gradebook that lies outside the course, unless it is the course's own."""
    course_id, owner = course.settings.course_id, stored_owner(db)
    if owner is None:  # of an earlier format, where only nbgrader's table names a course
        named = db.scalars(schema.course.select()).all()
        if named and course_id not in named:
            raise _not_ours(named[0])
        return
    is_copy = owner.course_id != course_id and owner.root != str(course.root)
    if not _key_of(course) and (owner.course_id, owner.root) == (course_id, str(course.root)):
        raise AutograderError(
            "state/ is lost, though the gradebook is not; run `autograder restore FILE` with a "
            "backup. Failing that, `autograder rebuild` goes on without the attempts' files"
        )
    if _key_of(course) != owner.key or is_copy:
        raise _not_ours(owner.course_id)


def _key_of(course: Course) -> str:
    path = course.state / "course-key"
    return path.read_text().strip() if path.exists() else ""


def _not_ours(course_id: str) -> AutograderError:
    return AutograderError(
        f"the gradebook that course.yml names belongs to another course, {course_id}; give this "
        "one a database of its own. If this is that course and it has lost state/, run "
        "`autograder restore FILE`"
    )
