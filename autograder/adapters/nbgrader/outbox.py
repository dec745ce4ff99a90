"""Puts feedback pages where nbgrader's fetch_feedback looks for them."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from autograder.adapters.nbgrader.collect import FETCHABLE
from autograder.adapters.nbgrader.exchange import exchange_folder
from autograder.adapters.nbgrader.plugins.sending import receipt_path, send_page
from autograder.adapters.nbgrader.plugins.settings import ExchangePlugin, find_plugin
from autograder.classroom.edges import NotSentError
from autograder.course import Assignment
from autograder.errors import AutograderError
from autograder.files import has_stamp, replace_file
from autograder.store.records import Attempt


class ExchangeOutbox:
    def __init__(self, assignment: Assignment) -> None:
        self._assignment, self._course = assignment, assignment.course

    @cached_property
    def _plugin(self) -> ExchangePlugin | None:
        return find_plugin(self._course, "release_feedback")

    @cached_property
    def _folder(self) -> Path:
        return exchange_folder(self._course, "feedback")

    def reaches(self, attempt: Attempt) -> bool:
        if attempt.source in FETCHABLE and self._plugin:
            return bool(attempt.stamp or attempt.submitted)
        return bool(attempt.addresses)

    def has_page(self, attempt: Attempt) -> bool:
        folder = self._course.exchange / self._course.settings.course_id / "feedback"
        places = [receipt_path(self._assignment, attempt), *map(folder.joinpath, attempt.addresses)]
        return any(path.exists() for path in places)

    def send(self, attempt: Attempt, stamp: str, render: Callable[[], bytes]) -> bool:
        try:
            if self._plugin:
                return send_page(self._plugin, self._assignment, attempt, stamp, render)
            paths = [self._folder / address for address in attempt.addresses]
        except AutograderError as error:
            raise NotSentError(error) from error
        stale = [path for path in paths if not has_stamp(path, stamp)]
        for path in stale:
            replace_file(path, render())
        return bool(stale)
