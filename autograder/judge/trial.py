"""One submission under test, and what the `student` fixture shows of it."""

import builtins
import hashlib
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from autograder.judge.values.cases import Case
from autograder.judge.values.cases import pack
from autograder.judge.markers import Terms
from autograder.judge.verdict import Verdict
from autograder.results import Location
from autograder.results import Working
from autograder.sandbox.host.launcher import Launcher
from autograder.sandbox.protocol.messages import Error
from autograder.sandbox.host.sandbox import Outcome
from autograder.sandbox.host.sandbox import Sandbox
from autograder.notebook.submission import Submission

_MAX_KEPT = 10 << 20


@dataclass
class Run:
    """What happened in one run of one test."""

    terms: Terms
    rng: np.random.Generator
    cases: list[tuple[str, Case]] = field(default_factory=list)  # with the function's name
    calls: list[tuple[bytes, Outcome]] = field(default_factory=list)  # bare calls too
    unjudged: int = 0  # expectations that were begun and not finished
    verdict: Verdict | None = None  # it stands even if the test catches it
    remark: str = ""  # for a test that passes
    working: Working | None = None


class Trial:
    def __init__(
        self,
        launcher: Launcher,
        submission: Submission,
        provided: Mapping[str, bytes],
        graded: list[str],
        key: str,
    ) -> None:
        self.submission = submission
        self.notes: dict[str, None] = {}
        self.memo: dict[object, Any] = {}  # for work that several tests share
        self.key = key  # what the tests' inputs are drawn from
        self._limits = launcher.limits
        taken = {name.partition("/")[0] for name in provided}
        files = {
            n: data for n, data in submission.files.items() if n.partition("/")[0] not in taken
        }
        files |= provided
        self._launch = partial(Sandbox, launcher, submission.code(), files, graded)
        self._sandbox: Sandbox | None = None
        self._rehearsed: set[bytes] | None = None
        self.run: Run

    @property
    def sandbox(self) -> Sandbox:
        """Started on first use, since a derivation needs none."""
        if self._sandbox is None:
            self._sandbox = self._launch()
            self._sandbox.allow(self.seconds)
            self.notes |= dict.fromkeys(self._sandbox.notes)
        return self._sandbox

    @property
    def seconds(self) -> float:
        return self.run.terms.seconds or self._limits.test_seconds

    @cached_property
    def markdown(self) -> list[str]:
        return [cell.source for cell in self.submission.cells if cell.kind == "markdown"]

    def begin(self, terms: Terms, salt: str = "") -> Run:
        seed = hashlib.sha256(f"{self.key} {terms.name} {salt}".encode()).digest()
        self.run = Run(terms, np.random.default_rng(int.from_bytes(seed)))
        if self._sandbox:
            self._sandbox.allow(self.seconds)
        return self.run

    def end(self) -> None:
        """Lets go of results that are too large to keep for feedback."""
        if self._sandbox and self._sandbox.received > _MAX_KEPT:
            self.run.cases.clear()
            self.run.calls = [(packed, Outcome(problem="not kept")) for packed, _ in self.run.calls]
            if self.run.verdict:
                self.run.verdict.__traceback__ = None

    @property
    def was_killed(self) -> bool:
        return bool(self._sandbox and self._sandbox.was_killed)

    def call(self, function: str, packed: list[bytes]) -> list[Outcome]:
        """Raises a verdict where there is nothing more to learn from the outcomes."""
        if self._rehearsed is not None:
            self._rehearsed.update(packed)
            return []
        outcomes = self.sandbox.call(function, packed)
        self.run.calls += zip(packed, outcomes, strict=False)
        used = {name for got in outcomes for name in got.off_limits} & self.run.terms.off_limits
        if used:
            raise self.fail(
                Verdict(
                    f"`{function}` uses `{min(used, key=len)}`, which is off limits here, "
                    "so this part earns nothing.",
                    forfeits_part=True,
                )
            )
        return outcomes

    @contextmanager
    def rehearsal(self) -> Iterator[set[bytes]]:
        """Gathers the arguments that tests would send, and calls nothing."""
        self._rehearsed = set()
        try:
            yield self._rehearsed
        finally:
            self._rehearsed = None

    def fail(self, verdict: Verdict) -> Verdict:
        self.run.verdict = self.run.verdict or verdict
        return verdict

    def no_result(self, function: str, got: Outcome) -> Verdict:
        """The verdict on a call that returned nothing usable."""
        if not self.sandbox.loads:
            return Verdict(f"`{function}` {got.stopped}.", "error")
        if got.stopped and got.stopped.timed_out:
            return Verdict(f"`{function}` was stopped after {self.seconds:g} s.", "timeout")
        if got.stopped:
            return Verdict(f"`{function}` {got.stopped}.", "error")
        error = got.error
        unwritten = error and error.types[0] == "NotImplementedError"
        if function not in self.sandbox.loaded.functions and not error:
            return self._missing(function)
        if not error:
            return Verdict(f"`{function}` {got.problem}.")
        if unwritten and error.function in (function, ""):
            return self._missing(function, location(error))
        text = f"raised {error.types[0]}: {error.message}".rstrip(": .")
        if unwritten:
            text = f"calls `{error.function}`, which is not written yet"
        return Verdict(f"`{function}` {text}.", "error", location=location(error))

    def _missing(self, function: str, stub: Location | None = None) -> Verdict:
        if why := self.sandbox.loaded.undefined.get(function):
            return Verdict(f"`{function}` could not be defined ({why}).", "error")
        definition = re.compile(rf"^[ \t]*def {re.escape(function)}\(", re.MULTILINE)
        first = 0 if self.submission.is_script else 1
        for number, cell in enumerate(self.submission.cells, first):
            if cell.kind == "markdown" and definition.search(cell.source):
                place = "a comment" if self.submission.is_script else f"cell {number}"
                return Verdict(
                    f"`{function}` is in {place}, which is Markdown text and so never ran. "
                    "Make it a code cell.",
                    "not_attempted",
                )
        if any(map(definition.search, self.submission.code().values())):
            if stub or function in self.sandbox.loaded.functions:
                message = f"`{function}` still raises NotImplementedError."
                return Verdict(message, "not_attempted", location=stub)
            return Verdict(f"`{function}` is not defined at the top level.", "not_attempted")
        return Verdict(f"No function named `{function}` was found.", "not_attempted")

    def close(self) -> None:
        if self._sandbox:
            self._sandbox.close()


def location(error: Error | None) -> Location | None:
    return Location(error.place, error.source) if error and error.place else None


class StudentFunction:
    """Stands for a function in the sandbox."""

    def __init__(self, trial: Trial, name: str) -> None:
        self.trial, self.name = trial, name

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        (got,) = self.trial.call(self.name, [pack((args, kwargs))])
        if got.returned:
            return got.value
        verdict = self.trial.no_result(self.name, got)
        if not got.error or got.error.types[0] == "NotImplementedError":
            raise self.trial.fail(verdict)
        # Of a built-in type where there is one, so that pytest.raises works.
        known = (_EXCEPTIONS[name] for name in got.error.types if name in _EXCEPTIONS)
        error = next(known, RuntimeError)(got.error.message)
        raise error from verdict


_EXCEPTIONS: dict[str, type[Exception]] = {"LinAlgError": np.linalg.LinAlgError} | {
    name: value
    for name, value in vars(builtins).items()
    if isinstance(value, type) and issubclass(value, Exception)
    if not name.startswith("Unicode") and not name.endswith("Group")  # they need more than a text
}


class Student:
    """The `student` fixture: any attribute is the student's function of that name."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial

    def __getattr__(self, name: str) -> StudentFunction:
        if name.startswith("__"):
            raise AttributeError(name)
        return StudentFunction(self._trial, name)

    def value(self, name: str) -> Any:
        """A copy of a top-level variable."""
        trial = self._trial
        got = trial.sandbox.read(name)
        if got.returned:
            return got.value
        if got.error:
            raise trial.fail(Verdict(f"No variable named `{name}` was found.", "not_attempted"))
        problem = got.problem.replace("returned", "holds", 1)
        raise trial.fail(Verdict(f"`{name}` {problem}.") if problem else trial.no_result(name, got))
