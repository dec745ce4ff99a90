"""What staff decide. Each takes effect at once, and keeps who decided it."""

import math
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from autograder.classroom.recording import Recorder, Recording
from autograder.classroom.room import Classroom
from autograder.classroom.rules.deadlines import Rules
from autograder.course import Assignment
from autograder.errors import AutograderError
from autograder.store.locks import lock
from autograder.store.records import Attempt, Incoming


def usual_rules(room: Classroom, assignment: Assignment, student: str) -> Rules:
    """The rules for the student's section, which must have a due date."""
    section = next((each.section for each in room.store.roster.known([student])), "")
    rules = Rules.of(assignment).for_section(assignment, section)
    if not rules.due:
        name = assignment.name
        raise AutograderError(f"{name} has no due date; set assignments.{name}.due in course.yml")
    return rules


def extend(
    room: Classroom, assignment: Assignment, student: str, until: datetime | None, by: str
) -> list[Recording]:
    """None takes the extension back."""
    rules = usual_rules(room, assignment, student)
    if until and rules.due and until <= rules.due:
        raise AutograderError(f"that is not after the due date, {rules.show(rules.due)}")
    what = f"extended it until {rules.show(until)}" if until else "took back the extension"
    return _decide(room, assignment, student, by, what, due=until)


def excuse(
    room: Classroom, assignment: Assignment, student: str, excused: bool, by: str
) -> list[Recording]:
    what = "excused the student" if excused else "took back the excuse"
    return _decide(room, assignment, student, by, what, excused=excused)


def adjust(
    room: Classroom, assignment: Assignment, student: str, points: float, reason: str, by: str
) -> list[Recording]:
    """In place of any earlier adjustment."""
    if not (math.isfinite(points) and abs(points) <= 1e6):
        raise AutograderError(f"{points} is not a number of points")
    what = f"adjusted the mark by {points:+g}{reason and f': {reason}'}"
    return _decide(room, assignment, student, by, what, adjustment=points, reason=reason)


def _decide(
    room: Classroom, assignment: Assignment, student: str, by: str, what: str, **terms: Any
) -> list[Recording]:
    """The recordings of the student, and then of their partners."""
    store = room.store
    if not store.roster.is_empty() and student not in room.students(assignment):
        raise AutograderError(f"{student!r} is not on the roster and has not submitted")
    recorder = Recorder(room, assignment)
    recorder.settle_circle([student])  # so that an earlier edit in nbgrader comes before this
    with store.writing():
        store.terms.change(assignment, student, **terms)
        store.terms.note(assignment, student, by, what)
    recordings = recorder.settle_circle([student])
    return sorted(recordings, key=lambda each: each.work.student.id != student)


def publish(room: Classroom, assignment: Assignment, is_published: bool, by: str) -> None:
    with room.store.writing():
        room.store.marks.change_publication(assignment, is_published=is_published)
        what = "published the marks" if is_published else "held the marks back again"
        room.store.terms.note(assignment, "", by, what)


def withdraw(
    room: Classroom, assignment: Assignment, arrivals: Iterable[Incoming], by: str
) -> list[Attempt]:
    """Takes back the attempts that were collected from these. Earlier ones count again."""
    course, name = assignment.course, assignment.name
    with lock(course, name), lock(course, f"{name}+filing"):
        attempts = room.store.attempts.remove(assignment, arrivals)
        students = {who for each in attempts for who in each.team}
        with room.store.writing():
            for student in students:
                room.store.terms.note(assignment, student, by, "withdrew a collected attempt")
        Recorder(room, assignment).settle_circle(students)
    return attempts
