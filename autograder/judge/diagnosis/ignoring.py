"""Finds an argument that the right answer depends on, and a student's function does not."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from autograder.judge.diagnosis.generic import ENOUGH, Named
from autograder.judge.values import compare
from autograder.judge.values.cases import Case, pack
from autograder.sandbox.host.sandbox import Outcome

_MAX_CASES = 12
Call = Callable[[list[bytes]], list[Outcome]]


def ignored_argument(cases: Sequence[Case], parameters: Sequence[str], call: Call) -> Named | None:
    if not all(case.got.returned and case.rule.needed and case.rule.general for case in cases):
        return None
    if any(compare.amounts(case.got.value) is None for case in cases):
        return None  # a bool or a word may stay the same by chance
    cases = sorted(cases, key=lambda case: len(case.packed))[:_MAX_CASES]
    ignored = [name for at, name in enumerate(parameters) if _is_ignored(at, cases, call)]
    if len(ignored) != 1:
        return None
    return "ignores_argument", f"`{ignored[0]}` has no effect on your result, but it should."


def _is_ignored(at: int, cases: Sequence[Case], call: Call) -> bool:
    telling = {}
    for case in cases:
        args, kwargs = case.arguments()
        with suppress(Exception), np.errstate(all="ignore"):  # outside the specification
            arguments = (*args[:at], _altered(args[at]), *args[at + 1 :]), kwargs
            packed = pack(arguments)
            if compare.close(case.rule.expected(arguments), case.needed, 1e-3, 0, set()):
                telling[packed] = case.got.value
    return len(telling) >= ENOUGH and all(
        got.returned and compare.identical(got.value, before)
        for got, before in zip(call(list(telling)), telling.values(), strict=False)
    )


def _altered(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value * np.linspace(1.3, 1.9, value.size).reshape(value.shape)
    return value + 1 if type(value) is int else 1.7 * value
