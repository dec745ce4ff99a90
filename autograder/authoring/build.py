"""Builds assignments/<name> from solutions/<name>, whole or not at all."""

import filecmp
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbformat import NotebookNode

from autograder.authoring.leaks import answer_files, find_leaks, leaks_in_data
from autograder.authoring.stubs import make_stub, read_module, read_solution
from autograder.course import NAME, Assignment
from autograder.errors import AutograderError
from autograder.files import BULK_BYTES, list_tree, write_tree
from autograder.notebook.layout import source_layout
from autograder.workers.pool import Judges

# nbgrader fetches feedback only for the notebooks in a submission.
_COVER = """\
# {name}

Write your answers in {modules}, and keep the names.

Hand this notebook in with them, as it is: your feedback comes back under its name."""


@dataclass(frozen=True)
class Build:
    """The checked contents of assignments/<name>."""

    assignment: Assignment
    files: dict[str, bytes]
    warnings: list[str]
    data: dict[str, Path]  # large files, which are not held in memory

    def is_current(self) -> bool:
        built = list_tree(self.assignment.released)
        return (
            built.keys() == self.files.keys() | self.data.keys()
            and all(built[name].read_bytes() == content for name, content in self.files.items())
            and all(filecmp.cmp(built[n], path, shallow=False) for n, path in self.data.items())
        )

    def write(self) -> bool:
        """Put the files in place, and say whether that changed anything."""
        if self.is_current():
            return False
        folder = self.assignment.released
        folder.parent.mkdir(exist_ok=True)
        with TemporaryDirectory(prefix=".build-", dir=folder.parent) as scratch:
            new, old = Path(scratch, "new"), Path(scratch, "old")
            write_tree(new, self.files)
            for name, path in self.data.items():
                (new / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, new / name)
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
    layout = source_layout(assignment)
    with Judges(assignment, confined=False) as judges:  # runs no student code
        points, faults = judges.parts(), judges.solution_faults()
    for fault in faults:
        if fault.cannot_cross:
            raise AutograderError(f"{fault.test} cannot run across the sandbox: {fault.reason}")
    for part in points:
        if not NAME.fullmatch(part):
            raise AutograderError(f"the part {part!r} needs a name of letters, digits, _ and -")

    data = {name: path for name, path in layout.data.items() if path.stat().st_size > BULK_BYTES}
    files = {name: path.read_bytes() for name, path in layout.given.items() if name not in data}
    places = {name: path.relative_to(assignment.course.root) for name, path in layout.work.items()}
    first = next(iter(places.values()))
    solutions, stubs, warnings = {}, {}, []
    for name, path in layout.work.items():
        is_module = name.endswith(".py")
        with _blaming(places[name], is_module):
            solutions[name] = read_module(path) if is_module else read_solution(path)
            stubs[name] = make_stub(solutions[name], points, None)
        warnings += [
            f"{places[name]}: the hidden tests in {'it' if is_module else f'cell {number}'} are "
            "left out of the stub but never run, and earn no marks; move them to "
            f"tests/hidden/{assignment.name}"
            for number, cell in enumerate(solutions[name].cells, 1)
            if "BEGIN HIDDEN TESTS" in cell.source
        ]
    warnings += [f"{first}: it does not pass {fault.test}: {fault.reason}" for fault in faults]
    for name in answer_files(_joined(solutions), _joined(stubs), [*files, *data]):
        del (files if name in files else data)[name]
        warnings.append(
            f"{first}: {name} is not released, since only a removed answer refers to it"
        )

    front = next((name for name in stubs if name.endswith(".ipynb")), assignment.handout.name)
    if front not in stubs:
        text = _COVER.format(name=assignment.name, modules=", ".join(f"`{n}`" for n in stubs))
        solutions[front] = nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell(text)])
    stubs[front] = make_stub(solutions[front], points, _worth(stubs, points))
    for name, place in places.items():
        is_module = name.endswith(".py")
        leaks = find_leaks(
            assignment, points, solutions[name], stubs[name], files, is_module=is_module
        )
        with _blaming(place, is_module):
            if leak := next(leaks, None):
                raise AutograderError(f"not built, because {leak}")
    if leak := next(leaks_in_data(assignment, data), None):
        raise AutograderError(f"{first}: not built, because {leak}")
    for name, stub in stubs.items():
        text = stub.cells[0].source.rstrip() if name.endswith(".py") else nbformat.writes(stub)
        files[name] = f"{text}\n".encode()
    return Build(assignment, files, warnings, data)


@contextmanager
def _blaming(place: Path, is_module: bool) -> Iterator[None]:
    try:
        yield
    except AutograderError as error:
        text = re.sub(r"^cell 1: ", "", str(error)).replace("cell 1 ", "it ")
        raise AutograderError(f"{place}: {text if is_module else error}") from error


def _joined(notebooks: Mapping[str, NotebookNode]) -> NotebookNode:
    return NotebookNode(cells=[cell for each in notebooks.values() for cell in each.cells])


def _worth(stubs: Mapping[str, NotebookNode], automatic: Mapping[str, float]) -> dict[str, float]:
    """The points of the cells in every notebook."""
    worth: dict[str, float] = {}
    homes: dict[str, str] = {}
    for name, stub in stubs.items():
        for mark in (cell.metadata.get("nbgrader", {}) for cell in stub.cells):
            if mark.get("points"):
                part = mark["grade_id"]
                if part in homes and part not in automatic:
                    raise AutograderError(f"{homes[part]} and {name} both have the grade_id {part}")
                worth[part], homes[part] = mark["points"], name
    return worth
