"""Names the mistake in a failure that involves objects, by running whole tests again.

A call on an object means nothing without those before it, so it cannot be repeated on its own.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from autograder.judge.diagnosis import double_mistakes
from autograder.judge.diagnosis.generic_mistakes import MIN_WRONG, NamedMistake, generic_mistake
from autograder.judge.diagnosis.recognition import alike
from autograder.judge.suites.markers import HiddenTest
from autograder.judge.suites.suite import Suite
from autograder.judge.toolkit.hooks import Hook
from autograder.judge.toolkit.listed import STAND_IN
from autograder.judge.trial import Trial
from autograder.judge.values.cases import Case, objects_of
from autograder.sandbox.protocol import wire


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
    """For a part whose first failed `expect` was a call of `function`.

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
            self._trial.stand_ins = {own.test.function: mistake.function}
            try:
                run, raised = self._suite.run(own.test, self._trial, own.salt)
            finally:
                self._trial.stand_ins = {}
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
