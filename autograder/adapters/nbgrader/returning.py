"""Publishes feedback pages where nbgrader's fetch_feedback looks for them."""

from collections.abc import Collection
from dataclasses import dataclass, field

from autograder.classroom import layout
from autograder.files import has_stamp
from autograder.files import replace_file
from autograder.classroom.pages import page_for
from autograder.store.records import Progress
from autograder.classroom.recording import Settler
from autograder.store.store import Store
from autograder.course import Assignment


@dataclass
class Delivery:
    """Students, by what became of the page for the attempt that counts."""

    sent: list[str] = field(default_factory=list)
    current: list[str] = field(default_factory=list)  # they have this very page already
    ungraded: list[str] = field(default_factory=list)
    held: list[str] = field(default_factory=list)  # because of a grader error
    unreachable: list[str] = field(default_factory=list)  # fetch_feedback would not look for it


def return_feedback(
    store: Store,
    assignment: Assignment,
    *,
    only: Collection[str] | None = None,
    publish: bool = True,
    progress: Progress = lambda done, total: None,
) -> Delivery:
    """Bring the pages in state/feedback up to date, and with `publish` the exchange's too."""
    delivery = Delivery()
    outbox = None
    with layout.lock(assignment.course, assignment.name):
        students = store.students(assignment) if only is None else only
        settlements = Settler(store, assignment).settle(store.dossiers(assignment, students))
        for done, each in enumerate(settlements, 1):
            progress(done, len(students))
            standing, student = each.standing, each.standing.student.id
            for attempt in standing.attempts:
                page = page_for(assignment, each.dossier, standing, attempt)
                outcome = delivery.current if attempt.addresses else delivery.unreachable
                if page is None:
                    outcome = delivery.ungraded if standing.result is None else delivery.held
                elif publish:
                    for address in attempt.addresses:
                        outbox = outbox or layout.exchange_folder(assignment.course, "feedback")
                        if not has_stamp(outbox / address, page.stamp):
                            kept = layout.page_path(assignment, student)
                            html = (
                                kept.read_bytes() if attempt == standing.attempt else page.render()
                            )
                            replace_file(outbox / address, html)
                            outcome = delivery.sent
                if attempt == standing.attempt:
                    outcome.append(student)
    return delivery
