"""nbgrader's exchange: its folders, and its own operations on them."""

import logging
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from shlex import quote
from typing import Any, Literal

from autograder.course import Assignment, Course
from autograder.errors import AutograderError


def exchange_folder(course: Course, name: Literal["inbound", "feedback"]) -> Path:
    """Return a folder of the course's exchange, if that is ours: anyone can make one there."""
    folder = course.exchange / course.settings.course_id
    if not (folder / "inbound").is_dir():
        raise AutograderError(f"nothing is released in {folder}; run `autograder release` first")
    if not _is_ours(course, folder):
        raise AutograderError(f"{folder} belongs to another account, and may have been replaced")
    path = folder / name
    if name == "feedback":
        path.mkdir(exist_ok=True)
        if not path.stat().st_mode & 0o001 or path.stat().st_mode & 0o004:
            path.chmod(0o711)  # students can open a page whose name they know, and list none
    return path


def open_root(course: Course) -> None:
    """Make the exchange's root writable by all, as nbgrader needs, but sticky."""
    root = course.exchange
    root.mkdir(parents=True, exist_ok=True)
    mode = stat.S_IMODE(root.stat().st_mode)
    if mode | 0o1777 != mode:  # before nbgrader looks, or it would set 777 itself
        with suppress(PermissionError):
            root.chmod(mode | 0o1777)
    if _is_open(root):
        raise AutograderError(
            f"not released: any account could replace the course's folder in {root}; have its "
            f"owner run `chmod 1777 {quote(str(root))}`, or set `exchange` to a folder of your own"
        )


def exchange_hazards(course: Course) -> Iterator[tuple[str, str]]:
    """Yield what the exchange's permissions let other accounts do, each with its remedy."""
    root = course.exchange.resolve()
    for path in (root, *root.parents):
        if path.is_dir() and _is_open(path):
            yield f"any account can rename what is in {path}", f"Run `chmod +t {quote(str(path))}`."
    folder = root / course.settings.course_id
    if folder.exists() and not _is_ours(course, folder):
        yield f"{folder} belongs to another account", "Have it moved away, and release again."
        return
    outbound = folder / "outbound"
    for path, rights, harm in (
        *((path, "w", "change") for path in (folder, outbound, *sorted(outbound.glob("*")))),
        (folder / "inbound", "r", "list the submissions in"),
        (folder / "feedback", "r", "list the pages in"),
        (folder / "feedback", "w", "change"),
    ):
        if path.exists() and path.stat().st_mode & {"r": stat.S_IROTH, "w": stat.S_IWOTH}[rights]:
            yield f"any account can {harm} {path}", f"Run `chmod o-{rights} {quote(str(path))}`."


def _is_open(folder: Path) -> bool:
    return folder.stat().st_mode & (stat.S_IWOTH | stat.S_ISVTX) == stat.S_IWOTH


def _is_ours(course: Course, folder: Path) -> bool:
    return folder.lstat().st_uid in (0, os.geteuid(), course.root.stat().st_uid)


def run_exchange(operation: str, assignment: Assignment, **settings: dict[str, Any]) -> None:
    """Run one of nbgrader's stock exchange operations, with `settings` by class name."""
    from nbgrader.auth import Authenticator
    from nbgrader.coursedir import CourseDirectory
    from nbgrader.exchange import ExchangeError, ExchangeFactory
    from traitlets.config import Config

    course = assignment.course
    config = Config(settings)
    config.CourseDirectory.root = str(course.root)
    config.CourseDirectory.course_id = course.settings.course_id
    config.CourseDirectory.assignment_id = assignment.name
    # Left at 100 MB, these would refuse a large data file, or silently leave it out.
    config.CourseDirectory.max_file_size = config.CourseDirectory.max_dir_size = 10**9
    config.Exchange.root = str(course.exchange)
    make = getattr(ExchangeFactory(config=config), operation)
    try:
        make(
            coursedir=CourseDirectory(config=config),
            authenticator=Authenticator(config=config),
            log=logging.Logger("nbgrader", logging.CRITICAL + 1),
        ).start()
    except (ExchangeError, RuntimeError) as error:
        raise AutograderError(f"the exchange {course.exchange}: {error}") from error
