"""Keeps nbgrader's tables and folders in line with our records, so that Formgrader can be used."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path

from autograder.adapters.nbgrader.gradebook import Gradebook
from autograder.adapters.nbgrader.sheet import Sheets
from autograder.adapters.nbgrader.timestamps import stamped_time
from autograder.adapters.nbgrader.untrusted import read_folder
from autograder.classroom.room import Classroom
from autograder.course import Assignment, Course
from autograder.files import digest, has_stamp, replace_file
from autograder.notebook.layout import data_test
from autograder.store import paths
from autograder.store.database import connect
from autograder.store.records import Attempt, Graded, Incoming, is_student_id
from autograder.store.store import Store


@contextmanager
def open_classroom(course: Course) -> Iterator[Classroom]:
    with connect(course) as db:
        yield Classroom(Store(db), partial(_NbgraderMirror, db))


def submitted_folder(assignment: Assignment, student: str) -> Path:
    return assignment.course.state.joinpath("submitted", student, assignment.name)


class _NbgraderMirror(Gradebook):
    def show_attempt(self, attempt: Attempt, graded: Graded | None = None) -> None:
        assignment, name = self._assignment, self._name
        _link_submitted(assignment, attempt)
        if graded is None:
            return
        path = assignment.course.state.joinpath(
            "autograded", attempt.student, name, f"{name}.ipynb"
        )
        if not has_stamp(path, stamp := digest(attempt.id, graded)):
            folder = paths.attempt_folder(assignment, attempt)
            path.parent.mkdir(parents=True, exist_ok=True)
            replace_file(path, self._sheets.render(graded.result, folder, stamp))

    @cached_property
    def _sheets(self) -> Sheets:
        return Sheets(self._assignment)

    def handed_in(self) -> Iterator[Incoming]:
        """The folders that were copied into nbgrader's submitted/ by hand."""
        assignment, course = self._assignment, self._assignment.course
        is_data = data_test(assignment)
        for student in os.listdir(course.state / "submitted"):  # noqa: PTH208
            folder = submitted_folder(assignment, student)
            if folder.is_symlink() or not folder.is_dir() or not is_student_id(student):
                continue
            contents = read_folder(folder, assignment.limits.submission_mb, is_data)
            yield Incoming(
                student=student,
                files=contents.files,
                source="state/submitted",
                submitted=stamped_time(contents, course.zone),
                refused=contents.refused,
            )
            if not contents.refused:
                kept = paths.attempts_folder(assignment, student) / f"copied-{time.time_ns()}"
                folder.rename(kept)


def _link_submitted(assignment: Assignment, attempt: Attempt) -> None:
    """Point nbgrader's submitted/ folder at the attempt that counts."""
    link = submitted_folder(assignment, attempt.student)
    target = f"../../attempts/{assignment.name}/{attempt.student}/{attempt.id}"
    if link.is_symlink():
        if os.readlink(link) == target:  # noqa: PTH115
            return
        link.unlink()
    elif link.exists():
        return  # copied there by hand; the next `grade` files it
    link.parent.mkdir(exist_ok=True)
    link.symlink_to(target)
