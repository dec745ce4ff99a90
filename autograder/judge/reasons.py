"""Verdicts that keep their evidence, so that they can be reworded or explained later."""

from typing import Any

from autograder.judge.values.cases import Case
from autograder.judge.verdict import Verdict
from autograder.results import Status
from autograder.sandbox.host.sandbox import Outcome

NOT_RIGHT = "is not right. "  # comes before the reason that a `satisfies` check gives


class FailedAssertion(Verdict):
    """The test's own code failed, so the message cannot yet say what was wrong."""


class NoResult(Verdict):
    """A call of `function` raised, stopped, or gave something that cannot be used."""

    def __init__(
        self, function: str, got: Outcome, message: str, status: Status = "failed", **details: Any
    ) -> None:
        super().__init__(message, status, **details)
        self.function, self.got = function, got


class WrongResult(Verdict):
    """A call of `function` returned, and did not pass. `problem` reads on from its name."""

    def __init__(self, function: str, case: Case, problem: str) -> None:
        super().__init__(f"`{function}` {problem.rstrip('.')}.")
        self.function, self.case = function, case
