"""The pytest plugin: the markers `part` and `off_limits`, and the fixtures `student` and `rng`.

Under plain pytest, `student` is the solution notebook. pytest loads this module in every project,
so it imports the judge only when a fixture is used.
"""

from __future__ import annotations

import sys
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    import numpy as np

    from autograder.judge.toolkit.student import StudentCode
    from autograder.judge.trial import Trial

TRIAL: pytest.StashKey[Trial] = pytest.StashKey()  # on a test that is running


def pytest_load_initial_conftests(args: list[str]) -> None:
    for argument in args or ["tests/hidden"]:
        path = Path(argument.partition("::")[0]).absolute()
        roots = [p.parents[1] for p in (path, *path.parents) if p.match("tests/hidden")]
        for root in roots or [Path.cwd()]:
            if (root / "course.yml").is_file():
                expose_course(root)


def expose_course(root: Path) -> None:
    """Lets a suite import this course's `reference`, with or without an __init__.py."""
    if str(root) not in sys.path:
        sys.path.insert(0, str(root))
    if not (root / "reference" / "__init__.py").exists():  # or any other `reference` would win
        package = sys.modules["reference"] = ModuleType("reference")
        package.__path__ = [str(root / "reference")]


def pytest_configure(config: pytest.Config) -> None:
    for marker in (
        "part(name, points=1, function=name, seconds=None): the part that a test counts towards",
        "off_limits(*names): library functions that cost the part its marks",
    ):
        config.addinivalue_line("markers", marker)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """A test cannot pass by catching a verdict, or by forgetting to ask for one."""
    yield
    if trial := item.stash.get(TRIAL, None):
        from autograder.judge.verdict import SuiteError

        if trial.run.verdict:
            raise trial.run.verdict
        if trial.run.unjudged:
            raise SuiteError("an expect(...) is not followed by close_to, equal_to or the like")


@pytest.fixture
def student(_autograder_trial: Trial) -> StudentCode:
    """The student's functions, each called in the sandbox."""
    from autograder.judge.toolkit.student import StudentCode

    return StudentCode(_autograder_trial)


@pytest.fixture
def rng(request: pytest.FixtureRequest) -> np.random.Generator:
    """Seeded from the course secret, the submission's code and the test."""
    if not request.node.get_closest_marker("part"):
        import numpy as np

        return np.random.default_rng(0)
    trial: Trial = request.node.stash.get(TRIAL, None) or request.getfixturevalue(
        "_autograder_trial"
    )
    return trial.run.rng


@pytest.fixture
def _autograder_trial(request: pytest.FixtureRequest) -> Trial:
    item = request.node
    if TRIAL not in item.stash:
        from autograder.judge.markers import hidden_test

        hidden = next((p for p in item.path.parents if p.parent.name == "hidden"), None)
        if hidden is None:
            pytest.fail("`student` is for tests in tests/hidden/<assignment>/", pytrace=False)
        item.stash[TRIAL] = request.getfixturevalue("_autograder_solutions")[hidden]
        item.stash[TRIAL].begin(hidden_test(item))
    trial: Trial = item.stash[TRIAL]
    return trial


@pytest.fixture(scope="session")
def _autograder_solutions(request: pytest.FixtureRequest) -> Iterator[dict[Path, Trial]]:
    """The solution of each suite, loaded when it is first needed."""
    from autograder.course import Course
    from autograder.judge.handout import configure, read_solution
    from autograder.judge.markers import hidden_test
    from autograder.judge.trial import Trial
    from autograder.sandbox.host.launcher import Launcher

    class Solutions(dict[Path, Trial]):
        def __missing__(self, suite: Path) -> Trial:
            assignment = Course.find(suite).assignment(suite.name)
            solution = read_solution(assignment)
            items = [item for item in request.session.items if suite in item.path.parents]
            test = [hidden_test(item) for item in items if item.get_closest_marker("part")]
            launcher = stack.enter_context(closing(Launcher()))
            configure(launcher, assignment, solution.cells, test, confined=False)
            trial = Trial(launcher, solution, {}, [each.function for each in test], "")
            return self.setdefault(suite, stack.enter_context(closing(trial)))

    with ExitStack() as stack:
        yield Solutions()
