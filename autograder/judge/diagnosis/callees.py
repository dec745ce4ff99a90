"""Decides whether one part's failure may only be inherited from a function that it calls."""

from autograder.judge.trial import Run
from autograder.results import PartResult
from autograder.sandbox.host.sandbox import Outcome

_OWN_ERRORS = {"NameError", "ImportError", "SyntaxError"}  # no result of a callee leads to these


def can_cause(callee: PartResult, callee_runs: list[Run], runs: list[Run], caller: str) -> bool:
    """Whether the way in which a callee fails could explain some failure of its caller."""
    if any(run.verdict and run.verdict.status == "timeout" for run in runs):
        return callee.status == "timeout"
    if any(_used_off_limits(run) for run in runs):
        return any(_used_off_limits(run) for run in callee_runs)
    theirs = _failures(callee_runs)
    gives_wrong_results = any(got.returned for got in theirs)
    for got in _failures(runs):
        if got.stopped:
            possible = any(each.stopped for each in theirs)
        elif got.error and got.error.function != caller:
            possible = gives_wrong_results or any(not each.returned for each in theirs)
        elif got.error:
            is_own = _OWN_ERRORS.intersection(got.error.types)
            possible = callee.status == "not_attempted" if is_own else gives_wrong_results
        else:
            possible = gives_wrong_results
        if possible:
            return True
    return False


def _used_off_limits(run: Run) -> bool:
    return any(run.test.off_limits.intersection(got.off_limits) for _, got in run.calls)


def _failures(runs: list[Run]) -> list[Outcome]:
    """The calls that failed. Where a test judged them itself, any may have."""
    failed = [run for run in runs if run.verdict]
    wrong = [case.got for run in failed for _, case in run.cases if case.mismatch]
    return wrong or [got for run in failed if not _used_off_limits(run) for _, got in run.calls]
