"""Publishes feedback pages where nbgrader's fetch_feedback looks for them."""

from collections.abc import Collection
from dataclasses import dataclass, field

from autograder.adapters.nbgrader.exchange import exchange_folder
from autograder.classroom.pages import page_for
from autograder.classroom.recording import Recorder
from autograder.classroom.room import Classroom
from autograder.course import Assignment
from autograder.files import has_stamp, replace_file
from autograder.progress import Progress, unwatched
from autograder.store.locks import lock
from autograder.store.paths import page_path


@dataclass
class Delivery:
    """Students, by what became of the page for the attempt that counts."""

    sent: list[str] = field(default_factory=list)
    current: list[str] = field(default_factory=list)  # they have this very page already
    ungraded: list[str] = field(default_factory=list)
    held: list[str] = field(default_factory=list)  # because of a grader error
    unreachable: list[str] = field(default_factory=list)  # fetch_feedback would not look for it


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
    outbox = None
    with lock(assignment.course, assignment.name):
        students = room.students(assignment) if only is None else only
        recordings = Recorder(room, assignment).record(room.work(assignment, students))
        for done, each in enumerate(recordings, 1):
            progress(done, len(students))
            standing, student = each.standing, each.standing.student.id
            for attempt in standing.attempts:
                page = page_for(assignment, each.work, standing, attempt)
                outcome = delivery.current if attempt.addresses else delivery.unreachable
                if page is None:
                    outcome = delivery.ungraded if standing.result is None else delivery.held
                elif publish:
                    for address in attempt.addresses:
                        outbox = outbox or exchange_folder(assignment.course, "feedback")
                        if not has_stamp(outbox / address, page.stamp):
                            kept = page_path(assignment, student)
                            html = (
                                kept.read_bytes() if attempt == standing.attempt else page.render()
                            )
                            replace_file(outbox / address, html)
                            outcome = delivery.sent
                if attempt == standing.attempt:
                    outcome.append(student)
    return delivery
