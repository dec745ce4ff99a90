"""Searches for a smaller input on which a student's function fails in the same way."""

from collections.abc import Callable, Sequence

import numpy as np

from autograder.judge.diagnosis.counterexample import largest_error
from autograder.judge.diagnosis.simpler import Simplifier
from autograder.judge.suites.suite import Suite
from autograder.judge.toolkit.listed import without_precedents
from autograder.judge.trial import Trial
from autograder.judge.values.cases import Case, objects_of, pack
from autograder.judge.values.compare import amounts
from autograder.sandbox.protocol import wire

MAX_TRIES = 150
_SANDBOX_SECONDS = 0.5
_OBVIOUS = 0.01  # a relative error that anyone can see


class Shrinker:
    def __init__(
        self,
        trial: Trial,
        function: str,
        cases: Sequence[Case],
        start: Case,
        is_fair: Callable[[Case], bool],
    ) -> None:
        self.smallest = start
        self._least_obvious = 1.0 if obviousness(start) == 1 else obviousness(start) / 10
        self._trial, self._function, self._cases, self._is_fair = trial, function, cases, is_fair

    def run(self) -> None:
        """`smallest` is valid at every moment, so the search may be interrupted."""
        rule, sandbox = self.smallest.rule, self._trial.sandbox
        simplifier = Simplifier(
            self.smallest.arguments()[0], [c.arguments()[0] for c in self._cases]
        )
        tried = {self.smallest.packed}
        sandbox.allow(_SANDBOX_SECONDS)
        while True:
            args, kwargs = self.smallest.arguments()
            for simpler in simplifier.simpler(args):
                arguments = (simpler, kwargs)
                if (packed := pack(arguments)) in tried:
                    continue
                tried.add(packed)
                if len(tried) > MAX_TRIES:
                    return
                try:
                    with np.errstate(all="ignore"):
                        needed = rule.expected(wire.unpack(packed))
                except Exception:  # outside the specification
                    continue
                (got,) = sandbox.call(self._function, [packed])
                if got.stopped or objects_of(got.value):
                    return
                if self._accepts(rule.judge(packed, arguments, needed, got)):
                    break
            else:
                return

    def _accepts(self, case: Case) -> bool:
        if _failure(case) != _failure(self.smallest) or obviousness(case) < self._least_obvious:
            return False
        try:
            with np.errstate(all="ignore"):
                if not self._is_fair(case):
                    return False
        except Exception:  # a right answer cannot cope with it
            return False
        self.smallest = case
        return True


def fairness(suite: Suite, trial: Trial, part: str, function: str) -> Callable[[Case], bool]:
    """Return a test that an input is in the author's domain and every alternative passes it."""
    domains, alternatives = suite.hooks("domain", function), suite.hooks("alternative", part)

    def is_fair(case: Case) -> bool:
        args, kwargs = case.arguments()
        if not all(hook.function(*args, **kwargs) for hook in domains):
            return False
        for hook in alternatives:
            args, kwargs = case.arguments()
            with without_precedents(trial):
                value = hook.function(*args, **kwargs)
            if case.rule.compare(value, case.needed, case.arguments()):
                return False
        return True

    return is_fair


def obviousness(case: Case) -> float:
    """1 for a failure that shows at a glance, and less the more digits are right."""
    needed = amounts(case.needed)
    size = 0.0 if needed is None else float(np.abs(needed).max(initial=0))
    return min(1.0, largest_error(case) / size / _OBVIOUS) if 0 < size < np.inf else 1.0


def _failure(case: Case) -> tuple[str, ...]:
    """Its kind. A check that raises on an input outside its domain gives another kind."""
    if not case.mismatch:
        return ()
    return (case.mismatch.stage, *(case.got.error.types[:1] if case.got.error else ()))
