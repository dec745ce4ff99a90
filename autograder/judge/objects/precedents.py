"""What it costs a submission to change a test's object in a way that the solution does not."""

from autograder.judge.trial_state import TrialState
from autograder.judge.verdict import Verdict
from autograder.sandbox.host.changes import Change


class ChangePrecedents:
    """Allows what the solution does in any test, since it may return early in a simple one."""

    def __init__(self, trial: TrialState) -> None:
        self._trial = trial

    def is_usual(self, key: str) -> bool:
        return self._trial.has_precedent(key, anywhere=True)

    def accepts(self, change: Change, or_else: str = "") -> bool:
        trial, keys = self._trial, [change.key, or_else] if or_else else [change.key]
        if any(map(self.is_usual, keys)) or any(trial.permits(k, anywhere=True) for k in keys):
            return True
        part = trial.run.test.part
        trial.flags[f"{part} changes the test's {change.owner} as the solution does not"] = None
        if change.is_slight:
            return True
        message = "Your code changed one of the test's own objects in a way that it should not."
        trial.fail(Verdict(message))
        return False
