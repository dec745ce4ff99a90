"""Where things lie under state/."""

from pathlib import Path

from autograder.course import Assignment, Course
from autograder.store.records import Attempt

_PRIVATE = ("attempts", "submitted", "autograded", "feedback", "locks", "releases")


def make_state(course: Course) -> None:
    """Make state/ and its private folders. state/ itself is open, as it may hold the exchange."""
    course.state.mkdir(exist_ok=True)
    for name in _PRIVATE:
        (course.state / name).mkdir(mode=0o700, exist_ok=True)


def has_stored_work(course: Course) -> bool:
    """Tell whether any attempt is on the disk, which proves that there was a gradebook."""
    return any(course.state.glob("attempts/*/*/*"))


def attempts_folder(assignment: Assignment, student: str) -> Path:
    return assignment.course.state.joinpath("attempts", assignment.name, student)


def attempt_folder(assignment: Assignment, attempt: Attempt) -> Path:
    return attempts_folder(assignment, attempt.student) / attempt.id


def release_folder(course: Course, release: str) -> Path:
    return course.state / "releases" / release


def page_path(assignment: Assignment, student: str) -> Path:
    name = assignment.name
    return assignment.course.state.joinpath("feedback", student, name, f"{name}.html")
