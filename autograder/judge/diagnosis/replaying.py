"""Explains a failure that involves objects, by running whole tests again.

A call on an object means nothing without those before it, so it cannot be repeated on its own.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from autograder.judge.diagnosis.counterexample import present
from autograder.judge.diagnosis.generic import ENOUGH, Named, generic_mistake
from autograder.judge.diagnosis.recognition import alike
from autograder.judge.diagnosis.script import history
from autograder.judge.objects.recorder import Action
from autograder.judge.suites.markers import HiddenTest
from autograder.judge.suites.suite import OverBudget, Suite, cpu_budget
from autograder.judge.toolkit.hooks import Hook
from autograder.judge.toolkit.listed import STAND_IN
from autograder.judge.trial import Run, Trial
from autograder.judge.values.cases import Case, objects_of
from autograder.results import Counterexample
from autograder.sandbox.protocol import wire

_MAX_STEPS = 300
_BUDGET_SECONDS = 1.0
_SETTINGS = (type(None), bool, int, float, str)


class _Seen(NamedTuple):
    test: HiddenTest
    salt: str
    cases: list[tuple[str, Case]]
    failed: bool


class Replayer:
    """For a part whose first failed `expect` was a call of `function`."""

    def __init__(self, suite: Suite, trial: Trial, runs: Sequence[Run], function: str) -> None:
        self._suite, self._trial, self._function = suite, trial, function
        self._seen = [
            _Seen(
                r.test, r.seed.removeprefix(f"{trial.key} {r.test.name} "), r.cases, bool(r.verdict)
            )
            for r in sorted(runs, key=lambda run: not run.verdict)
        ]
        self._failed = [seen.test for seen in self._seen if self._wrong([seen])]

    def _run(self, test: HiddenTest, salt: str) -> _Seen:
        run, raised = self._suite.run(test, self._trial, salt)
        return _Seen(test, salt, run.cases, bool(raised))

    def _wrong(self, seen: Sequence[_Seen]) -> list[Case]:
        return [case for case in self._cases(seen) if case.mismatch]

    def _cases(self, seen: Sequence[_Seen]) -> list[Case]:
        return [case for each in seen for name, case in each.cases if name == self._function]

    def mistake(self, listed: Sequence[Hook], parameters: Sequence[str]) -> Named | None:
        seen, fresh = list(self._seen), self._seen
        for number in range(ENOUGH + 1):
            listed = [hook for hook in listed if all(self._matches(hook, s) for s in fresh)]
            cases, generic = self._cases(seen), None
            if not (listed or any(objects_of(case.got.value) for case in cases)):
                generic = generic_mistake(cases, parameters)
            inputs = {(case.packed, wire.pack(case.needed)) for case in self._wrong(seen)}
            if len(inputs) >= ENOUGH and len({hook.hint for hook in listed}) < 2:
                return (listed[0].name, listed[0].hint) if listed else generic
            if not (listed or generic) or number == ENOUGH:
                break
            seen += (fresh := [self._run(test, f"replay {number}") for test in self._failed])
            if any(case.got.stopped for case in self._cases(fresh)):
                break
        return None

    def _matches(self, mistake: Hook, own: _Seen) -> bool:
        """Whether the test goes just the same with the mistake in place of the student's work."""
        self._trial.stand_ins = {own.test.function: mistake.function}
        try:
            theirs = self._run(own.test, own.salt)
        finally:
            self._trial.stand_ins = {}
        return (own.failed, len(own.cases)) == (theirs.failed, len(theirs.cases)) and all(
            alike(a, b) and (name == STAND_IN or not b.mismatch)
            for (_, a), (name, b) in zip(own.cases, theirs.cases, strict=True)
        )

    def counterexample(self) -> tuple[Counterexample, Case] | None:
        for test in self._failed:
            run, steps = self._record(test, "recording")
            last = next((step for step in steps if step.case and step.case.mismatch), None)
            if last and last.case and self._wrong([run]) and not last.case.got.stopped:
                _, others = self._record(test, "rehearsal")
                with suppress(OverBudget), cpu_budget(_BUDGET_SECONDS):
                    if example := self._present(steps[: steps.index(last) + 1], others):
                        return example, last.case
        return None

    def _present(self, steps: list[Action], others: list[Action]) -> Counterexample | None:
        """The last of the steps failed. `others` are those of the same test on other inputs."""
        *earlier, last = steps
        assert last.case
        if sum(bool(step.case) for step in others) < sum(bool(step.case) for step in steps):
            return None  # it cannot be told whether every submission meets these
        # Objects that seem unrelated may share their state, as through a class attribute.
        for before in dict.fromkeys([tuple(history(steps, last)), tuple(earlier)]):
            if any(_is_fixed(step, steps, others) for step in (last, *before)):
                break
            if example := present(self._trial, last.target, last.case, [], before):
                return example
        return None

    def _record(self, test: HiddenTest, salt: str) -> tuple[_Seen, list[Action]]:
        with self._trial.handles.recording() as recorder:
            run = self._run(test, salt)
        return run, recorder.steps[:_MAX_STEPS]


def _is_fixed(step: Action, steps: Sequence[Action], others: Sequence[Action]) -> bool:
    """Whether it would give away a hidden test. A setting, as in `Ridge(0.5)`, gives none away."""
    args, kwargs = wire.unpack(step.packed)
    values = [value for value in (*args, *kwargs.values()) if not objects_of(value)]
    if not step.case and all(type(value) in _SETTINGS for value in values):
        return False
    twins = [other for other in others if other.packed == step.packed]
    return any(_inputs(others, twin) == _inputs(steps, step) for twin in twins)


def _inputs(steps: Sequence[Action], last: Action) -> list[bytes]:
    return [step.packed for step in (*history(steps, last), last)]
