"""Runs the reconciler for ever on one assignment, and collects its attempts as they come."""

import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from autograder.adapters.nbgrader.collect import collect
from autograder.adapters.nbgrader.exchange import exchange_folder
from autograder.adapters.nbgrader.mirror import open_classroom
from autograder.adapters.nbgrader.plugins.settings import find_plugin
from autograder.classroom import grading, notices
from autograder.classroom.judge_cache import JudgeCache
from autograder.classroom.reconcile import catch_up
from autograder.classroom.recording import Recording
from autograder.classroom.returning import return_pages
from autograder.classroom.room import Classroom
from autograder.classroom.rules.standing import Standing
from autograder.course import Assignment
from autograder.errors import AutograderError
from autograder.live_course import LiveCourse

_POLL_SECONDS = 1.0
_PLUGIN_POLL_SECONDS = 3.0
_RETRY_SECONDS = 30.0


@dataclass
class Turn:
    """What was done since the last report."""

    graded: int = 0
    sample: list[Standing] = field(default_factory=list)  # of those
    sent: int = 0


def watch(
    assignment: Assignment,
    judge_cache: JudgeCache,
    options: grading.GradeOptions,
    warn: Callable[[str], None],
) -> Iterator[Turn]:
    """Collect, grade and return what is there, and all that comes. A failure only delays it."""
    course, inbox = LiveCourse(assignment.course), _Inbox()
    with open_classroom(assignment.course) as room:
        inbox.collect(room, assignment)
        round_ = grading.grade(room, assignment, judge_cache, options)
        sent = return_pages(room, assignment).students["sent"]
    yield Turn(round_.graded, round_.sample, len(sent))

    said: set[str] = set()
    while True:
        try:
            assignment = course().assignment(assignment.name)
            with open_classroom(assignment.course, check=False) as room:
                inbox.collect(room, assignment)
                turn = _reconcile(room, assignment, judge_cache)
                warnings = {notices.change_notice(room, assignment), course.problem}
                warnings.update(notices.failure_notices(room, assignment))
        except (AutograderError, OSError) as error:
            warn(f"{error}; trying again in {_RETRY_SECONDS:.0f} s")
            time.sleep(_RETRY_SECONDS)
            continue
        if turn.graded or turn.sent:
            yield turn
        for warning in sorted(warnings - said - {""}):
            warn(warning)
        said = warnings
        time.sleep(_POLL_SECONDS)


def _reconcile(room: Classroom, assignment: Assignment, judge_cache: JudgeCache) -> Turn:
    turn, waiting = Turn(), set()

    def note(recording: Recording) -> None:
        student = recording.work.student.id
        turn.sent += recording.delivery.sent
        if recording.has_job:
            waiting.add(student)
        elif student in waiting:
            waiting.remove(student)
            turn.graded += 1
            if len(turn.sample) < grading.SAMPLE:
                turn.sample.append(recording.work.standing)

    grading.drain(room, assignment, judge_cache, on_recorded=note)
    catch_up(room, assignment.course)
    return turn


class _Inbox:
    """Collects when the exchange has changed, and now and then in case an entry was incomplete."""

    def __init__(self) -> None:
        self._seen: set[str] | None = None
        self._next_look = 0.0

    def collect(self, room: Classroom, assignment: Assignment) -> None:
        entries, pause = set(), _PLUGIN_POLL_SECONDS
        if not find_plugin(assignment.course, "collect"):  # which has no folder to watch
            entries = set(os.listdir(exchange_folder(assignment.course, "inbound")))  # noqa: PTH208
            pause = _RETRY_SECONDS
        if entries != self._seen or time.monotonic() > self._next_look:
            collection = collect(room, assignment, is_returning=True)
            self._seen = entries
            self._next_look = time.monotonic() + (0 if collection.arriving else pause)
