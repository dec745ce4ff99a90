"""The instructor's own solution, tried in the same sandbox to tell our faults from a student's."""

from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cached_property

from msgspec import Struct

from autograder.judge.handout import read_solution
from autograder.judge.requests import SolutionFault
from autograder.judge.suites.markers import COLLECTING, HiddenTest
from autograder.judge.suites.suite import Suite, describe
from autograder.judge.trial import ANYWHERE, Trial
from autograder.judge.verdict import CrossingError
from autograder.notebook.submission import Submission
from autograder.sandbox.host.launcher import SandboxError
from autograder.sandbox.protocol.messages import Extent, Gap


class Findings(Struct):
    """What is known of the solution so far. It lasts for as long as the worker."""

    passed: set[str] = set()
    precedents: dict[str, set[str]] = {}
    failing_statements: set[str] | None = None


class Model:
    def __init__(self, suite: Suite, start: Callable[[Submission, str, Extent], Trial]) -> None:
        self._suite, self._start = suite, start
        self.findings = Findings()

    @cached_property
    def _solution(self) -> Submission:
        return read_solution(self._suite.assignment)

    def rehearse(
        self, tests: Sequence[HiddenTest], key: str, salt: str
    ) -> dict[str, SolutionFault]:
        """Runs the tests on the inputs that `key` gives, and returns those that fail."""
        faults, known = {}, self.findings
        with closing(self._start(self._solution, key, "notebook")) as trial:
            for test in tests:
                run, raised = self._suite.run(test, trial, salt)
                if isinstance(raised, SandboxError):
                    raise raised
                for scope in (test.name, COLLECTING.name, ANYWHERE):
                    met = trial.met_in_collecting if scope == COLLECTING.name else run.operations
                    known.precedents.setdefault(scope, set()).update(met)
                known.precedents[ANYWHERE] |= trial.met_in_collecting
                if raised:
                    gaps = trial.started.loaded.gaps if trial.started else []
                    why = "; ".join(
                        [describe(run.verdict or raised), *(g.reason for g in gaps[:1])]
                    )
                    crossing = run.cannot_cross or isinstance(raised, CrossingError)
                    faults[test.name] = SolutionFault(test.name, why, crossing)
                else:
                    known.passed.add(test.name)
        return faults

    def faults(self, tests: Sequence[HiddenTest], key: str, salt: str) -> dict[str, SolutionFault]:
        """Those of the tests that the solution fails too, alone and after the tests before them."""
        failed = self.rehearse(tests, key, salt) if tests else {}
        again = self.rehearse(self._suite.tests, key, salt) if failed else {}
        return {name: fault for name, fault in failed.items() if name in again}

    def shares(self, gap: Gap) -> bool:
        """Whether this statement of the handout's fails for the solution too."""
        if gap.provided and self.findings.failing_statements is None:
            with closing(self._start(self._solution, "", "everything")) as trial:
                self.findings.failing_statements = {g.provided for g in trial.sandbox.loaded.gaps}
        return bool(gap.provided) and gap.provided in (self.findings.failing_statements or ())
