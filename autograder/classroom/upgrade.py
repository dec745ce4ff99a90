"""What follows the migration of an older gradebook, and needs the course's files and rules."""

from contextlib import suppress

from autograder import times
from autograder.classroom import releases
from autograder.classroom.inputs import course_inputs
from autograder.classroom.reconcile import catch_up
from autograder.classroom.results import CodeReader
from autograder.classroom.room import Classroom
from autograder.classroom.rules.answers import without_submission
from autograder.course import Assignment, Course
from autograder.errors import AutograderError
from autograder.store import attempt_files
from autograder.store.database import batches
from autograder.store.locks import lock
from autograder.store.records import Graded, Release

_OF_THE_MACHINE = {"grader": "", "libraries": ""}  # inputs that an upgrade itself changes


def finish_upgrade(room: Classroom, course: Course) -> None:
    """Record every mark under the present rules, so that the history says why any has moved."""
    store = room.store
    with lock(course, ".gradebook"):
        if not store.is_just_migrated:
            return
        for assignment in course.assignments:
            for attempt in store.attempts.by_id(assignment).values():
                attempt_files.rewrite_record(assignment, attempt)
            with suppress(AutograderError, OSError):  # then `grade` says what is wrong
                _release_as_graded(room, assignment)
                _note_code(room, assignment)
        with suppress(AutograderError):  # the queue keeps what is left
            catch_up(room, course)
        store.finish_migration()


def _release_as_graded(room: Classroom, assignment: Assignment) -> None:
    """Put the files in force if they are still those that work was last graded with."""
    store = room.store
    if not store.marks.any_results(assignment):
        return
    present = course_inputs(assignment) | _OF_THE_MACHINE
    for work in room.work(assignment):
        for graded in work.graded.values():
            inputs = without_submission(graded.inputs)
            if inputs | _OF_THE_MACHINE == present:
                snapshot, _ = releases.take_snapshot(assignment, None)
                release = Release(id=snapshot, inputs=inputs, time=times.now(), by="autograder")
                store.assignments.set_release(assignment, release)
                return


def _note_code(room: Classroom, assignment: Assignment) -> None:
    store = room.store
    reader = CodeReader(assignment, assignment, store.assignments.parts(assignment))
    for batch in batches(work for work in room.work(assignment) if work.by_hand):
        results: dict[tuple[str, str], Graded] = {}
        for work in batch:
            found = reader.completed(work.attempts, work.graded)
            results |= {(a.student, a.id): found[a.id] for a in work.attempts if a.id in found}
        with store.writing():
            store.marks.save_results(assignment, results)
