"""Makes Formgrader's buttons and nbgrader's stock commands run ours.

The course's nbgrader_config.py calls `configure`. nbgrader has no setting that replaces its
converters, and they fail on a damaged notebook before any preprocessor of ours would be called,
so their `start` is wrapped. For a course that is not ours the wrapper changes nothing.
"""

import os
import subprocess
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from nbgrader import converters
from nbgrader.exchange import ExchangeError, default

from autograder.adapters.nbgrader import formgrader_edits
from autograder.adapters.nbgrader.exchange import open_root
from autograder.adapters.nbgrader.mirror import open_classroom
from autograder.adapters.nbgrader.plugins.settings import Operation, find_plugin
from autograder.course import Course
from autograder.store.database import gradebook_url

_COMMANDS: dict[Operation, str] = {
    "release_assignment": "release",
    "collect": "collect",
    "release_feedback": "return",
}


def configure(config: Any, config_file: str) -> None:
    course = Course.load(Path(config_file).parent)
    if course.settings.nbgrader and os.environ.get("AUTOGRADER") == "off":
        return  # for an assignment that could not be adopted
    _wrap_nbgrader()  # first: were this to fail, nbgrader must not learn where submissions are
    with open_classroom(course, check=False) as room:  # nbgrader would need `alembic` to make it
        for assignment in course.assignments:
            room.mirror(assignment).set_due_date()
    if course.exchange.is_relative_to(course.state):  # without it, there is no Release button
        open_root(course)
    adopted = course.settings.nbgrader
    config.CourseDirectory.merge(
        {
            "root": str(course.root),
            "course_id": course.settings.course_id,
            "db_url": gradebook_url(course),
            "directory_structure": "{nbgrader_step}/{student_id}/{assignment_id}",
            "source_directory": adopted.source if adopted else "solutions",
            "release_directory": str(course.stubs.relative_to(course.root)),
            "submitted_directory": "state/submitted",
            "autograded_directory": "state/autograded",
            "feedback_directory": "state/feedback",
            "solution_directory": "state/solution",
        }
    )
    _wrap_plugins(course)
    config.Exchange.root = str(course.exchange)
    config.NbGraderAPI.timezone = course.settings.timezone


@cache
def _wrap_nbgrader() -> None:
    failed = converters.NbGraderException
    _redirect(converters.GenerateAssignment, failed, "build")
    _redirect(converters.Autograde, failed, "grade", by_student=True)
    _redirect(converters.GenerateFeedback, failed, "return", "--draft", by_student=True)
    _wrap_exchange(default.ExchangeReleaseAssignment, "release_assignment")
    _wrap_exchange(default.ExchangeCollect, "collect")
    _wrap_exchange(default.ExchangeReleaseFeedback, "release_feedback")
    formgrader_edits.install()


def _wrap_plugins(course: Course) -> None:
    for operation in _COMMANDS:
        if plugin := find_plugin(course, operation):
            _wrap_exchange(plugin.factory, operation)


@cache
def _wrap_exchange(factory: Any, operation: Operation) -> None:
    command = _COMMANDS[operation]
    _redirect(factory, ExchangeError, command, by_student=command == "return")


def _redirect(
    operation: Any, failure: type[Exception], *command: str, by_student: bool = False
) -> None:
    stock: Callable[[Any], Any] = operation.start

    def start(self: Any) -> Any:
        directory = self.coursedir
        ours = directory.submitted_directory == "state/submitted"
        if not ours or not Path(directory.root, "course.yml").exists():
            return stock(self)
        arguments = [*command]
        if command[0] == "return":
            arguments.append("--at-least-one")
        if by_student and directory.student_id != "*":
            arguments.append(f"--student={directory.student_id}")
        # In a process of its own: the judge forks, which a Jupyter server must not.
        run = subprocess.run(
            [
                sys.executable,
                "-P",
                "-m",
                "autograder.cli",
                *arguments,
                "--",
                directory.assignment_id,
            ],
            cwd=directory.root,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if report := f"{run.stdout}{run.stderr}".strip():
            (self.log.error if run.returncode else self.log.info)("%s", report)
        if run.returncode:
            raise failure(run.stderr.strip().rpartition("\n")[2])
        return None

    operation.start = start
