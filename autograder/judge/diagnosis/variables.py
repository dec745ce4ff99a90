"""Explains a failed part whose answer is a variable."""

from collections.abc import Sequence, Set
from typing import Any

from autograder.judge.difference import difference, mismatch, pattern
from autograder.judge.toolkit.hooks import Hook
from autograder.judge.trial import Trial
from autograder.judge.values import compare
from autograder.judge.values.cases import objects_of
from autograder.results import PartResult
from autograder.sandbox.protocol.wire import NO_VALUE


def explain_variable(trial: Trial, name: str, part: PartResult, mistakes: Sequence[Hook]) -> None:
    """Note that the variable is blank, or name the listed mistake that has its value."""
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
        if hook.takes_nothing and _is_same(value, hook.function()):
            part.mistake, part.hint = hook.name, hook.hint
            return


def wrong_variable(trial: Trial, solution: Trial, names: Set[str]) -> str:
    """Say how the first of these variables differs from the solution's, or return ""."""
    for name in sorted(names):
        for each in (trial, solution):
            each.sandbox.allow(each.seconds)
        got, needed = (each.handles.look_up("", name) for each in (trial, solution))
        if got is NO_VALUE or needed is NO_VALUE or objects_of(needed):
            continue
        if objects_of(got) or mismatch(got, needed):
            problem = difference(got, needed).replace("returned", "holds", 1)
            return f"`{name}` {problem}. {pattern(got, needed)}".rstrip()
    return ""


def _is_same(own: Any, listed: Any) -> bool:
    own, listed = (each.strip().casefold() if type(each) is str else each for each in (own, listed))
    return not compare.close(own, listed, 1e-6, 0, set())
