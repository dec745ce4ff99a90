"""A hidden suite, collected once by pytest and then run for one submission after another."""

import signal
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any

import pytest

from autograder.course import Assignment
from autograder.errors import AutograderError
from autograder.judge import plugin
from autograder.judge.markers import HiddenTest, hidden_test
from autograder.judge.toolkit.hooks import Hook, Role, find_hooks
from autograder.judge.trial import Run, Trial
from autograder.judge.verdict import SuiteError

# They write files, print or add to the cost of each test, and a judge has no use for them.
_UNUSED_PLUGINS = """cacheprovider terminal logging faulthandler junitxml pastebin doctest stepwise
    unraisableexception threadexception warnings setuponly setupplan subtests terminalprogress"""


class OverBudget(BaseException):
    """Not an Exception, so that no handler in a suite swallows it."""


@contextmanager
def cpu_budget(seconds: float) -> Iterator[None]:
    """Raises OverBudget once this process has computed for so long. Not to be nested."""

    def expire(*_: object) -> None:
        raise OverBudget(f"the suite computed for more than {seconds:g} s")

    signal.signal(signal.SIGPROF, expire)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


class Suite:
    """Also the pytest plugin through which it is collected and run."""

    def __init__(self, assignment: Assignment, serve: Callable[["Suite"], None]) -> None:
        self.assignment = assignment
        self.parts: dict[str, list[HiddenTest]] = defaultdict(list)
        self.modules: list[ModuleType] = []
        self._hooks: list[Hook] = []
        self._items: dict[HiddenTest, pytest.Item] = {}
        self._serve = serve
        self._raised: BaseException | None = None
        self._served = False

    @classmethod
    def open(cls, assignment: Assignment, serve: Callable[["Suite"], None]) -> None:
        """Calls `serve` with the collected suite, inside a pytest session."""
        place = f"tests/hidden/{assignment.name}"
        if not assignment.suite.is_dir():
            raise AutograderError(f"{place} does not exist")
        root, suite = assignment.course.root, cls(assignment, serve)
        sys.path.insert(0, str(root))  # before any other course, such as an editable install
        plugin.expose_course(root)
        options = [f"-pno:{name}" for name in _UNUSED_PLUGINS.split()]
        options += ["--disable-plugin-autoload", "--assert=plain", "--capture=no", "-c/dev/null"]
        options += [f"--rootdir={root}", f"--confcutdir={assignment.suite.parent}"]
        pytest.main([*options, place], plugins=[plugin, suite])
        error = suite._raised
        if isinstance(error, AutograderError) or (suite._served and error):
            raise error
        if not suite._served:
            raise AutograderError(f"{place} cannot be used: {describe(error)}")

    @property
    def tests(self) -> list[HiddenTest]:
        return list(self._items)

    def hooks(self, role: Role, target: str | None = None) -> list[Hook]:
        return [h for h in self._hooks if h.role == role and target in (None, h.target)]

    def run(self, test: HiddenTest, trial: Trial, salt: str) -> tuple[Run, BaseException | None]:
        """Runs one test, and returns what it raised."""
        item, run = self._items[test], trial.begin(test, salt)
        item.stash[plugin.TRIAL], self._raised = trial, None
        try:
            with cpu_budget(60 + 10 * trial.seconds):
                # Fixtures of wider scope last for as long as the tests stay in their module.
                item.session._setupstate.teardown_exact(item)
                item.ihook.pytest_runtest_protocol(item=item, nextitem=item.parent)
        finally:
            del item.stash[plugin.TRIAL]
            trial.end()
        raised, self._raised = self._raised, None
        return run, raised

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: Any) -> pytest.TestReport:
        """Formatting a traceback would take longer than the test."""
        if call.excinfo:
            self._raised = self._raised or call.excinfo.value
        outcome: Any = "failed" if call.excinfo else "passed"
        return pytest.TestReport(item.nodeid, ("", 0, ""), {}, outcome, None, call.when)

    def pytest_exception_interact(self, call: Any) -> None:
        self._raised = self._raised or call.excinfo.value

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if not self._raised:
            try:
                self._study(session.items)
                self._served = True
                self._serve(self)
            except Exception as error:  # pytest would only print it
                self._raised = error
        return True

    def _study(self, items: list[pytest.Item]) -> None:
        if not items:
            raise SuiteError("it holds no tests")
        for item in items:
            self._items[test := hidden_test(item)] = item
            self.parts[test.part].append(test)
        self.modules = list(dict.fromkeys(getattr(item, "module") for item in items))  # noqa: B009
        package = self.modules[0].__package__
        for path in sorted(self.assignment.suite.glob("*.py")):
            if path.stem.isidentifier() and path.stem not in ("__init__", "conftest"):
                self.modules.append(import_module(f"{package}.{path.stem}".lstrip(".")))
        self._hooks = find_hooks(self.modules)
        for hook in self.hooks("mistake") + self.hooks("alternative"):
            if hook.target not in self.parts:
                raise SuiteError(f"{hook.name} is listed for {hook.target}, which is no part")


def describe(error: BaseException | None) -> str:
    """One line for the instructor."""
    if error is None:
        return "pytest could not collect it; run pytest on it to see why"
    if isinstance(error, pytest.Collector.CollectError) and error.__cause__:
        error = error.__cause__
    text = " ".join(str(error).split())[:300]
    return text if isinstance(error, SuiteError) else f"{type(error).__name__}: {text}".rstrip(": ")
