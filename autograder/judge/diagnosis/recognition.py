"""Recognises a listed mistake from what a student's function does, however it is spelled."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from autograder.judge.toolkit.hooks import Hook
from autograder.judge.toolkit.listed import outcome_of
from autograder.judge.values import compare
from autograder.judge.values.cases import Case, objects_of, pack
from autograder.judge.values.printed import prints_answer
from autograder.sandbox.host.sandbox import Outcome
from autograder.sandbox.protocol import wire
from autograder.sandbox.protocol.proxies import is_library, remote_ref

_RTOL = 1e-6
_ROUGH_RTOL = 1e-3  # where roundoff is seen to move the result
_SMALL_CONSTANTS = [10.0**-power for power in range(2, 17)]
_BLEW_UP = "blew up"  # an arithmetic error, or a result that is not finite
_BLOW_UPS = {"LinAlgError", "ArithmeticError"}
_FAILED_LOOK_UPS = {"LookupError", "NetworkXException"}
Function = Callable[..., Any]
_NUDGES = 8


class Recogniser:
    """Finds the listed mistakes that behave as the student's function, which `call` runs."""

    def __init__(self, call: Callable[[list[bytes]], list[Outcome]]) -> None:
        self._call = call
        self._nearby: dict[int, tuple[list[bytes], list[Case]]] = {}

    def exact(self, mistakes: Sequence[Hook], cases: Sequence[Case]) -> list[Hook]:
        """Return the mistakes that do what the student's function did on every input."""
        cases = failures_first(cases)
        return [
            hook
            for hook in mistakes
            if all(alike(case, judge_listed(hook.function, case, case.packed)) for case in cases)
        ]

    def approximate(self, mistakes: Sequence[Hook], cases: Sequence[Case]) -> list[Hook]:
        """Return the mistakes that match but for chance and their own constants, closest first."""
        cases, differences = failures_first(cases), {}
        for hook in mistakes:
            for variant in _variants(hook.function, cases[0]):
                if (count := self._count_differences(variant, cases)) is not None:
                    differences[hook] = count
                    break
        return sorted(differences, key=differences.__getitem__)

    def _count_differences(self, mistake: Function, cases: Sequence[Case]) -> int | None:
        """Count the inputs on which the two differ harmlessly.

        Return None if they really differ.
        """
        chances, reasons = 0, []
        for case in cases:
            theirs = judge_listed(mistake, case, case.packed)
            if alike(case, theirs):
                continue
            if _same_reason(case, theirs):
                reasons.append(case.mismatch)
            elif self._differ_by_chance(mistake, case, theirs):
                chances += 1
            else:
                return None
        # A check that gives one reason for every failure tells no mistakes apart.
        repeated = len(reasons) - len(set(reasons))
        return None if 2 * repeated >= len(cases) else chances + len(reasons)

    def _differ_by_chance(self, mistake: Function, case: Case, theirs: Case) -> bool:
        if id(case) not in self._nearby:
            inputs = _nudged(case)
            outcomes = self._call(inputs) if inputs else []
            nearby = [_judged(case, *pair) for pair in zip(inputs, outcomes, strict=False)]
            self._nearby[id(case)] = inputs, [case, *nearby]
        inputs, own = self._nearby[id(case)]
        if not inputs:
            return False
        listed = [theirs, *(judge_listed(mistake, case, packed) for packed in inputs)]
        if any(alike(case, each) for each in listed):
            return True
        if not case.mismatch and any(alike(each, theirs) for each in own):
            return True
        erratic = [_is_erratic(own), _is_erratic(listed)]
        return all(erratic) or (any(erratic) and _same_value(case, theirs, _ROUGH_RTOL))


def failures_first(cases: Sequence[Case]) -> list[Case]:
    return sorted(cases, key=lambda case: (not case.mismatch, len(case.packed)))


def _variants(mistake: Function, case: Case) -> Iterator[Function]:
    """Yield the mistake with each keyword-only switch on and off, and small constants varied."""
    choices: dict[str, Sequence[Any]] = {}
    for name, default in (getattr(mistake, "__kwdefaults__", None) or {}).items():
        if name in case.arguments()[1]:
            continue
        if isinstance(default, bool):
            choices[name] = [default, not default]
        elif isinstance(default, float) and 0 < default <= _SMALL_CONSTANTS[0]:
            choices[name] = list(dict.fromkeys([default, *_SMALL_CONSTANTS]))
    for values in product(*choices.values()):
        yield partial(mistake, **dict(zip(choices, values, strict=True)))


def judge_listed(mistake: Function, case: Case, packed: bytes) -> Case:
    return _judged(case, packed, outcome_of(mistake, packed))


def _judged(case: Case, packed: bytes, got: Outcome) -> Case:
    return case.rule.judge(packed, wire.unpack(packed), case.needed, got)


def alike(own: Case, theirs: Case) -> bool:
    """Whether two calls on one input are both right, or wrong in the same way."""
    if not (own.mismatch and theirs.mismatch):
        return own.mismatch == theirs.mismatch  # right answers may differ
    if objects_of(own.got.value) or objects_of(theirs.got.value):
        return _same_objects(own, theirs)
    if _failure_kind(own) or _failure_kind(theirs):
        return _failure_kind(own) == _failure_kind(theirs)
    if own.changed() != theirs.changed() or (prints_answer(theirs) and not prints_answer(own)):
        return False
    return _same_value(own, theirs, _RTOL)


def _same_objects(own: Case, theirs: Case) -> bool:
    """Compare two wrong objects by all that is known: their type, and what a check said."""
    made, listed = type(own.got.value), type(theirs.got.value)
    is_the_answer_itself = remote_ref(own.got.value) and not is_library(listed.__module__)
    if made.__name__ != listed.__name__ and not is_the_answer_itself:
        return False
    if not own.rule.needed and own.mismatch and own.mismatch.stage == "values":
        return own.mismatch == theirs.mismatch
    return made.__name__ == listed.__name__ and bool(remote_ref(own.got.value))


def _same_value(own: Case, theirs: Case, rtol: float) -> bool:
    if not (own.got.returned and theirs.got.returned):
        return False
    a, b = compare.numbers(own.got.value), compare.numbers(theirs.got.value)
    needed = compare.numbers(own.needed)
    if a is None or b is None:
        return not compare.close(own.got.value, theirs.got.value, rtol, 0, set())
    roundoff = 0.0 if needed is None else 1e-12 * float(np.abs(needed).max(initial=0))
    if needed is None or needed.ndim < 2:
        a, b = a.squeeze(), b.squeeze()
    return a.shape == b.shape and compare.within(a, b, rtol, roundoff)


def _same_reason(own: Case, theirs: Case) -> bool:
    """Whether a check gave both the same reason, the only clue where many answers are right."""
    is_checked = not own.rule.needed and own.got.returned and own.got.value is not None
    return is_checked and own.mismatch == theirs.mismatch


def _failure_kind(case: Case) -> str:
    """Classify a call with no finite result, or return "". One fault may raise or give nan."""
    if error := case.got.error:
        if _BLOW_UPS.intersection(error.types) or error.message.startswith(
            ("math domain error", "expected a positive input")
        ):
            return _BLEW_UP
        return "look-up" if _FAILED_LOOK_UPS.intersection(error.types) else error.types[0]
    if not case.got.returned:
        return "no result"
    array = compare.numbers(case.got.value)
    return "" if array is None or np.isfinite(array).all() else _BLEW_UP


def _is_erratic(nearby: Sequence[Case]) -> bool:
    """Whether roundoff blows the result up, or moves it."""
    wrong = [case for case in nearby if case.mismatch]
    if any(_failure_kind(case) == _BLEW_UP for case in wrong):
        return True
    return any(
        compare.numbers(case.got.value) is not None and not _same_value(case, nearby[0], _RTOL)
        for case in wrong
    )


def _nudged(case: Case) -> list[bytes]:
    """Return the case's input several times, with the floats of its arrays moved by roundoff.

    Where that changes a function's result, the result was chance, and tells nothing of its method.
    """
    rng, arguments = np.random.default_rng(0), case.arguments()
    versions = dict.fromkeys(pack(_nudge(arguments, rng)) for _ in range(_NUDGES))
    return [packed for packed in versions if packed != case.packed]


def _nudge(value: Any, rng: np.random.Generator) -> Any:
    if type(value) in (np.ndarray, np.matrix) and value.dtype == float and value.ndim:
        return np.multiply(value, 1 + np.finfo(float).eps * rng.integers(-1, 2, value.shape))
    if type(value) is dict:
        return {key: _nudge(item, rng) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_nudge(item, rng) for item in value)
    return value
