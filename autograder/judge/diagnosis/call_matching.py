"""Names the mistake in a function that takes and returns values, from its calls."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from autograder.judge.diagnosis import double_mistakes
from autograder.judge.diagnosis.generic_mistakes import (
    MIN_WRONG,
    Call,
    NamedMistake,
    generic_mistake,
    ignored_argument,
)
from autograder.judge.diagnosis.recognition import Recogniser, failures_first, judge_listed
from autograder.judge.suites.suite import OverBudget, cpu_budget
from autograder.judge.toolkit.hooks import Hook
from autograder.judge.values.cases import Case, objects_of

BUDGET_SECONDS = 1.0  # of the judge's own computing, for each step of a diagnosis
_REPLAYS = 3


class CallMatcher:
    """Matches one function's calls against the `listed` mistakes and the generic ones.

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
