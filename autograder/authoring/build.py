"""Builds assignments/<name> from solutions/<name>, whole or not at all."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat

from autograder.files import read_tree
from autograder.files import write_tree
from autograder.authoring.leaks import find_leaks
from autograder.authoring.stubs import make_stub
from autograder.authoring.stubs import read_solution
from autograder.course import NAME
from autograder.course import Assignment
from autograder.course import Course
from autograder.errors import AutograderError
from autograder.workers.pool import Judges

_CONFIG = """\
# Written by `autograder build`. The settings themselves are in course.yml.
from autograder.adapters.nbgrader.formgrader import configure

configure(get_config(), __file__)  # noqa: F821
"""


@dataclass(frozen=True)
class Build:
    """The checked contents of assignments/<name>."""

    assignment: Assignment
    files: dict[str, bytes]

    def is_current(self) -> bool:
        return read_tree(self.assignment.handout.parent) == self.files

    def write(self) -> bool:
        """Put the files in place, and say whether that changed anything."""
        write_nbgrader_config(self.assignment.course)
        if self.is_current():
            return False
        folder = self.assignment.handout.parent
        folder.parent.mkdir(exist_ok=True)
        with TemporaryDirectory(prefix=".build-", dir=folder.parent) as scratch:
            new, old = Path(scratch, "new"), Path(scratch, "old")
            write_tree(new, self.files)
            try:
                if folder.exists():
                    folder.rename(old)
                new.rename(folder)
            finally:
                if not folder.exists() and old.exists():
                    shutil.move(old, folder)
        return True


def prepare(assignment: Assignment) -> Build:
    """Make and check an assignment's files, without writing any."""
    source = assignment.solution
    with Judges(assignment, confined=False) as judges:  # lists the parts; runs no student code
        points = judges.parts()
    for part in points:
        if not NAME.fullmatch(part):
            raise AutograderError(f"the part {part!r} needs a name of letters, digits, _ and -")

    files = read_tree(source.parent)
    for suffix in (".py", ".md", ".ipynb"):  # the source, and whatever Jupytext pairs with it
        files.pop(f"{assignment.name}{suffix}", None)
    try:
        solution = read_solution(source)
        stub = make_stub(solution, points)
        if leak := next(find_leaks(assignment, points, solution, stub, files), None):
            raise AutograderError(f"not built, because {leak}")
    except AutograderError as error:
        raise AutograderError(f"{source.relative_to(assignment.course.root)}: {error}") from error
    files[assignment.handout.name] = f"{nbformat.writes(stub)}\n".encode()
    return Build(assignment, files)


def write_nbgrader_config(course: Course) -> None:
    path = course.root / "nbgrader_config.py"
    if not path.exists():
        path.write_text(_CONFIG)
    elif b"autograder.adapters.nbgrader.formgrader" not in path.read_bytes():
        raise AutograderError(
            "nbgrader_config.py would let nbgrader run student code unconfined; "
            "move it away, build again, and add your own settings to the end of the new one"
        )
