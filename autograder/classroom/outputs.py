"""What is written for each student once their marks are recorded: pages, and the mirror's files.

Each file ends in a stamp of what it was made from, so only those that would change are written.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from autograder.classroom.edges import NotSentError
from autograder.classroom.pages import Page, page_for
from autograder.classroom.room import Classroom
from autograder.classroom.rules.disclosure import Disclosure
from autograder.classroom.rules.standing import Standing
from autograder.classroom.rules.work import StudentWork
from autograder.course import Assignment
from autograder.files import has_stamp, replace_file
from autograder.store.paths import page_path
from autograder.store.records import Attempt

Outcome = Literal[
    "nothing",  # no attempt counts
    "ungraded",
    "grader_error",
    "unreachable",  # the outbox has no address for it
    "kept",  # in state/feedback alone, since nobody has asked to return it
    "current",  # the student has this very page already
    "sent",
    "failed",
]


class Delivery(NamedTuple):
    """What became of the page for the attempt that counts."""

    outcome: Outcome = "nothing"
    problem: str = ""  # why any of the student's pages was not sent
    sent: int = 0  # pages, for any of their attempts


class Outputs:
    def __init__(self, room: Classroom, assignment: Assignment) -> None:
        self._assignment = assignment
        self._mirror, self._outbox = room.mirror(assignment), room.outbox(assignment)

    def write(self, work: StudentWork, seen: Disclosure, *, is_returning: bool) -> Delivery:
        """Bring one student's files up to date, from their work and what they may know of it."""
        if not (work.attempts or work.recorded):
            return Delivery()
        self._mirror.show_attempt(work.standing)
        counted = seen.standing.attempt
        page = page_for(self._assignment, seen, counted) if counted else None
        if work.inputs or work.graded or not counted:  # a page here shows that there are marks
            self._keep(work.student.id, page)

        outcomes = {}
        for attempt, carrier in _routes(seen.standing):
            own = page if attempt == counted else page_for(self._assignment, seen, attempt)
            try:
                outcomes[attempt.id] = self._send(work, attempt, carrier, own, is_returning)
            except NotSentError as error:
                return Delivery("failed", str(error))
        sent = sum(outcome == "sent" for outcome in outcomes.values())
        return Delivery(outcomes[counted.id] if counted else "nothing", sent=sent)

    def _keep(self, student: str, page: Page | None) -> None:
        path = page_path(self._assignment, student)
        if page is None:
            path.unlink(missing_ok=True)
        elif not has_stamp(path, page.stamp):
            path.parent.mkdir(parents=True, exist_ok=True)
            replace_file(path, page.render())

    def _send(
        self,
        work: StudentWork,
        attempt: Attempt,
        carrier: Attempt | None,
        page: Page | None,
        is_returning: bool,
    ) -> Outcome:
        if page is None:
            has_failed = attempt.id in work.graded and not work.standing.ungraded
            return "grader_error" if has_failed else "ungraded"
        if carrier is None or not self._outbox.reaches(carrier):
            return "unreachable"
        if not (is_returning or self._outbox.has_page(carrier)):
            return "kept"
        kept = page_path(self._assignment, work.student.id)

        def render() -> bytes:
            return kept.read_bytes() if has_stamp(kept, page.stamp) else page.render()

        return "sent" if self._outbox.send(carrier, page.stamp, render) else "current"


def _routes(standing: Standing) -> Iterator[tuple[Attempt, Attempt | None]]:
    """Yield each attempt that the student gets a page for, and their own one that carries it.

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
