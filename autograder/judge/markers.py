"""What a hidden test's markers say about it."""

import inspect
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

import pytest
from _pytest.skipping import evaluate_skip_marks, evaluate_xfail_marks

from autograder.judge.verdict import SuiteError
from autograder.results import Visibility


@dataclass(frozen=True)
class HiddenTest:
    name: str  # the same wherever the course lies
    part: str
    function: str = ""
    points: float = 0
    seconds: float | None = None
    off_limits: frozenset[str] = frozenset()
    label: str = ""
    visibility: Visibility = "visible"
    parameters: frozenset[str] = frozenset()  # those that are strings, and so may name an answer
    is_short: bool | None = None  # unless the author says, the solution's text decides


UNLABELLED = "Passes a hidden check."
COLLECTING = HiddenTest("", "the suite's imports")  # runs while a suite's modules are imported


def by_place(items: Sequence[pytest.Item]) -> dict[tuple[str, int], pytest.Item]:
    """Key the items by function and position, since parameters' ids may vary by submission."""
    seen: Counter[str] = Counter()
    found = {}
    for item in items:
        seen[function := item.nodeid.partition("[")[0]] += 1
        found[function, seen[function]] = item
    return found


def hidden_tests(items: Sequence[pytest.Item]) -> dict[tuple[str, int], HiddenTest]:
    """Return the tests that count. One with no `part` mark is a part of its own, named after it."""
    counted = {key: item for key, item in by_place(items).items() if not _is_switched_off(item)}
    tests = {key: hidden_test(item) for key, item in counted.items()}
    taken = {test.part for test in tests.values()}
    functions = {function for function, _ in tests}
    uses = Counter(function.rpartition("::")[2] for function in functions)
    for (function, number), test in tests.items():
        if not test.part:
            *outer, name = function.replace(".py::", "::").rpartition("/")[2].split("::")
            name = name if uses[name] == 1 else f"{outer[-1]}-{name}"
            name = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:90].lstrip("_-") or "test"
            name += f"-{number}" if "[" in test.name else ""
            while name in taken:
                name = f"{name[:95]}-{len(taken)}"
            taken.add(name)
            tests[function, number] = replace(test, part=name)
    return tests


def _is_switched_off(item: pytest.Item) -> bool:
    flags = ("__unittest_skip__", "__unittest_expecting_failure__")
    by_unittest = any(_attribute(item, flag) for flag in flags)
    if _attribute(item, "__leaderboard_column__") and not item.get_closest_marker("part"):
        return True  # Gradescope ranks by such a test, and gives no points for it
    return by_unittest or bool(evaluate_skip_marks(item) or evaluate_xfail_marks(item))


def _attribute(item: pytest.Item, name: str) -> Any:
    """Return an attribute that a decorator left on the test or on its class, or None."""
    owners = (getattr(item, "function", None), getattr(item, "cls", None))
    return next((getattr(owner, name) for owner in owners if hasattr(owner, name)), None)


def hidden_test(item: pytest.Item) -> HiddenTest:
    name = f"{item.path.name}::{item.nodeid.partition('::')[2]}"
    marker, weight = item.get_closest_marker("part"), _attribute(item, "__weight__")
    try:
        if marker:
            part, points, function, seconds, short = _read_part(*marker.args, **marker.kwargs)
        else:
            part, points, function, seconds, short = _read_part("", 1 if weight is None else weight)
    except TypeError:
        usage = 'part("name", points=1, function="name", seconds=3, short=False)'
        problem = f"a marker of the form {usage}" if marker else "a weight of 0 or more"
        raise SuiteError(f"{name} needs {problem}") from None
    off_limits = [each for marker in item.iter_markers("off_limits") for each in marker.args]
    if not all(isinstance(each, str) for each in off_limits):
        raise SuiteError(f'{name}: off_limits takes names, such as "numpy.linalg.pinv"')
    visibility: Any = _attribute(item, "__visibility__") or "visible"
    if visibility not in get_args(Visibility):
        raise SuiteError(f"{name}: visibility must be {' or '.join(get_args(Visibility))}")
    docstring = inspect.getdoc(getattr(item, "function", None)) if hasattr(item, "function") else ""
    label = (docstring or "").partition("\n")[0] or UNLABELLED
    values = item.callspec.params.values() if hasattr(item, "callspec") else ()
    parameters = frozenset(value for value in values if type(value) is str)
    banned = frozenset(off_limits)
    return HiddenTest(
        name, part, function, points, seconds, banned, label, visibility, parameters, short
    )


def _read_part(
    name: str,
    points: float = 1,
    *,
    function: str = "",
    seconds: float | None = None,
    short: bool | None = None,
) -> tuple[str, float, str, float | None, bool | None]:
    if not (isinstance(name, str) and isinstance(function, str) and 0 <= points < math.inf):
        raise TypeError
    if (seconds is not None and not 0 < seconds < math.inf) or short not in (None, True, False):
        raise TypeError
    return name, float(points), function or name, seconds, short
