"""Hands an assignment's stubs to nbgrader's exchange."""

import logging
from typing import Any

from autograder.classroom import layout
from autograder.authoring.build import write_nbgrader_config
from autograder.files import CLUTTER
from autograder.store.store import open_store
from autograder.course import Assignment
from autograder.errors import AutograderError


def release(assignment: Assignment) -> None:
    """Release assignments/<name> as it stands, in place of any earlier release."""
    course = assignment.course
    write_nbgrader_config(course)
    with open_store(course) as store, layout.lock(course, assignment.name):
        store.set_due_date(assignment)
        run_exchange(
            "ReleaseAssignment",
            assignment,
            CourseDirectory={"release_directory": "assignments", "ignore": list(CLUTTER)},
            ExchangeReleaseAssignment={"force": True},
        )
        # Until this folder exists, fetch_feedback tells students "Assignment not found".
        layout.exchange_folder(course, "feedback")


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
