"""Explains failed parts, once every mark is fixed. It runs only on failure, within a budget."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import count

from autograder.judge.diagnosis.counterexample import present
from autograder.judge.diagnosis.generic import ENOUGH, generic_mistake
from autograder.judge.diagnosis.ignoring import ignored_argument
from autograder.judge.diagnosis.recognition import Recogniser
from autograder.judge.diagnosis.replaying import Replayer
from autograder.judge.diagnosis.script import Script, UnwritableError
from autograder.judge.diagnosis.shrinking import Shrinker, plainness
from autograder.judge.diagnosis.variables import explain_variable
from autograder.judge.suites.markers import HiddenTest
from autograder.judge.suites.suite import OverBudget, Suite, cpu_budget
from autograder.judge.toolkit.expectation import verdict_on
from autograder.judge.toolkit.listed import without_precedents
from autograder.judge.trial import Run, Trial
from autograder.judge.values.cases import Case, objects_of
from autograder.judge.verdict import Verdict
from autograder.results import Counterexample, PartResult
from autograder.sandbox.host.sandbox import Outcome
from autograder.sandbox.protocol import wire

_BUDGET_SECONDS = 1.0  # of the judge's own computing, for each step of a diagnosis
_NUDGED_SECONDS = 0.5  # of the student's, for the inputs near one case
_REPLAYS = 3
_BROKEN = ("failed", "error", "timeout", "not_attempted")
_OWN_ERRORS = {"NameError", "ImportError", "SyntaxError"}  # no result of a callee leads to these


def explain(
    suite: Suite, trial: Trial, marked: Mapping[str, tuple[PartResult, list[Run]]]
) -> list[str]:
    """Returns what went wrong in explaining, for the instructor. It costs nobody a mark."""
    flags = []
    remarks = dict(trial.notes), dict(trial.flags)  # tests that are run again add none
    trial.begin(HiddenTest("", ""))  # so that nothing more is written into a marked run
    broken = [name for name, (part, _) in marked.items() if part.status in _BROKEN]
    for name in broken:
        part, runs = marked[name]
        if part.status == "not_attempted" or not any(run.used_sandbox for run in runs):
            continue
        tested = runs[0].test.function
        function = trial.sandbox.loaded.functions.get(tested)
        part.calls_broken = [
            other
            for other in broken
            if function and other in function.calls and _can_cause(*marked[other], runs, tested)
        ]
        has_calls = any(run.calls for run in runs)
        if has_calls and tested != name and tested in broken and part.status != "timeout":
            part.calls_broken.append(tested)  # the function's own part explains it
        elif not any(run.verdict and run.verdict.forfeits_part for run in runs):
            try:
                if has_calls:
                    _Diagnosis(suite, trial, name, part, runs).write()
                elif function and not function.number and part.status == "failed":
                    explain_variable(trial, tested, part, suite.hooks("mistake", name))
            except Verdict:  # one of the student's objects gave out
                pass
            except Exception as error:
                flags.append(f"the feedback on {name} is incomplete ({type(error).__name__})")
    trial.notes, trial.flags = remarks
    return flags


def _can_cause(callee: PartResult, callee_runs: list[Run], runs: list[Run], caller: str) -> bool:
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


class _Diagnosis:
    def __init__(
        self, suite: Suite, trial: Trial, name: str, part: PartResult, runs: list[Run]
    ) -> None:
        self._suite, self._trial, self._name, self._part = suite, trial, name, part
        self._runs = runs
        self._failed = [run for run in runs if run.verdict]
        judged = [pair for run in runs for pair in run.cases]
        self._function = next((function for function, case in judged if case.mismatch), "")
        self._cases = [case for function, case in judged if function == self._function]
        self._stopped = any(case.got.stopped for case in self._cases)
        self._salts = count()

    def write(self) -> None:
        if not self._function or not self._trial.sandbox.loads:
            return
        part, function = self._part, self._trial.sandbox.loaded.functions.get(self._function)
        parameters = function.parameters if function else []
        failing = [case for case in self._cases if case.mismatch]
        gave_objects = any(objects_of(case.got.value) for case in failing)
        took_objects = any(wire.objects_in(case.packed) for case in self._cases)
        replayer = Replayer(self._suite, self._trial, self._runs, self._function)
        if not self._stopped and not part.calls_broken:  # or it may only be inherited
            if function and not (took_objects or gave_objects):
                self._name_mistake(parameters)
            elif named := replayer.mistake(self._suite.hooks("mistake", self._name), parameters):
                part.mistake, part.hint = named
        if function and (repeatable := list(filter(self._is_repeatable, failing))):
            self._find_counterexample(repeatable, may_shrink=not gave_objects)
        elif not self._stopped and (found := replayer.counterexample()):
            self._show(*found)

    def _is_repeatable(self, case: Case) -> bool:
        """Whether the call can be written with no history."""
        if wire.objects_in(case.packed):
            self._trial.sandbox.allow(_NUDGED_SECONDS)
            try:
                Script(self._trial).call(self._function, case.packed)
            except UnwritableError:
                return False
        return True

    def _replay(self) -> list[Case]:
        """The failed tests again, on new inputs."""
        salt, cases = f"replay {next(self._salts)}", []
        for failed in self._failed:
            run, _ = self._suite.run(failed.test, self._trial, salt)
            cases += [case for function, case in run.cases if function == self._function]
        return cases

    def _call(self, packed: list[bytes]) -> list[Outcome]:
        self._trial.sandbox.allow(_NUDGED_SECONDS)
        return self._trial.sandbox.call(self._function, packed)

    def _name_mistake(self, parameters: list[str]) -> None:
        part, cases = self._part, list(self._cases)
        recogniser = Recogniser(self._call)
        listed = exact = self._suite.hooks("mistake", self._name)
        fresh = cases
        for replays_left in range(_REPLAYS, -1, -1):
            remaining, exact, suspects = exact, [], []
            with suppress(OverBudget), cpu_budget(_BUDGET_SECONDS):
                suspects = exact = recogniser.exact(remaining, fresh)
                if not exact:
                    suspects = listed = recogniser.respelled(listed, cases)
            enough = len({case.packed for case in cases if case.mismatch}) >= ENOUGH
            is_clear = len({hook.hint for hook in suspects}) == 1
            if enough and is_clear and any(case.got.returned for case in cases):
                part.mistake, part.hint = suspects[0].name, suspects[0].hint
                return
            generic = generic_mistake(cases, parameters)
            if not (suspects or generic):
                with suppress(OverBudget), cpu_budget(_BUDGET_SECONDS):
                    generic = ignored_argument(cases, parameters, self._call)
            if enough and generic and not (suspects and replays_left):
                part.mistake, part.hint = generic
                return
            if not (suspects or generic) or not replays_left:
                return
            cases += (fresh := self._replay())
            if any(case.got.stopped or objects_of(case.got.value) for case in fresh):
                return

    def _find_counterexample(self, failing: list[Case], *, may_shrink: bool) -> None:
        trial, part = self._trial, self._part

        def unlike_status(case: Case) -> tuple[bool, bool, bool, int]:
            unlike = bool(case.got.error) != (part.status == "error")
            return not case.got.stopped, unlike, plainness(case) < 1, len(case.packed)

        start = min(failing, key=unlike_status)
        shrinker = Shrinker(trial, self._function, self._cases, start, self._is_fair())
        if may_shrink and start.rule.general and not self._stopped:
            with suppress(OverBudget), cpu_budget(_BUDGET_SECONDS):
                shrinker.run()
        smallest = shrinker.smallest
        if smallest is start and self._is_fixed(start):
            return  # showing it would give away a hidden test
        pictures = self._suite.hooks("picture", self._function)
        alone = any(got is smallest.got for run in self._failed for _, got in run.calls[:1])
        with suppress(OverBudget), cpu_budget(_BUDGET_SECONDS):
            if example := present(trial, self._function, smallest, pictures, ran_alone=alone):
                self._show(example, smallest)

    def _show(self, example: Counterexample, case: Case) -> None:
        self._part.counterexample = example
        if not self._stopped:
            verdict = verdict_on(self._trial, self._function, case)
            self._part.message, self._part.location = verdict.message, verdict.location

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
                with without_precedents(self._trial):
                    value = hook.function(*args, **kwargs)
                if case.rule.compare(value, case.needed, case.arguments()):
                    return False
            return True

        return is_fair
