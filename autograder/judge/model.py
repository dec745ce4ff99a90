"""The instructor's own solution, tried in the same sandbox to tell our faults from a student's."""

from collections.abc import Callable
from contextlib import closing
from functools import cached_property

from autograder.judge.handout import read_solution
from autograder.judge.markers import HiddenTest
from autograder.judge.suite import Suite, describe
from autograder.judge.trial import Trial
from autograder.judge.verdict import SuiteError
from autograder.notebook.submission import Submission
from autograder.sandbox.protocol.messages import Extent, Gap


class Model:
    def __init__(self, suite: Suite, start: Callable[[Submission, str, Extent], Trial]) -> None:
        self._suite, self._start = suite, start
        self._passed: set[str] = set()

    @cached_property
    def _solution(self) -> Submission:
        return read_solution(self._suite.assignment)

    def confirm(self, test: HiddenTest, key: str, salt: str, *, any_inputs: bool) -> None:
        """Raises unless the solution passes the test: on the student's inputs, or ever has."""
        if any_inputs and test.name in self._passed:
            return
        with closing(self._start(self._solution, key, "notebook")) as trial:
            if raised := self._suite.run(test, trial, salt)[1]:
                gaps = trial.started.loaded.gaps if trial.started else []
                why = "; ".join([describe(raised), *(gap.reason for gap in gaps[:1])])
                raise SuiteError(f"the solution does not pass it either ({why})")
        self._passed.add(test.name)

    def shares(self, gap: Gap) -> bool:
        """Whether this statement of the handout's fails for the solution too."""
        return bool(gap.provided) and gap.provided in self._failing

    @cached_property
    def _failing(self) -> set[str]:
        with closing(self._start(self._solution, "", "everything")) as trial:
            return {gap.provided for gap in trial.sandbox.loaded.gaps}
