"""One submission under test: its sandbox, and what has happened in the test that is running."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from autograder.judge.markers import HiddenTest
from autograder.judge.values.cases import Case
from autograder.judge.verdict import Verdict
from autograder.notebook.submission import Submission
from autograder.results import Working
from autograder.sandbox.host.launcher import Launcher
from autograder.sandbox.host.sandbox import Outcome, Sandbox
from autograder.sandbox.protocol.messages import Extent

_MAX_KEPT = 10 << 20


@dataclass
class Run:
    """What happened in one run of one test."""

    test: HiddenTest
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
        extent: Extent = "notebook",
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
        self._launch = partial(Sandbox, launcher, submission.code(), files, graded, extent)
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
        own = self.run.test.seconds if hasattr(self, "run") else None
        return own or self._limits.test_seconds

    @cached_property
    def markdown(self) -> list[str]:
        return [cell.source for cell in self.submission.cells if cell.kind == "markdown"]

    def begin(self, test: HiddenTest, salt: str = "") -> Run:
        seed = hashlib.sha256(f"{self.key} {test.name} {salt}".encode()).digest()
        self.run = Run(test, np.random.default_rng(int.from_bytes(seed)))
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
    def started(self) -> Sandbox | None:
        return self._sandbox

    def call(self, function: str, packed: list[bytes]) -> list[Outcome]:
        """Raises a verdict where there is nothing more to learn from the outcomes."""
        if self._rehearsed is not None:
            self._rehearsed.update(packed)
            return []
        outcomes = self.sandbox.call(function, packed)
        self.run.calls += zip(packed, outcomes, strict=False)
        used = {name for got in outcomes for name in got.off_limits} & self.run.test.off_limits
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

    def close(self) -> None:
        if self._sandbox:
            self._sandbox.close()
