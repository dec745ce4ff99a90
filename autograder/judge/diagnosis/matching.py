"""Names a failed part's mistake, by matching its calls against listed and generic mistakes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from autograder.judge.diagnosis import double_mistakes
from autograder.judge.diagnosis.generic_mistakes import (
    MIN_WRONG,
    Call,
    NamedMistake,
    generic_mistake,
    ignored_argument,
)
from autograder.judge.diagnosis.recognition import Recogniser, alike, failures_first, judge_listed
from autograder.judge.markers import HiddenTest
from autograder.judge.suites.suite import OverBudget, Suite, cpu_budget
from autograder.judge.toolkit.hooks import Hook
from autograder.judge.toolkit.listed import STAND_IN
from autograder.judge.trial import Trial
from autograder.judge.values.cases import Case, objects_of
from autograder.sandbox.protocol import wire

BUDGET_SECONDS = 1.0  # of the judge's own computing, for each step of a diagnosis
_REPLAYS = 3


class CallMatcher:
    """Names the mistake in a function that takes and returns values, from its calls.

    `call` runs the student's function, and `replay` gives its cases on newly drawn inputs.
    """

    def __init__(
        self,
        cases: Sequence[Case],
        listed: Sequence[Hook],
        parameters: Sequence[str],
        call: Call,
        replay: Callable[[], list[Case]],
    ) -> None:
        self._cases, self._listed, self._parameters = list(cases), listed, parameters
        self._call, self._replay = call, replay
        self._replays_left = _REPLAYS

    def mistake(self) -> NamedMistake | None:
        """Return the one or two mistakes for which there is enough evidence."""
        named = self._single()
        if named and named[0] != "returns_nothing":
            return named
        with suppress(OverBudget), cpu_budget(BUDGET_SECONDS):
            cases, parameters = self._cases, self._parameters
            if double := double_mistakes.on_the_same_inputs(self._listed, cases, parameters):
                return double
        return named or self._on_different_inputs()

    def _single(self) -> NamedMistake | None:
        cases, parameters = self._cases, self._parameters
        recogniser = Recogniser(self._call)
        listed = exact = list(self._listed)
        fresh = cases
        while fresh:
            remaining, exact, suspects = exact, [], []
            with suppress(OverBudget), cpu_budget(BUDGET_SECONDS):
                suspects = exact = recogniser.exact(remaining, fresh)
                if not exact:
                    suspects = listed = recogniser.approximate(listed, cases)
            enough = len({case.packed for case in cases if case.mismatch}) >= MIN_WRONG
            is_clear = len({hook.hint for hook in suspects}) == 1
            if enough and is_clear and any(case.got.returned for case in cases):
                return suspects[0].name, suspects[0].hint
            generic = generic_mistake(cases, parameters)
            if not (suspects or generic):
                with suppress(OverBudget), cpu_budget(BUDGET_SECONDS):
                    generic = ignored_argument(cases, parameters, self._call)
            if not (suspects or generic):
                return None
            fresh = [] if enough and not suspects else self._more_cases()
        return generic if enough else None

    def _on_different_inputs(self) -> NamedMistake | None:
        listed = self._listed
        while True:
            named, matches = None, {}
            with suppress(OverBudget), cpu_budget(BUDGET_SECONDS):
                matches = double_mistakes.partial_matches(listed, self._paired_cases)
                wrong = [case for case in self._cases if case.mismatch]
                named = double_mistakes.on_different_inputs(matches, wrong)
            lacks_evidence = any(len(cases) < MIN_WRONG for cases in matches.values())
            if not (lacks_evidence and self._more_cases()):
                return named
            listed = list(matches)

    def _paired_cases(self, hook: Hook) -> Iterator[tuple[Case, Case]]:
        for case in failures_first(self._cases):
            yield case, judge_listed(hook.function, case, case.packed)

    def _more_cases(self) -> list[Case]:
        """Add the cases of one more replay, and return them. There are none once replays end."""
        fresh = self._replay() if self._replays_left else []
        self._replays_left = max(self._replays_left - 1, 0)
        if any(case.got.stopped or objects_of(case.got.value) for case in fresh):
            self._replays_left = 0
            return []
        self._cases += fresh
        return fresh


class RecordedRun(NamedTuple):
    """The `expect` calls of one run of a test, each with its function's name."""

    test: HiddenTest
    salt: str
    cases: list[tuple[str, Case]]
    failed: bool

    @property
    def wrong(self) -> list[Case]:
        return [case for _, case in self.cases if case.mismatch]


class ReplayMatcher:
    """Names the mistake in a part whose first failed `expect` was a call of `function`.

    It runs whole tests again, since a call on an object means nothing without those before it.
    `rerun` runs a test on the student's work, with the inputs that a salt draws.
    """

    def __init__(
        self,
        suite: Suite,
        trial: Trial,
        seen: Sequence[RecordedRun],
        function: str,
        rerun: Callable[[HiddenTest, str], RecordedRun],
    ) -> None:
        self._suite, self._trial, self._function, self._rerun = suite, trial, function, rerun
        self._seen = sorted(seen, key=lambda each: not each.failed)
        self._failed = [each.test for each in seen if each.wrong]
        self._replays = 0
        self._stand_ins: dict[tuple[Hook, HiddenTest, str], RecordedRun] = {}

    def mistake(self, listed: Sequence[Hook], parameters: Sequence[str]) -> NamedMistake | None:
        """Return the one or two mistakes for which there is enough evidence."""
        return self._single(listed, parameters) or self._on_different_inputs(listed)

    def _single(self, listed: Sequence[Hook], parameters: Sequence[str]) -> NamedMistake | None:
        while True:
            listed = [hook for hook in listed if all(self._matches(hook, s) for s in self._seen)]
            cases = [case for s in self._seen for name, case in s.cases if name == self._function]
            generic = None
            if not (listed or any(objects_of(case.got.value) for case in cases)):
                generic = generic_mistake(cases, parameters)
            inputs = {(case.packed, wire.pack(case.needed)) for case in cases if case.mismatch}
            if len(inputs) >= MIN_WRONG and len({hook.hint for hook in listed}) < 2:
                return (listed[0].name, listed[0].hint) if listed else generic
            if not ((listed or generic) and self._replay()):
                return None

    def _on_different_inputs(self, listed: Sequence[Hook]) -> NamedMistake | None:
        while True:
            matches = double_mistakes.partial_matches(listed, self._paired_cases)
            lacks_evidence = any(len(cases) < MIN_WRONG for cases in matches.values())
            if not (lacks_evidence and self._replay()):
                wrong = [case for seen in self._seen for case in seen.wrong]
                return double_mistakes.on_different_inputs(matches, wrong)
            listed = list(matches)

    def _replay(self) -> bool:
        """Run the failed tests on new inputs. Return False once there are to be no more runs."""
        if self._replays >= MIN_WRONG:
            return False
        self._replays += 1
        fresh = [self._rerun(test, f"replay {self._replays}") for test in self._failed]
        if any(case.got.stopped for seen in fresh for case in seen.wrong):
            self._replays = MIN_WRONG
            return False
        self._seen += fresh
        return True

    def _stand_in(self, mistake: Hook, own: RecordedRun) -> RecordedRun:
        """Return how the same test goes with the mistake in place of the student's work."""
        key = mistake, own.test, own.salt
        if key not in self._stand_ins:
            self._trial.substitutes = {own.test.function: mistake.function}
            try:
                run, raised = self._suite.run(own.test, self._trial, own.salt)
            finally:
                self._trial.substitutes = {}
            self._stand_ins[key] = RecordedRun(own.test, own.salt, run.cases, bool(raised))
        return self._stand_ins[key]

    def _matches(self, mistake: Hook, own: RecordedRun) -> bool:
        theirs = self._stand_in(mistake, own)
        return (own.failed, len(own.cases)) == (theirs.failed, len(theirs.cases)) and all(
            alike(a, b) and (name == STAND_IN or not b.mismatch)
            for (_, a), (name, b) in zip(own.cases, theirs.cases, strict=True)
        )

    def _paired_cases(self, mistake: Hook) -> Iterator[tuple[Case, Case]]:
        for own in self._seen:
            theirs = self._stand_in(mistake, own)
            for (_, case), (name, listed) in zip(own.cases, theirs.cases, strict=False):
                if name == STAND_IN:
                    yield case, listed
