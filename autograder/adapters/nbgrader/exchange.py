"""nbgrader's exchange: its folders, and its own operations on them."""

import logging
import os
from pathlib import Path
from typing import Any, Literal

from autograder.course import Assignment, Course
from autograder.errors import AutograderError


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
