"""What a hidden test's markers say about it."""

import inspect
import math
from dataclasses import dataclass

import pytest

from autograder.judge.verdict import SuiteError


@dataclass(frozen=True)
class HiddenTest:
    name: str  # the same wherever the course lies
    part: str
    function: str
    points: float
    seconds: float | None
    off_limits: frozenset[str]
    label: str


def hidden_test(item: pytest.Item) -> HiddenTest:
    name = f"{item.path.name}::{item.nodeid.partition('::')[2]}"
    if not (marker := item.get_closest_marker("part")):
        raise SuiteError(f"{name} has no @pytest.mark.part")
    try:
        part, points, function, seconds = _read_part(*marker.args, **marker.kwargs)
    except TypeError:
        usage = 'part("name", points=1, function="name", seconds=3)'
        raise SuiteError(f"{name} needs a marker of the form {usage}") from None
    off_limits = [each for marker in item.iter_markers("off_limits") for each in marker.args]
    if not all(isinstance(each, str) for each in off_limits):
        raise SuiteError(f'{name}: off_limits takes names, such as "numpy.linalg.pinv"')
    docstring = inspect.getdoc(getattr(item, "function", None)) if hasattr(item, "function") else ""
    label = (docstring or "").partition("\n")[0] or "Passes a hidden check."
    return HiddenTest(name, part, function, points, seconds, frozenset(off_limits), label)


def _read_part(
    name: str, points: float = 1, *, function: str = "", seconds: float | None = None
) -> tuple[str, float, str, float | None]:
    if not (isinstance(name, str) and isinstance(function, str) and 0 <= points < math.inf):
        raise TypeError
    if seconds is not None and not 0 < seconds < math.inf:
        raise TypeError
    return name, float(points), function or name, seconds
