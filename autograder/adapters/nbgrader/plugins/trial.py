"""Tries a course's plugin without changing anything in the exchange."""

from collections.abc import Iterator
from typing import get_args

from autograder.adapters.nbgrader.plugins import ngshare
from autograder.adapters.nbgrader.plugins.runs import plugin_run
from autograder.adapters.nbgrader.plugins.settings import Operation, find_plugin
from autograder.course import Assignment, Course
from autograder.errors import AutograderError


def try_plugins(course: Course) -> Iterator[tuple[str, str]]:
    """Try the exchange plugins. Say what is sound, or what is wrong; nothing if there are none."""
    try:
        plugins = [p for operation in get_args(Operation) if (p := find_plugin(course, operation))]
        answers = False
        for plugin in plugins:
            with plugin_run(plugin, Assignment(course, "trial")) as run:
                if ngshare.is_ngshare(run) and not answers:
                    ngshare.require_instructor(run)
                    answers = True
    except AutograderError as error:
        yield "", str(error)
        return
    if plugins:
        yield "its server takes you for an instructor" if answers else "it loads", ""
