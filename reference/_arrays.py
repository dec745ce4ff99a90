"""Input checks shared by the regression references. Each raises ValueError on a bad input."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]


def finite_array(values: ArrayLike, name: str, ndim: int) -> Array:
    array = np.asarray(values, dtype=np.float64)
    if array.ndim != ndim or not array.size or not np.isfinite(array).all():
        raise ValueError(f"{name} must be a non-empty {ndim}-dimensional array of finite numbers")
    return array


def vector(values: ArrayLike, name: str, length: int) -> Array:
    array = finite_array(values, name, 1)
    if len(array) != length:
        raise ValueError(f"{name} must have length {length}")
    return array


def training_set(X: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
    X = finite_array(X, "X", 2)
    return X, vector(y, "y", len(X))


def positive(value: float, name: str) -> float:
    if not 0 < value < math.inf:
        raise ValueError(f"{name} must be positive and finite")
    return float(value)
