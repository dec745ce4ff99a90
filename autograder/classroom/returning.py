"""`return`: hands the pages to the students."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from autograder.classroom.outputs import Outcome
from autograder.classroom.reconcile import catch_up, notice_settings
from autograder.classroom.recording import Recording, record
from autograder.classroom.room import Classroom
from autograder.course import Assignment
from autograder.progress import Progress, unwatched
from autograder.store.database import batches


@dataclass
class Deliveries:
    """Students, by what became of the page for the attempt that counts."""

    students: dict[Outcome, list[str]] = field(default_factory=lambda: defaultdict(list))
    problem: str = ""  # the first reason why one was not sent

    def add(self, recording: Recording) -> None:
        self.students[recording.delivery.outcome].append(recording.work.student.id)
        self.problem = self.problem or recording.delivery.problem


def return_pages(
    room: Classroom,
    assignment: Assignment,
    *,
    only: Collection[str] | None = None,
    is_draft: bool = False,
    progress: Progress = unwatched,
) -> Deliveries:
    """Write the pages in state/feedback and, unless it `is_draft`, put them in the exchange."""
    notice_settings(room, assignment)
    students, deliveries, done = sorted(only or room.students(assignment)), Deliveries(), 0
    for batch in batches(students):
        for recording in record(room, assignment, batch, is_returning=not is_draft):
            deliveries.add(recording)
            done += 1
            progress(done, len(students))
    catch_up(room, assignment.course)
    return deliveries
