"""One submission under test: its sandbox, and what has happened in the test that is running."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from autograder.judge.objects import patches
from autograder.judge.objects.handles import Handles, show
from autograder.judge.objects.precedents import ChangePrecedents
from autograder.judge.suites.markers import COLLECTING, HiddenTest
from autograder.judge.values.cases import Case
from autograder.judge.verdict import Verdict
from autograder.notebook.submission import Submission
from autograder.results import Working
from autograder.sandbox.host import watchdog
from autograder.sandbox.host.launcher import Launcher
from autograder.sandbox.host.sandbox import Outcome, Sandbox
from autograder.sandbox.protocol.messages import Extent, Program
from autograder.sandbox.protocol.wire import WireError

_MAX_KEPT = 10 << 20
_MAX_BARE_CALLS = 100
_TIMES_THE_SOLUTION = 5  # how much longer than for the solution a whole test may take
_SOLUTION_PATIENCE = 15  # times the overall limit, since a short test may make very many calls
ANYWHERE = "*"  # among the precedents, what the solution met in any test


@dataclass
class Run:
    """What happened in one run of one test."""

    test: HiddenTest
    seed: str
    cases: list[tuple[str, Case]] = field(default_factory=list)  # with the function's name
    calls: list[tuple[bytes, Outcome]] = field(default_factory=list)  # the first bare calls too
    unjudged: int = 0  # expectations that were begun and not finished
    verdict: Verdict | None = None  # it stands even if the test catches it
    last_error: tuple[BaseException, str, Outcome] | None = None  # the student's, and from what
    operations: set[str] = field(default_factory=set)  # those that need a precedent
    earned: float | None = None  # as the test itself set it, through `@partial_credit`
    cannot_cross: bool = False
    used_sandbox: bool = False
    remark: str = ""  # for a test that passes
    working: Working | None = None
    rng: np.random.Generator | None = None
    seconds: float = 0  # in all, the judge's share included
    overran: bool = False  # the limit on the whole test
    own_seconds: float = 0  # those of student code

    def draw(self) -> np.random.Generator:
        if self.rng is None:
            self.rng = np.random.default_rng(
                int.from_bytes(hashlib.sha256(self.seed.encode()).digest())
            )
        return self.rng

    def keeps_call(self, is_top_level: bool) -> bool:
        """Only a part of several tests can earn marks by always giving the same answer."""
        return is_top_level and bool(self.test.function) and len(self.calls) < _MAX_BARE_CALLS


class Trial:
    """One submission and its sandbox. Each test lies between `begin` and `end`."""

    def __init__(
        self,
        launcher: Launcher,
        submission: Submission,
        provided: Mapping[str, bytes],
        graded: list[str],
        key: str,
        extent: Extent = "notebook",
        figures: Sequence[tuple[str, int]] = (),
        imports: Sequence[str] = (),
    ) -> None:
        self.submission = submission
        self.handout: Submission | None = None  # by which a cell without metadata is found
        self.graded = graded
        self.notes: dict[str, None] = {}
        self.flags: dict[str, None] = {}
        self.memo: dict[object, Any] = {}  # for work that several tests share
        self.key = key  # what the tests' inputs are drawn from
        self.handles = Handles(self)
        self.substitutes: dict[str, Any] = {}  # the suite's own objects, in place of the student's
        # By test, what the solution's objects were asked to do. None if this is the solution.
        self.precedents: Mapping[str, set[str]] | None = None
        self.collecting = Run(COLLECTING, "")  # the last import of the suite for this submission
        # The same on this submission's inputs. It runs the solution, so it is the last resort.
        self.more_precedents: Callable[[], Mapping[str, set[str]]] | None = None
        self.solution_seconds: Mapping[str, float] = {}  # that each whole test takes on it
        self.is_patient = False  # this is the run that finds those out
        self.module = ""  # the name by which the suite imports a lone notebook
        self.passes_copies = False  # of a call's arguments, to see whether changing them matters
        self.closing = ExitStack()  # what `close` undoes
        self.launcher = launcher
        files = working_folder(submission, provided, launcher.data)
        others = {file: submission.code(file) for file in submission.others}
        program = Program(submission.main, others, list(figures), list(imports))
        self._launch = partial(Sandbox, launcher, submission.code(), files, graded, extent, program)
        self._sandbox: Sandbox | None = None
        self._rehearsed: set[bytes] | None = None
        self.run = Run(HiddenTest("", ""), "")

    @property
    def sandbox(self) -> Sandbox:
        """Started on first use, since a derivation needs none."""
        self.run.used_sandbox = True
        if self._sandbox is None:
            self._sandbox = self._launch(ChangePrecedents(self), self.module)
            self._sandbox.ask, self._sandbox.show = self.handles.ask, show
            self._sandbox.allow(self.seconds)
            self.notes |= dict.fromkeys(self._sandbox.notes)
        return self._sandbox

    @property
    def seconds(self) -> float:
        """The time that student code may take in the running test."""
        own = self.run.test.seconds
        return own * self.launcher.slack if own else self.launcher.limits.test_seconds

    @property
    def overall_seconds(self) -> float:
        """The time that the running test may take, with its own code and the boundary's work."""
        if self.is_patient:
            usual = watchdog.overall_seconds(self.seconds / self.launcher.slack)
            return self.seconds + _SOLUTION_PATIENCE * usual
        solution = self.solution_seconds.get(self.run.test.name, 0)
        return watchdog.overall_seconds(self.seconds) + _TIMES_THE_SOLUTION * solution

    @cached_property
    def markdown(self) -> list[str]:
        return [cell.source for cell in self.submission.all_cells() if cell.kind == "markdown"]

    def begin(self, test: HiddenTest, salt: str = "") -> Run:
        self.run = Run(test, f"{self.key} {test.name} {salt}")
        patches.begin()
        self.handles.begin_test()
        if self._sandbox:
            self._sandbox.allow(self.seconds)
        return self.run

    def end(self) -> None:
        """Undoes the test's set-up, and lets go of results too large to keep for feedback."""
        if self._sandbox:
            self.run.own_seconds = self._sandbox.spent_since_allowed
        if self._sandbox and self._sandbox.received > _MAX_KEPT:
            self.run.cases.clear()
            self.run.calls = [(packed, Outcome(problem="not kept")) for packed, _ in self.run.calls]
            if self.run.verdict:
                self.run.verdict.__traceback__ = None
        patches.clear()
        if self._sandbox:
            self._sandbox.end_test()

    @property
    def started(self) -> Sandbox | None:
        return self._sandbox

    def call(self, function: str, packed: list[bytes], target: int | None = None) -> list[Outcome]:
        """On copies of the arguments. `target` numbers a function with no top-level name."""
        if self._rehearsed is not None:
            self._rehearsed.update(packed)
            return []
        try:
            outcomes = patches.call_in_sandbox(
                self.handles, self.sandbox.call, function if target is None else target, packed
            )
        except WireError as error:
            raise self.cannot_cross(f"The test could not pass {error}.") from error
        self.run.calls += zip(packed, outcomes, strict=False)
        self.run.cannot_cross |= any(got.problem.startswith("returned") for got in outcomes)
        self.check_off_limits(function, outcomes)
        return outcomes

    def check_off_limits(self, function: str, outcomes: list[Outcome]) -> None:
        used = {name for got in outcomes for name in got.off_limits} & self.run.test.off_limits
        if used:
            raise self.fail(
                Verdict(
                    f"`{function}` uses `{min(used, key=len)}`, which is off limits here, "
                    "so this part earns nothing.",
                    forfeits_part=True,
                )
            )

    def has_precedent(self, operation: str, *, anywhere: bool = False) -> bool:
        """Whether the solution is known to meet this operation: in the same test, or `anywhere`."""
        self.run.operations.add(operation)
        scope = ANYWHERE if anywhere else self.run.test.name
        return self.precedents is None or operation in self.precedents.get(scope, ())

    def permits(self, operation: str, *, anywhere: bool = False) -> bool:
        """Like `has_precedent`, but it also tries the solution on this submission's inputs."""
        if self.has_precedent(operation, anywhere=anywhere):
            return True
        scope = ANYWHERE if anywhere else self.run.test.name
        return bool(self.more_precedents and operation in self.more_precedents().get(scope, ()))

    def stop_test(self) -> None:
        """Fails the running test, which has passed its overall limit."""
        if self._sandbox:
            self._sandbox.close()
        message = (
            f"This check was stopped after {self.overall_seconds:.0f} s, counting the time that "
            "the test spent on calls to and from your code."
        )
        if self.is_patient:  # then it is for the author
            message += f" If it does end, raise limits.test_seconds to {4 * self.seconds:g}."
        self.run.overran = True
        if not self.run.verdict:
            self.flags[f"{self.run.test.part} was stopped by the limit on a whole test"] = None
        self.fail(Verdict(message, "timeout", doubtful=True))

    def cannot_cross(self, message: str) -> Verdict:
        """It is the author's fault if it happens to the solution too."""
        self.run.cannot_cross = True
        return self.fail(Verdict(message, doubtful=True))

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

    def close(self) -> None:
        with self.closing:
            if self._sandbox:
                self._sandbox.close()


def working_folder(
    submission: Submission, provided: Mapping[str, bytes], data: Iterable[str]
) -> dict[str, bytes]:
    """Nothing of the student's replaces or shadows what was handed out whole."""
    work = submission.work.keys() - {""}
    packages = {folder for name in work for folder in _places(name)[:-1]}
    taken = {place for name in (*provided, *data) for place in _places(name)} - packages
    taken |= {name.removesuffix(".py") for name in taken}
    own = {
        name: content
        for name, content in submission.files.items()
        if name not in packages and taken.isdisjoint(_places(name))
    }
    return {**own, **provided} | {n: submission.files[n] for n in work if n in submission.files}


def _places(name: str) -> list[str]:
    """The folders that lead to a file, and the file."""
    steps = name.split("/")
    return ["/".join(steps[: end + 1]) for end in range(len(steps))]
