"""Turns a solution notebook into the notebook that students get."""

import hashlib
import logging
import re
from collections import Counter
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path

import jupytext
import nbformat
from nbformat import NotebookNode
from nbgrader import preprocessors
from nbgrader.nbgraderformat import MetadataValidator

from autograder.course import NAME
from autograder.errors import AutograderError

_KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
_REGIONS = ("SOLUTION", "HIDDEN TESTS", "MARK SCHEME")


def read_solution(path: Path) -> NotebookNode:
    try:
        text = path.read_text(encoding="utf-8-sig")
        notebook: NotebookNode = jupytext.reads(text, fmt=path.suffix)
    except OSError:
        raise
    except Exception as error:  # Jupytext passes on whatever its parsers raise
        raise AutograderError(f"it cannot be read as a notebook: {error}") from error
    return notebook


def make_stub(solution: NotebookNode, points: Mapping[str, float]) -> NotebookNode:
    """The handout without solutions, hidden tests or outputs. Equal input gives equal output."""
    stub: NotebookNode = nbformat.v4.new_notebook()
    stub.metadata.kernelspec = solution.metadata.get("kernelspec", _KERNEL)
    stub.metadata.language_info = {"name": "python"}
    stub.cells = deepcopy(solution.cells)
    for number, cell in enumerate(stub.cells, 1):
        try:
            _check_regions(cell.source)
            _complete_metadata(cell, number, points)
        except AutograderError as error:
            raise AutograderError(f"cell {number}: {error}") from error
    names = Counter(c.metadata.nbgrader.grade_id for c in stub.cells if "nbgrader" in c.metadata)
    if repeated := [name for name, uses in names.items() if uses > 1]:
        raise AutograderError(f"two cells have the grade_id {repeated[0]}")

    quiet = logging.Logger("nbgrader", logging.CRITICAL)
    try:
        for step in (
            preprocessors.LockCells(log=quiet),
            preprocessors.ClearSolutions(log=quiet, enforce_metadata=False),
            preprocessors.ClearHiddenTests(log=quiet, enforce_metadata=False),
            preprocessors.ClearMarkScheme(log=quiet, enforce_metadata=False),
            preprocessors.ClearOutput(log=quiet),
            preprocessors.ComputeChecksums(log=quiet),
        ):
            step.preprocess(stub, {})
        MetadataValidator().validate_nb(stub)
    except Exception as error:  # nbgrader raises several kinds, each with a usable first line
        raise AutograderError(str(error).partition("\n")[0]) from error

    uses: Counter[str] = Counter()
    for cell in stub.cells:
        identity = cell.metadata.get("nbgrader", {}).get("grade_id", cell.source)
        uses[identity] += 1
        cell.id = hashlib.sha256(f"{uses[identity]} {identity}".encode()).hexdigest()[:12]
    return stub


def _check_regions(source: str) -> None:
    """nbgrader passes over an END with no BEGIN, which would release what lies above it."""
    for region in _REGIONS:
        markers = re.findall(f"(BEGIN|END) {region}", source)
        if markers != ["BEGIN", "END"] * (len(markers) // 2):
            raise AutograderError(f"BEGIN {region} and END {region} do not pair up")


def _complete_metadata(cell: NotebookNode, number: int, points: Mapping[str, float]) -> None:
    """Fill in what nbgrader requires and an author may leave out."""
    given = cell.metadata.get("nbgrader", {})
    if not isinstance(given, dict) or "incorrectly_encoded_metadata" in cell.metadata:
        raise AutograderError("its metadata is not valid JSON")
    kept = {key: cell.metadata[key] for key in ("tags", "slideshow") if key in cell.metadata}
    cell.metadata = nbformat.from_dict(kept)
    keys = {"grade", "solution", "locked", "task", "grade_id", "points"}
    if unknown := given.keys() - keys - {"schema_version", "checksum", "cell_type"}:
        raise AutograderError(f"nbgrader metadata has no key {min(unknown)}")

    meta = {kind: bool(given.get(kind)) for kind in ("grade", "solution", "locked", "task")}
    meta["solution"] |= cell.cell_type == "code" and "BEGIN SOLUTION" in cell.source
    if not any(meta.values()):
        return
    marked = meta["grade"] or meta["task"]
    name = given.get("grade_id", "" if marked else f"cell-{number}")
    if not isinstance(name, str) or not NAME.fullmatch(name):
        raise AutograderError("it needs a grade_id of letters, digits, _ and -")
    meta["locked"] = not meta["solution"]
    cell.metadata.nbgrader = nbformat.from_dict({**meta, "grade_id": name, "schema_version": 3})
    if not marked:
        return
    if name in points:
        cell.metadata.nbgrader.points = float(points[name])
    elif meta["solution"] or meta["task"]:
        if not isinstance(given.get("points"), int | float):
            raise AutograderError(f"{name} is marked by a person, so it needs a number of points")
        cell.metadata.nbgrader.points = given["points"]
    elif given.get("points"):
        raise AutograderError(
            f"{name} has points but is no part of the suite, which has {', '.join(points)}"
        )
    else:
        cell.metadata.nbgrader.points = 0.0
