"""Gives a function the roundoff of another, equally right formula.

The audit copies this file into a submission, so it runs in the sandbox and imports nothing of ours.
"""

import functools
import inspect
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

_STEP = 16  # units in the last place, to a multiple of which results are rounded
_ORDINARY = 1e-3, 1e4  # the least and the greatest size of an ordinary argument
_TINY = 1e-4
_MAX_DEPTH = 4  # of containers
_calls: list[object] = []  # those in progress; only the outermost is rounded


def rounded(definition: Any) -> Any:
    """Decorate a function, or each public method of a class, so that its results are rounded."""
    return _decorated(definition, _round)


def unrounded(definition: Any) -> Any:
    """Decorate in the same way but change no result, to show whether a test minds the decorator."""
    return _decorated(definition, lambda number, _: number)


def refusing_tiny(definition: Any) -> Any:
    """Decorate in the same way but raise at a tiny result, to show whether a test meets one."""

    def refuse(number: float, scale: float) -> float:
        if abs(number) < _TINY * scale:
            raise ArithmeticError("a result is tiny")
        return number

    return _decorated(definition, refuse)


def _round(number: float, scale: float) -> float:
    return number - math.remainder(number, _STEP * math.ulp(max(abs(number), scale)))


def _decorated(definition: Any, change: Callable[[float, float], float]) -> Any:
    if not inspect.isclass(definition):
        return _wrapped(definition, change, is_method=False)
    for name, member in list(vars(definition).items()):
        if inspect.isfunction(member) and (name == "__call__" or not name.startswith("_")):
            setattr(definition, name, _wrapped(member, change, is_method=True))
    return definition


def _wrapped(
    function: Callable[..., Any], change: Callable[[float, float], float], *, is_method: bool
) -> Callable[..., Any]:
    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        _calls.append(function)
        try:
            result = function(*args, **kwargs)
        finally:
            _calls.pop()
        if _calls:
            return result
        state = getattr(args[0], "__dict__", {}).values() if is_method else ()
        inputs = [list(_numbers(each)) for each in (*args, *kwargs.values(), *state)]
        given, scale = {abs(number) for each in inputs for number in each}, _scale(inputs)

        def changed(number: float) -> float:
            """Change a number unless it is exact by any formula: an input, or of few digits."""
            is_exact = abs(number) in given or float(f"{number:.10g}") == number
            return number if is_exact or not math.isfinite(number) else change(number, scale)

        return _mapped(result, changed)

    return wrapper


def _scale(inputs: list[list[float]]) -> float:
    """Return the size of the terms that another formula may subtract to reach a tiny result.

    That is 1 for inputs of ordinary size. Where some are extreme, or none exceeds 1 as in a product
    of probabilities, a result is tiny by its scale, and any formula gets its leading digits.
    """
    floats = [[number for number in each if isinstance(number, float)] for each in inputs]
    measured = floats if any(floats) else inputs
    sizes = [max(map(abs, each)) for each in measured if any(each)]
    least, greatest = _ORDINARY
    return 1.0 if sizes and least <= min(sizes) and 1 < max(sizes) <= greatest else 0.0


def _numbers(value: Any, depth: int = _MAX_DEPTH) -> Iterator[float]:
    if type(value).__module__.startswith("pandas") and hasattr(value, "to_numpy"):
        value = value.to_numpy()
    if isinstance(value, np.ndarray | np.generic):
        value = np.asarray(value).ravel().tolist()
    if isinstance(value, int | float):
        yield value
    elif isinstance(value, list | tuple | set | dict) and depth:
        items = value.values() if isinstance(value, dict) else value
        for item in items:
            yield from _numbers(item, depth - 1)


def _mapped(value: Any, change: Callable[[float], float], depth: int = _MAX_DEPTH) -> Any:
    """Return the value with each float changed, or the value itself if none is."""
    if type(value) in (float, np.float64):
        return value if (new := change(float(value))) == value else type(value)(new)
    if type(value) is np.ndarray and value.dtype == np.float64:
        array = np.reshape([change(number) for number in value.ravel().tolist()], value.shape)
        return value if np.array_equal(array, value, equal_nan=True) else array
    if type(value) in (list, tuple, dict) and depth:
        old = list(value.values() if type(value) is dict else value)
        items = [_mapped(item, change, depth - 1) for item in old]
        if any(a is not b for a, b in zip(items, old, strict=True)):
            return type(value)(zip(value, items, strict=True) if type(value) is dict else items)
    return value
