"""Which submission a suite is looking at. Outside grading, that is the assignment's solution."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from autograder.judge.suites.markers import HiddenTest
    from autograder.judge.trial import Trial

trial: Trial | None = None
is_grading = False  # then the judge sets `trial`, and begins and ends each test
test: HiddenTest | None = None  # under plain pytest
tests: Callable[[], list[HiddenTest]] = list  # those of its suite
_solutions: dict[Path, Trial] = {}
_open = ExitStack()


def trial_for(suite: Path) -> Trial:
    global trial
    if is_grading and trial:
        return trial
    from autograder.judge.suites.markers import COLLECTING

    if suite not in _solutions:
        _solutions[suite] = _solution(suite)
    trial = _solutions[suite]
    if trial.run.test is not (test or COLLECTING):
        trial.begin(test or COLLECTING)
    return trial


def resume(suite: Path) -> None:
    """Begins the test, if the suite has opened its solution already."""
    global trial
    trial = trial_for(suite) if suite in _solutions else None


def _solution(suite: Path) -> Trial:
    from autograder.course import Course
    from autograder.judge.handout import configure, read_solution
    from autograder.judge.suites.usage import names_used_by
    from autograder.judge.trial import Trial
    from autograder.sandbox.host.launcher import Launcher

    assignment = Course.find(suite).assignment(suite.name)
    solution = read_solution(assignment)
    launcher = _open.enter_context(closing(Launcher()))
    configure(launcher, assignment, solution, tests(), confined=False)
    graded = names_used_by(assignment, tests())
    return _open.enter_context(closing(Trial(launcher, solution, {}, graded, "")))


def close() -> None:
    global trial
    trial = None
    _solutions.clear()
    _open.close()
