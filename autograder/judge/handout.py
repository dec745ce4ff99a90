"""An assignment's handout and solution, as the judge needs them."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from autograder.course import Assignment
from autograder.errors import AutograderError
from autograder.notebook.cells import Cell, UnreadableError, notebook_cells, script_cells
from autograder.notebook.layout import Layout, handout_layout, source_layout
from autograder.notebook.submission import Submission
from autograder.sandbox.host.launcher import Launcher
from autograder.sandbox.protocol.messages import Configure

if TYPE_CHECKING:
    from autograder.judge.suites.markers import HiddenTest


def read_handout(assignment: Assignment) -> Submission:
    return _read(handout_layout(assignment), assignment)


def read_solution(assignment: Assignment) -> Submission:
    return _read(source_layout(assignment), assignment)


def _read(layout: Layout, assignment: Assignment) -> Submission:
    data = layout.data
    files = {name: path.read_bytes() for name, path in layout.given.items() if name not in data}
    work = {name: _cells(path) for name, path in layout.work.items()}
    if not layout.is_one_notebook:
        files |= {name: path.read_bytes() for name, path in layout.work.items()}
    main = layout.work[layout.main].name if layout.main else ""
    return Submission(
        name=main or assignment.name,
        notebook=main,
        cells=work.pop(layout.main, []),
        files=files,
        main="" if layout.is_one_notebook else layout.main,
        others=work,
        data={name: str(path.resolve()) for name, path in data.items()},
    )


def _cells(path: Path) -> list[Cell]:
    content = path.read_bytes()
    if path.suffix == ".md":
        import jupytext  # slow to import, and the other formats do without it

        content = jupytext.writes(jupytext.read(path), "ipynb").encode()
    try:
        return script_cells(content) if path.suffix == ".py" else notebook_cells(content)
    except UnreadableError as error:
        raise AutograderError(f"{path} {error}") from error


def configure(
    launcher: Launcher,
    assignment: Assignment,
    handout: Submission,
    tests: Sequence["HiddenTest"],
    *,
    confined: bool,
) -> None:
    course, limits = assignment.course, assignment.limits
    code = {file: list(handout.code(file).values()) for file in handout.work}
    # Only a backstop, for when the judge itself has stopped looking.
    seconds = 4 * sum(test.seconds or limits.test_seconds for test in tests) or 3600
    launcher.configure(
        Configure(
            limits=limits,
            cpu_seconds=seconds + 3 * limits.load_seconds + 60,
            confined=confined,
            hidden=[str(path) for path in (course.root, course.state, course.exchange)],
            handout=code.pop("", []),
            off_limits=sorted({name for test in tests for name in test.off_limits}),
            files=code,
            data=handout.data,
        )
    )
