"""The `student` fixture: what a hidden test sees of a submission."""

import builtins
from typing import Any

import numpy as np

from autograder.judge.no_result import no_result
from autograder.judge.trial import Trial
from autograder.judge.values.cases import pack
from autograder.judge.verdict import Verdict


class StudentFunction:
    """Stands for a function in the sandbox."""

    def __init__(self, trial: Trial, name: str) -> None:
        self.trial, self.name = trial, name

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        (got,) = self.trial.call(self.name, [pack((args, kwargs))])
        if got.returned:
            return got.value
        verdict = no_result(self.trial, self.name, got)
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


class StudentCode:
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
        raise trial.fail(
            Verdict(f"`{name}` {problem}.") if problem else no_result(trial, name, got)
        )
