"""Takes an attempt that a student has sent to the service."""

from collections.abc import Mapping
from datetime import datetime

from autograder import times
from autograder.classroom.filing import AttemptWriter
from autograder.classroom.room import Classroom
from autograder.course import Assignment
from autograder.errors import RefusalError
from autograder.notebook.cells import UnreadableError, cells_of
from autograder.notebook.layout import meant_for
from autograder.store.attempt_files import new_attempt
from autograder.store.locks import lock
from autograder.store.records import Attempt, Incoming

UPLOADS_A_MINUTE = 10


def require_turn(room: Classroom, assignment: Assignment, student: str, now: datetime) -> None:
    work = room.work_of(assignment, student)
    if work.attempts_left(now) == 0:
        limit = work.rules.attempts_per_day
        raise RefusalError(f"The limit is {limit} a day, and today's are used up.", 429)
    recent = [
        attempt
        for attempt in work.attempts
        if attempt.student == student and abs(times.now() - attempt.arrived).total_seconds() < 60
    ]
    if len(recent) >= UPLOADS_A_MINUTE:
        raise RefusalError(f"The limit is {UPLOADS_A_MINUTE} a minute. Try again shortly.", 429)


def hand_in(
    room: Classroom,
    assignment: Assignment,
    student: str,
    files: Mapping[str, bytes],
    time: datetime,
) -> Attempt:
    """Keep an upload. Once this returns, the attempt is on the disk and in the queue."""
    _require_work(assignment, files)
    own = {name: content for name, content in files.items() if name != "timestamp.txt"}
    incoming = Incoming(student=student, files=own, source="upload", submitted=time, arrived=time)
    with lock(assignment.course, f"{assignment.name}+{student.encode().hex()[:100]}", quiet=True):
        require_turn(room, assignment, student, time)
        writer = AttemptWriter(room, assignment)
        if problem := writer.over_quota(new_attempt(assignment, incoming)):
            raise RefusalError(
                f"That was not taken, because {problem}. Leave out data files, or clear outputs.",
                413,
            )
        attempt = writer.take(incoming)
        writer.save()
    return attempt


def _require_work(assignment: Assignment, files: Mapping[str, bytes]) -> None:
    """Refuse files that can only be a slip, since they would displace the real attempt."""
    if other := meant_for(assignment, files):
        raise RefusalError(f"That is {other}.ipynb, and this is the page for {assignment.name}.")
    problem = "That holds no notebook (.ipynb) and no script (.py)."
    for name, content in files.items():
        if name.lower().endswith((".ipynb", ".py")):
            try:
                cells_of(name, content)
                return
            except UnreadableError as error:
                problem = f"That was not taken, because {name} {error}."
    raise RefusalError(problem)
