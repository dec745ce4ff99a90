"""What one part earns, from the runs of its tests."""

from collections.abc import Sequence

from autograder.judge.markers import HiddenTest
from autograder.judge.trial_state import Run
from autograder.judge.values.compare import identical
from autograder.judge.verdict import Verdict
from autograder.judge.written import Referral
from autograder.results import Check, PartResult


def worth(tests: Sequence[HiddenTest]) -> float:
    return round(sum(test.points for test in tests), 6)


def score(tests: Sequence[HiddenTest], runs: list[Run]) -> PartResult:
    """Return a part's result from the runs of its tests, worded by the most important verdict."""
    points = worth(tests)
    passed = {run.test for run in runs if not run.verdict}
    part = PartResult(score=points, max_score=points, status="passed")
    part.message = " ".join(run.remark for run in runs if run.remark)
    part.working = next((run.working for run in runs if run.working), None)
    if verdicts := [run.verdict for run in runs if run.verdict]:
        verdict = max(verdicts, key=_importance)
        if passed and not verdict.forfeits_part and _is_constant(runs):
            verdict = Verdict(
                f"`{tests[0].function}` gave the same answer to every input, which earns nothing.",
                forfeits_part=True,
            )
        if verdict.forfeits_part or verdict.status == "manual":
            passed = set()
        partly = [run.earned or 0 for run in runs if run.verdict and not verdict.forfeits_part]
        part.score = round(sum(test.points for test in passed) + sum(partly), 6)
        part.status = "failed" if passed and verdict.status == "not_attempted" else verdict.status
        part.message, part.mistake, part.hint = verdict.message, verdict.mistake, verdict.hint
        part.location, part.working = verdict.location, verdict.working or part.working
        part.pictures = verdict.pictures if isinstance(verdict, Referral) else []
    if part.working:
        part.answer = part.working.markdown
    elif part.status != "not_attempted":
        part.checks = [Check(test.label, test.points, test in passed) for test in tests]
    return part


def _importance(verdict: Verdict) -> tuple[bool, ...]:
    return verdict.forfeits_part, verdict.status == "timeout", verdict.status != "not_attempted"


def _is_constant(runs: list[Run]) -> bool:
    calls = [call for run in runs for call in run.calls]
    if len({packed for packed, _ in calls}) < 2 or not all(got.returned for _, got in calls):
        return False
    first, *others = (got.value for _, got in calls)
    return all(identical(first, value) for value in others)
