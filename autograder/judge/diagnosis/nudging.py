"""Inputs that mean the same as a case's, with the floats of its arrays moved by roundoff.

Where these change a function's result, the result was chance, and tells nothing of its method.
"""

from typing import Any

import numpy as np

from autograder.judge.values.cases import Case, pack

_NUDGES = 8


def nudged(case: Case) -> list[bytes]:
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
