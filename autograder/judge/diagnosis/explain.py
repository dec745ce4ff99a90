"""Explains failed parts, once every mark is fixed. It runs only on failure, within a budget."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import count

from autograder.judge.diagnosis.counterexample import present
from autograder.judge.diagnosis.recognition import ENOUGH, generic_mistake, matching_mistakes
from autograder.judge.diagnosis.shrinking import Shrinker
from autograder.judge.suite import OverBudget, Suite, cpu_budget
from autograder.judge.toolkit.expectation import verdict_on
from autograder.judge.trial import Run, Trial
from autograder.judge.values.cases import Case
from autograder.results import PartResult

_BUDGET_SECONDS = 1.0  # of the judge's own computing, for each step of a diagnosis
_REPLAYS = 3
_BROKEN = ("failed", "error", "timeout", "not_attempted")


def explain(
    suite: Suite, trial: Trial, marked: Mapping[str, tuple[PartResult, list[Run]]]
) -> list[str]:
    """Returns what went wrong in explaining, for the instructor. It costs nobody a mark."""
    flags = []
    broken = [name for name, (part, _) in marked.items() if part.status in _BROKEN]
    for name in broken:
        part, runs = marked[name]
        if part.status == "not_attempted" or not any(run.calls for run in runs):
            continue
        tested = runs[0].test.function
        function = trial.sandbox.loaded.functions.get(tested)
        part.calls_broken = [other for other in broken if function and other in function.calls]
        if (
            tested != name and tested in broken and part.status != "timeout"
        ):  # the function's own part explains it
            part.calls_broken.append(tested)
        elif not any(run.verdict and run.verdict.forfeits_part for run in runs):
            try:
                _Diagnosis(suite, trial, name, part, runs).write()
            except Exception as error:
                flags.append(f"the feedback on {name} is incomplete ({type(error).__name__})")
    return flags


class _Diagnosis:
    def __init__(
        self, suite: Suite, trial: Trial, name: str, part: PartResult, runs: list[Run]
    ) -> None:
        self._suite, self._trial, self._name, self._part = suite, trial, name, part
        self._failed = [run for run in runs if run.verdict]
        judged = [pair for run in runs for pair in run.cases]
        self._function = next((function for function, case in judged if case.mismatch), "")
        self._cases = [case for function, case in judged if function == self._function]
        self._stopped = any(case.got.stopped for case in self._cases)
        self._salts = count()

    def write(self) -> None:
        if not self._function or not self._trial.sandbox.loads:
            return
        if not self._stopped and not self._part.calls_broken:  # or it may only be inherited
            self._name_mistake()
        self._find_counterexample()

    def _replay(self) -> list[Case]:
        """The failed tests again, on new inputs."""
        salt, cases = f"replay {next(self._salts)}", []
        for failed in self._failed:
            run, _ = self._suite.run(failed.test, self._trial, salt)
            cases += [case for function, case in run.cases if function == self._function]
        return cases

    def _name_mistake(self) -> None:
        part, cases = self._part, list(self._cases)
        suspects = self._suite.hooks("mistake", self._name)
        fresh = cases
        for replays_left in range(_REPLAYS, -1, -1):
            remaining, suspects = suspects, []
            with suppress(OverBudget), cpu_budget(_BUDGET_SECONDS):
                suspects = matching_mistakes(remaining, fresh)
            generic = generic_mistake(cases)
            enough = len({case.packed for case in cases if case.mismatch}) >= ENOUGH
            if enough and len(suspects) == 1 and any(case.got.returned for case in cases):
                part.mistake, part.hint = suspects[0].name, suspects[0].hint
                return
            if enough and generic and not (suspects and replays_left):
                part.mistake, part.hint = generic
                return
            if not (suspects or generic) or not replays_left:
                return
            cases += (fresh := self._replay())
            if any(case.got.stopped for case in fresh):
                return

    def _find_counterexample(self) -> None:
        trial, part = self._trial, self._part
        failing = [case for case in self._cases if case.mismatch]

        def unlike_status(case: Case) -> tuple[bool, bool, int]:
            raised = bool(case.got.error)
            return not case.got.stopped, raised != (part.status == "error"), len(case.packed)

        start = min(failing, key=unlike_status)
        shrinker = Shrinker(trial, self._function, self._cases, start, self._is_fair())
        if start.rule.general and not self._stopped:
            with suppress(OverBudget), cpu_budget(_BUDGET_SECONDS):
                shrinker.run()
        smallest = shrinker.smallest
        if smallest is start and self._is_fixed(start):
            return  # showing it would give away a hidden test
        pictures = self._suite.hooks("picture", self._function)
        with suppress(OverBudget), cpu_budget(_BUDGET_SECONDS):
            part.counterexample = present(trial, self._function, smallest, pictures)
        if part.counterexample and not self._stopped:
            verdict = verdict_on(trial, self._function, smallest)
            part.message, part.location = verdict.message, verdict.location

    def _is_fixed(self, case: Case) -> bool:
        """Whether every submission meets this input. If that cannot be told, assume so."""
        with self._trial.rehearsal() as seen:
            ends = [self._suite.run(run.test, self._trial, "rehearsal") for run in self._failed]
        return case.packed in seen or any(raised for _, raised in ends)

    def _is_fair(self) -> Callable[[Case], bool]:
        """An input is fair if it lies in the author's domain and every listed answer passes it."""
        domains = self._suite.hooks("domain", self._function)
        alternatives = self._suite.hooks("alternative", self._name)

        def is_fair(case: Case) -> bool:
            args, kwargs = case.arguments()
            if not all(hook.function(*args, **kwargs) for hook in domains):
                return False
            for hook in alternatives:
                args, kwargs = case.arguments()
                value = hook.function(*args, **kwargs)
                if case.rule.compare(value, case.needed, case.arguments()):
                    return False
            return True

        return is_fair
