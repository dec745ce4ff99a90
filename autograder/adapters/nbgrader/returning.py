"""Publishes feedback pages where nbgrader's fetch_feedback looks for them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from autograder.adapters.nbgrader.collect import FETCHABLE
from autograder.adapters.nbgrader.exchange import exchange_folder
from autograder.adapters.nbgrader.plugins.sending import send_page
from autograder.adapters.nbgrader.plugins.settings import find_plugin
from autograder.classroom.pages import Page, page_for
from autograder.classroom.recording import Recorder
from autograder.classroom.room import Classroom
from autograder.classroom.rules.standing import Standing
from autograder.course import Assignment
from autograder.errors import AutograderError
from autograder.files import has_stamp, replace_file
from autograder.progress import Progress, unwatched
from autograder.store.locks import lock
from autograder.store.paths import page_path
from autograder.store.records import Attempt


@dataclass
class Delivery:
    """Students, by what became of the page for the attempt that counts."""

    sent: list[str] = field(default_factory=list)
    current: list[str] = field(default_factory=list)  # they have this very page already
    ungraded: list[str] = field(default_factory=list)
    held: list[str] = field(default_factory=list)  # because of a grader error
    unreachable: list[str] = field(default_factory=list)  # fetch_feedback would not look for it
    failed: dict[str, str] = field(default_factory=dict)  # with what a plugin said


def return_feedback(
    room: Classroom,
    assignment: Assignment,
    *,
    only: Collection[str] | None = None,
    publish: bool = True,
    progress: Progress = unwatched,
) -> Delivery:
    """Bring the pages in state/feedback up to date, and with `publish` the exchange's too."""
    delivery = Delivery()
    outbox = _Outbox(assignment) if publish else None
    with lock(assignment.course, assignment.name):
        students = room.students(assignment) if only is None else only
        recordings = Recorder(room, assignment).record(room.work(assignment, students))
        for done, each in enumerate(recordings, 1):
            progress(done, len(students))
            standing, student = each.standing, each.standing.student.id
            for attempt, own in _routes(standing):
                page = page_for(assignment, each.work, standing, attempt)
                outcome = delivery.unreachable
                if page is None:
                    outcome = delivery.ungraded if standing.result is None else delivery.held
                elif own and outbox and outbox.reaches(own):
                    try:
                        outcome = delivery.sent if outbox.send(own, page) else delivery.current
                    except _NotSentError as error:
                        delivery.failed[student] = str(error)
                        continue
                elif own and own.addresses:
                    outcome = delivery.current
                if attempt == standing.attempt:
                    outcome.append(student)
    return delivery


def _routes(standing: Standing) -> Iterator[tuple[Attempt, Attempt | None]]:
    """Each attempt that the student gets a page for, and the one of their own that carries it.

    Students fetch feedback only on what they submitted, so the page for a partner's attempt
    takes the place of their own last one before it.
    """
    own = [attempt for attempt in standing.attempts if attempt.student == standing.student.id]
    counted, carrier = standing.attempt, None
    if counted and counted not in own:
        earlier = (attempt for attempt in reversed(own) if attempt.time <= counted.time)
        carrier = next(earlier, own[0] if own else None)
        yield counted, carrier
    yield from ((attempt, attempt) for attempt in own if attempt != carrier)


class _NotSentError(Exception):
    pass


class _Outbox:
    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self._plugin = find_plugin(assignment.course, "release_feedback")

    @cached_property
    def _folder(self) -> Path:
        return exchange_folder(self._assignment.course, "feedback")

    def reaches(self, attempt: Attempt) -> bool:
        if self._plugin:
            return attempt.source in FETCHABLE and bool(attempt.stamp or attempt.submitted)
        return bool(attempt.addresses)

    def send(self, attempt: Attempt, page: Page) -> bool:
        """False if this very page is there already."""

        def render() -> bytes:
            kept = page_path(self._assignment, attempt.student)
            return kept.read_bytes() if has_stamp(kept, page.stamp) else page.render()

        if self._plugin:
            try:
                return send_page(self._plugin, self._assignment, attempt, page.stamp, render)
            except AutograderError as error:
                raise _NotSentError(error) from error
        paths = [self._folder / address for address in attempt.addresses]
        stale = [path for path in paths if not has_stamp(path, page.stamp)]
        for path in stale:
            replace_file(path, render())
        return bool(stale)
