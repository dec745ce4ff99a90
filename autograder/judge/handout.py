"""An assignment's handout and solution, as the judge needs them."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from autograder.course import Assignment
from autograder.errors import AutograderError
from autograder.files import read_tree
from autograder.notebook.cells import Cell, UnreadableError, notebook_cells, script_cells
from autograder.notebook.submission import Submission
from autograder.sandbox.host.launcher import Launcher
from autograder.sandbox.protocol.messages import Configure

if TYPE_CHECKING:
    from autograder.judge.suites.markers import HiddenTest


def read_handout(assignment: Assignment) -> Submission:
    path = assignment.handout
    if not path.is_file():
        raise AutograderError(f"{assignment.name} has no stubs yet; run `autograder build`")
    return _read(path)


def read_solution(assignment: Assignment) -> Submission:
    return _read(assignment.solution)


def _read(path: Path) -> Submission:
    content = path.read_bytes()
    if path.suffix == ".md":
        import jupytext  # slow to import, and the other formats do without it

        content = jupytext.writes(jupytext.read(path), "ipynb").encode()
    try:
        cells = script_cells(content) if path.suffix == ".py" else notebook_cells(content)
    except UnreadableError as error:
        raise AutograderError(f"{path} {error}") from error
    files = read_tree(path.parent)
    del files[path.name]
    return Submission(name=path.name, notebook=path.name, cells=cells, files=files)


def configure(
    launcher: Launcher,
    assignment: Assignment,
    handout: Sequence[Cell],
    tests: Sequence["HiddenTest"],
    *,
    confined: bool,
) -> None:
    course = assignment.course
    limits = course.settings.limits
    # Only a backstop, for when the judge itself has stopped looking.
    seconds = 4 * sum(test.seconds or limits.test_seconds for test in tests) or 3600
    launcher.configure(
        Configure(
            limits=limits,
            cpu_seconds=seconds + 3 * limits.load_seconds + 60,
            confined=confined,
            hidden=[str(path) for path in (course.root, course.state, course.exchange)],
            handout=[cell.source for cell in handout if cell.kind == "code"],
            off_limits=sorted({name for test in tests for name in test.off_limits}),
        )
    )
