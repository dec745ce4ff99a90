"""Tells by their content whether files are work on an assignment, before they displace any."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from autograder.course import Assignment
from autograder.files import write_tree
from autograder.notebook.cells import Cell
from autograder.notebook.submission import Submission, read_submission

WORK = re.compile(r"(?i)\.(py|ipynb(\.json|\.txt)?)$")  # the names of notebooks and scripts
_DEFINED = re.compile(r"(?m)^(?:(?:def|class) (\w+)|(\w+) *(?::[^=\n]*)?=(?!=))")
_CONVINCING = 3  # traits that only another handout has


def read_work(assignment: Assignment, files: Mapping[str, bytes]) -> Submission:
    """Return the notebooks and scripts among the files, as the judge would read them."""
    with TemporaryDirectory() as folder:
        write_tree(Path(folder), {name: data for name, data in files.items() if WORK.search(name)})
        return read_submission(Path(folder), assignment)


def other_assignment(work: Submission, assignment: Assignment, others: Iterable[Assignment]) -> str:
    """Return the name of the other assignment that the work is plainly for, or ""."""
    found, own = _traits(work.all_cells()), _traits(_handout(assignment))
    # Browsers add " (1)" to a name, and file managers " - Copy".
    stem = re.sub(
        r"(?i)( ?\(\d+\)|( -)? copy( \d+)?|-copy\d+)*$", "", WORK.sub("", Path(work.notebook).name)
    )
    for other in others:
        theirs = _traits(_handout(other))
        for_them, for_us = len((found & theirs) - own), len((found & own) - theirs)
        is_named_so = stem.casefold() == other.name.casefold() and for_them >= for_us
        if is_named_so or (for_them >= _CONVINCING and for_them > 2 * for_us):
            return other.name
    return ""


def is_related(work: Submission, assignment: Assignment) -> bool:
    """Tell whether the work has any cell of the handout, or names anything that it asks for."""
    cells, own = work.all_cells(), _traits(_handout(assignment))
    words = {word for cell in cells for word in re.findall(r"\w+", cell.source)}
    return not own.isdisjoint(_traits(cells) | words)


def is_untouched(work: Submission, assignment: Assignment) -> bool:
    """Tell whether the work is the handout, with nothing added."""
    provided = {(_squeezed(cell), cell.pictures) for cell in _handout(assignment)}
    return all(
        (_squeezed(cell), cell.pictures) in provided
        for cell in work.all_cells()
        if cell.source.strip() or cell.pictures
    )


def _handout(assignment: Assignment) -> list[Cell]:
    return read_submission(assignment.released, assignment).all_cells()


def _traits(cells: list[Cell]) -> set[str]:
    """Return the cells' texts and ids, and the names that they define."""
    traits = {text for cell in cells for text in (_squeezed(cell), cell.grade_id)}
    for cell in cells:
        if cell.kind == "code":
            traits.update(*_DEFINED.findall(cell.source))
    return traits - {""}


def _squeezed(cell: Cell) -> str:
    return "".join(cell.source.split())
