"""Compares the attempts that count, graded or not. It changes nothing."""

from collections.abc import Iterator

from autograder.classroom.releases import as_released
from autograder.classroom.room import Classroom
from autograder.course import Assignment
from autograder.judge.handout import read_handout
from autograder.notebook.layout import handout_layout
from autograder.notebook.submission import read_submission
from autograder.similarity.pairs import similar_pairs
from autograder.similarity.records import Comparison, PieceOfWork
from autograder.store.paths import attempt_folder


def compare_class(
    room: Classroom, assignment: Assignment, *, common_above: int | None = None
) -> Comparison:
    handout = read_handout(as_released(room.store, assignment))
    return similar_pairs(_pieces(room, assignment), handout, common_above=common_above)


def _pieces(room: Classroom, assignment: Assignment) -> Iterator[PieceOfWork]:
    """Yield each attempt that counts. A group's comes once, under its submitter's id."""
    layout, seen = handout_layout(assignment), set()
    for standing in room.standings(assignment):
        if (attempt := standing.attempt) and (attempt.student, attempt.id) not in seen:
            seen.add((attempt.student, attempt.id))
            partners = {standing.student.id, *standing.partners} - {attempt.student}
            submission = read_submission(attempt_folder(assignment, attempt), assignment, layout)
            yield PieceOfWork(attempt.student, submission, standing.result, sorted(partners))
