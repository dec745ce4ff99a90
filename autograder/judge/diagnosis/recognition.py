"""Recognises a mistake from the outputs of a student's function."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stdout
from typing import Any

import numpy as np

from autograder.judge.toolkit.hooks import Hook
from autograder.judge.values import compare
from autograder.judge.values.cases import Case

ENOUGH = 3  # wrong outputs, on different inputs, before any mistake is named
_RTOL = 1e-6
Transform = Callable[[np.ndarray], np.ndarray]


def matching_mistakes(mistakes: Sequence[Hook], cases: Sequence[Case]) -> list[Hook]:
    """Those that do what the student's function did on every input."""
    cases = sorted(cases, key=lambda case: (not case.mismatch, len(case.packed)))
    return [hook for hook in mistakes if all(_matches(hook.function, case) for case in cases)]


def _matches(mistake: Callable[..., Any], case: Case) -> bool:
    got, (args, kwargs) = case.got, case.arguments()
    try:
        with redirect_stdout(io.StringIO()) as printed, np.errstate(all="ignore"):
            value = mistake(*args, **kwargs)
    except Exception as error:
        return bool(got.error) and type(error).__name__ in getattr(got.error, "types", ())
    if not got.returned or (printed.getvalue() and not got.printed):
        return False
    if case.mismatch and compare.close(got.value, value, _RTOL, 0, set()):
        return False
    sent = case.arguments()
    if case.changed() == compare.identical((args, kwargs), sent):
        return False
    # Where the student is right the mistake need only be right: right answers may differ.
    return bool(case.mismatch) or not case.rule.compare(value, case.needed, sent)


def generic_mistake(cases: Sequence[Case]) -> tuple[str, str] | None:
    """The name of a mistake that any function can make, and a hint."""
    wrong = [case for case in cases if case.mismatch]
    if all(case.mismatch and case.mismatch.stage == "changed" for case in wrong):
        hint = "The result is right, but the caller's data is not what it was. Work on a copy."
        return "changed_argument", hint
    if not all(case.got.returned and case.rule.needed for case in cases):
        return None
    if all(type(c.got.value) is bool and c.got.value == (not c.needed) for c in cases):
        if len({case.got.value for case in cases}) == 2:
            return "opposite_answer", "Every answer is the opposite of the one needed."
        return None
    if all(isinstance(c.needed, list | tuple | str) and len(c.needed) > 1 for c in wrong) and all(
        isinstance(c.needed, list | tuple | str) and not compare.equal(c.got.value, c.needed[::-1])
        for c in cases
    ):
        return "reversed_order", "The items are right, but in reverse order."

    pairs = []
    for case in cases:
        got, needed = compare.numbers(case.got.value), compare.numbers(case.needed)
        if got is None or needed is None or "c" in (got.dtype.kind, needed.dtype.kind):
            return None
        if needed.ndim < 2 and got.size == needed.size:
            got = got.reshape(needed.shape)
        pairs.append((got, needed))
    if not any(got.any() for got, _ in pairs):
        return None  # zeros are any answer times 0, or rounded
    with np.errstate(all="ignore"):
        for name, hint, transform in _guesses(*max(pairs, key=lambda pair: np.any(pair[1]))):
            if all(_gives(transform(needed), got) for got, needed in pairs):
                return name, hint
    return None


def _gives(expected: np.ndarray, got: np.ndarray) -> bool:
    return expected.shape == got.shape and compare.within(got, expected, 1e-9)


def _guesses(got: np.ndarray, needed: np.ndarray) -> Iterator[tuple[str, str, Transform]]:
    yield "wrong_sign", "Every value has the right size and the wrong sign.", np.negative
    yield (
        "transposed",
        "This is the transpose of the answer: rows and columns are swapped.",
        np.transpose,
    )
    for axis, what in ((-1, "entries of each row"), (0, "rows")):
        if needed.ndim > (axis == 0):
            hint = f"The {what if needed.ndim > 1 else 'entries'} are right, but in reverse order."
            yield "reversed_order", hint, lambda array, axis=axis: np.flip(array, axis)  # type: ignore[misc]
    for digits in range(9):
        hint = f"The result is rounded to {digits} decimals. Return it with all its digits."
        yield "rounded", hint, lambda array, digits=digits: np.round(array, digits)  # type: ignore[misc]
    yield "rounded", "The fractions are cut off. Is an integer array or `//` involved?", np.trunc
    if got.shape == needed.shape and needed.any():
        at = np.abs(needed).argmax()
        factor = float(got.flat[at] / needed.flat[at])
        if abs(factor - 1) > 1e-3:
            hint = f"Every value is {factor:.6g} times the one needed. Look for a constant factor."
            yield "constant_factor", hint, lambda array: factor * array
