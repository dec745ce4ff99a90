"""Explains a part that is a variable. Nothing here knows the right answer."""

from collections.abc import Sequence
from typing import Any

from autograder.judge.toolkit.hooks import Hook
from autograder.judge.trial import Trial
from autograder.judge.values import compare
from autograder.judge.values.cases import objects_of
from autograder.results import PartResult


def explain_variable(trial: Trial, name: str, part: PartResult, mistakes: Sequence[Hook]) -> None:
    trial.sandbox.allow(trial.seconds)
    value = trial.handles.look_up("", name)
    if objects_of(value):
        return
    if value is None or value is ... or (type(value) is str and not value.strip()):
        if not part.score:
            part.status, part.checks = "not_attempted", []
            part.message = f"`{name}` is not given a value yet."
        return
    for hook in mistakes:
        if hook.takes_nothing and not compare.close(
            _tidy(value), _tidy(hook.function()), 1e-6, 0, set()
        ):
            part.mistake, part.hint = hook.name, hook.hint
            return


def _tidy(value: Any) -> Any:
    return value.strip().casefold() if type(value) is str else value
