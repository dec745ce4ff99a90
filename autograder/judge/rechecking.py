"""Flags a test that was passed by changing its data, as in `assert f(values) == sorted(values)`."""

from collections.abc import Iterable

from autograder.judge.markers import HiddenTest
from autograder.judge.suites.suite import Suite
from autograder.judge.trial import Trial
from autograder.judge.trial_state import Run
from autograder.sandbox.host.changes import EDITS_ARGUMENT


def flag_edited_arguments(suite: Suite, trial: Trial, runs: Iterable[Run], salt: str) -> None:
    """Runs again, on copies, each passed test whose arguments the solution leaves as they are.

    It is called once every mark is fixed, since a second run could disturb a later test.
    """

    def passes(test: HiddenTest, *, on_copies: bool) -> bool:
        trial.passes_copies, remarks = on_copies, (dict(trial.notes), dict(trial.flags))
        _, raised = suite.run(test, trial, salt)
        trial.passes_copies, (trial.notes, trial.flags) = False, remarks
        return raised is None

    for run in runs:
        test, usual = run.test, (trial.precedents or {}).get(run.test.name, ())
        flag = f"{test.part} passes only by changing the test's own data"
        is_suspect = not run.verdict and EDITS_ARGUMENT in run.operations.difference(usual)
        if not is_suspect or flag in trial.flags or passes(test, on_copies=True):
            continue
        if passes(test, on_copies=False):  # or it is a test that can pass only once
            trial.flags[flag] = None
