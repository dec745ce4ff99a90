"""Where things lie under state/, and the locks that let one command at a time change them."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from autograder.store.records import Attempt
from autograder.course import Assignment
from autograder.course import Course
from autograder.errors import AutograderError

_PRIVATE = ("attempts", "submitted", "autograded", "feedback", "locks")


def make_state(course: Course) -> None:
    """state/ may hold the exchange, so privacy begins one level down."""
    course.state.mkdir(exist_ok=True)
    for name in _PRIVATE:
        (course.state / name).mkdir(mode=0o700, exist_ok=True)
    gradebook = course.state / "gradebook.db"
    if not course.settings.gradebook and not gradebook.exists():
        gradebook.touch(mode=0o600)


def gradebook_url(course: Course) -> str:
    from sqlalchemy import URL

    url = course.settings.gradebook or "sqlite:///state/gradebook.db"
    if url.startswith("sqlite:///"):  # a relative path starts at the course, wherever we are
        path = course.root / url.removeprefix("sqlite:///")
        return URL.create("sqlite", database=str(path)).render_as_string()
    return url


def exchange_folder(course: Course, name: Literal["inbound", "feedback"]) -> Path:
    """Anyone may rename what is in the exchange's root, so the course's folder must prove ours."""
    folder = course.exchange / course.settings.course_id
    if not (folder / "inbound").is_dir():
        raise AutograderError(f"nothing is released in {folder}; run `autograder release` first")
    if folder.lstat().st_uid not in (0, os.geteuid(), course.root.stat().st_uid):
        raise AutograderError(f"{folder} belongs to another account, and may have been replaced")
    path = folder / name
    if name == "feedback":
        path.mkdir(exist_ok=True)
        if not path.stat().st_mode & 0o001 or path.stat().st_mode & 0o004:
            path.chmod(0o711)  # students can open a page whose name they know, and list none
    return path


def attempts_folder(assignment: Assignment, student: str) -> Path:
    return assignment.course.state.joinpath("attempts", assignment.name, student)


def attempt_folder(assignment: Assignment, attempt: Attempt) -> Path:
    return attempts_folder(assignment, attempt.student) / attempt.id


def submitted_folder(assignment: Assignment, student: str) -> Path:
    return assignment.course.state.joinpath("submitted", student, assignment.name)


def sheet_path(assignment: Assignment, student: str) -> Path:
    name = assignment.name
    return assignment.course.state.joinpath("autograded", student, name, f"{name}.ipynb")


def page_path(assignment: Assignment, student: str) -> Path:
    name = assignment.name
    return assignment.course.state.joinpath("feedback", student, name, f"{name}.html")


def link_submitted(assignment: Assignment, attempt: Attempt) -> None:
    """Point nbgrader's submitted/ folder at the attempt that counts."""
    link = submitted_folder(assignment, attempt.student)
    target = f"../../attempts/{assignment.name}/{attempt.student}/{attempt.id}"
    if link.is_symlink():
        if os.readlink(link) == target:  # noqa: PTH115
            return
        link.unlink()
    elif link.exists():
        return  # copied there by hand; the next `grade` files it
    link.parent.mkdir(exist_ok=True)
    link.symlink_to(target)


@contextmanager
def lock(course: Course, name: str) -> Iterator[None]:
    """Wait for other commands. May be nested; the system frees it when its holder dies."""
    held = FileLock(course.state / "locks" / name, is_singleton=True)
    try:
        held.acquire(timeout=2)
    except Timeout:
        print("Waiting for another autograder command to finish.", file=sys.stderr)
        held.acquire()
    try:
        yield
    finally:
        held.release()
