"""Builds assignments/<name> from solutions/<name>, whole or not at all."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat

from autograder.authoring.leaks import answer_files, find_leaks
from autograder.authoring.stubs import make_stub, read_solution
from autograder.course import NAME, Assignment
from autograder.errors import AutograderError
from autograder.files import read_tree, write_tree
from autograder.workers.pool import Judges


@dataclass(frozen=True)
class Build:
    """The checked contents of assignments/<name>."""

    assignment: Assignment
    files: dict[str, bytes]
    warnings: list[str]

    def is_current(self) -> bool:
        return read_tree(self.assignment.handout.parent) == self.files

    def write(self) -> bool:
        """Put the files in place, and say whether that changed anything."""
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
    place = source.relative_to(assignment.course.root)
    with Judges(assignment, confined=False) as judges:  # runs no student code
        points, faults = judges.parts(), judges.solution_faults()
    for fault in faults:
        if fault.cannot_cross:
            raise AutograderError(f"{fault.test} cannot run across the sandbox: {fault.reason}")
    for part in points:
        if not NAME.fullmatch(part):
            raise AutograderError(f"the part {part!r} needs a name of letters, digits, _ and -")

    files = read_tree(source.parent)
    for suffix in (".py", ".md", ".ipynb"):  # the source, and whatever Jupytext pairs with it
        files.pop(f"{assignment.name}{suffix}", None)
    try:
        solution = read_solution(source)
        stub = make_stub(solution, points)
        warnings = [
            f"the hidden tests in cell {number} are left out of the stub but never run, and earn "
            f"no marks; move them to tests/hidden/{assignment.name}"
            for number, cell in enumerate(solution.cells, 1)
            if "BEGIN HIDDEN TESTS" in cell.source
        ]
        warnings += [f"it does not pass {fault.test}: {fault.reason}" for fault in faults[:5]]
        for name in answer_files(solution, stub, files):
            del files[name]
            warnings.append(f"{name} is not released, since only a removed answer refers to it")
        if leak := next(find_leaks(assignment, points, solution, stub, files), None):
            raise AutograderError(f"not built, because {leak}")
    except AutograderError as error:
        raise AutograderError(f"{place}: {error}") from error
    files[assignment.handout.name] = f"{nbformat.writes(stub)}\n".encode()
    return Build(assignment, files, [f"{place}: {warning}" for warning in warnings])
