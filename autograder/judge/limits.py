"""Finds which limits keep the solution from passing a test, and what would be enough."""

from collections.abc import Callable, Mapping
from contextlib import closing
from math import ceil

from msgspec.structs import replace

from autograder.course import Limits
from autograder.judge.model import Findings
from autograder.judge.requests import SolutionFault
from autograder.judge.suites.markers import HiddenTest
from autograder.judge.suites.suite import Suite
from autograder.sandbox.host.launcher import Launcher

SLACK = 16  # how many times its limits the solution gets, to show what it needs
_HEADROOM = 2  # for a slower machine, and for right answers that are less thrifty


def with_advice(
    suite: Suite, faults: list[SolutionFault], study: Callable[[Launcher], Findings]
) -> list[SolutionFault]:
    """Tries the solution again with more room, and adds to each fault the limits to raise."""
    if all(fault.cannot_cross for fault in faults):
        return faults
    with closing(Launcher(slack=SLACK)) as launcher:
        roomy = study(launcher)
    tests, limits = {test.name: test for test in suite.tests}, suite.assignment.limits
    advised = []
    for fault in faults:
        steps = _to_raise(roomy.usage[fault.test], tests[fault.test], limits)
        if steps and fault.test in roomy.passed:
            fault = replace(
                fault, reason=f"{fault.reason.rstrip('.')}. Raise {' and '.join(steps)}"
            )
        elif steps:
            remark = f"It fails with {SLACK} times the limits too"
            fault = replace(fault, reason=f"{fault.reason.rstrip('.')}. {remark}")
        advised.append(fault)
    return advised


def setting(key: str, needed: float) -> str:
    """Reads on from "Raise …"."""
    return f"limits.{key} to {ceil(_HEADROOM * needed)} in course.yml"


def _to_raise(usage: Mapping[str, float], test: HiddenTest, limits: Limits) -> list[str]:
    steps = []
    for key, needed in usage.items():
        own = test.seconds if key == "test_seconds" else None
        if needed <= 0.8 * (own or getattr(limits, key)):  # the two runs may differ a little
            continue
        if own:
            steps.append(f"`seconds` to {ceil(_HEADROOM * needed)} in the test's `part` mark")
        else:
            steps.append(setting(key, needed))
    return steps
