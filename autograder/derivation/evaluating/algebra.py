"""Arithmetic that checks shapes, and broadcasts only where people do.

A value is a float, a two-dimensional array (a vector is a column), or a multiple of an identity
matrix whose size is not known yet.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from autograder.derivation.errors import MAX_EXPONENT, Undefined, Unreadable

_WORST_CONDITION = 1e8


class Identity(NamedTuple):
    scale: float = 1.0


Value = float | np.ndarray | Identity


class ShapeError(Exception):
    """Shapes do not fit. `template` has a {} for the shape of each of `values`."""

    def __init__(self, template: str, *values: Value) -> None:
        self.template, self.values = template, values


def _scalar_if_1x1(array: np.ndarray) -> Value:
    return float(array[0, 0]) if array.size == 1 else array


def _is_square(value: Value) -> bool:
    return isinstance(value, np.ndarray) and value.shape[0] == value.shape[1]


def is_column(value: Value) -> bool:
    return isinstance(value, np.ndarray) and value.shape[1] == 1


def is_vector(value: Value) -> bool:
    return isinstance(value, np.ndarray) and 1 in value.shape


def size_identity(value: Value, like: Value) -> Value:
    """Give an identity the size of `like` if that is a square matrix; else return `value`."""
    if isinstance(value, Identity) and isinstance(like, np.ndarray) and _is_square(like):
        return value.scale * np.eye(len(like))
    return value


def add(a: Value, b: Value) -> Value:
    if isinstance(a, float) and isinstance(b, float):
        return a + b
    if isinstance(a, Identity) and isinstance(b, Identity):
        return Identity(a.scale + b.scale)
    left, right = size_identity(a, b), size_identity(b, a)
    if isinstance(left, np.ndarray) and isinstance(right, np.ndarray) and left.shape == right.shape:
        return np.asarray(left + right)
    for scalar, array in ((a, b), (b, a)):  # 0 has any shape, and 1 - p is meant entry by entry
        if isinstance(scalar, float) and scalar == 0:
            return array
        if isinstance(scalar, float) and abs(scalar) == 1 and is_column(array):
            return np.asarray(np.asarray(array) + scalar)
    raise ShapeError("adds {} and {}", a, b)


def multiply(a: Value, b: Value) -> Value:
    if isinstance(a, float) and isinstance(b, float):
        return a * b
    if isinstance(a, Identity):
        return Identity(a.scale * b) if isinstance(b, float) else multiply(a.scale, b)
    if isinstance(b, Identity):
        return Identity(a * b.scale) if isinstance(a, float) else a * b.scale
    if isinstance(a, float) or isinstance(b, float):
        return a * b
    if a.shape[1] != b.shape[0]:
        raise ShapeError("multiplies {} by {}", a, b)
    return _scalar_if_1x1(a @ b)


def dot(a: Value, b: Value) -> Value:
    return multiply(transpose(a) if is_column(a) and is_column(b) else a, b)


def inner(a: Value, b: Value) -> float:
    return number(multiply(transpose(a), b), "is an inner product that gives {}")


def hadamard(a: Value, b: Value) -> Value:
    if not (isinstance(a, np.ndarray) and isinstance(b, np.ndarray)):
        return multiply(a, b)
    if a.shape != b.shape:
        raise ShapeError("multiplies {} by {} entry by entry", a, b)
    return np.asarray(a * b)


def divide(a: Value, b: Value) -> Value:
    if isinstance(b, float):
        return multiply(a, 1 / b)
    if not is_column(b):
        raise Unreadable("division by a matrix can mean several things")
    return hadamard(a, entry_power(b, -1.0))


def entry_product(a: Value, b: Value) -> Value:
    return hadamard(a, b) if is_column(a) and is_column(b) else multiply(a, b)


def entry_power(a: Value, b: Value) -> Value:
    """Raise each entry of a column to a power; `power` squares a column to its squared length."""
    return entrywise(lambda entry: number(power(entry, b), ""), a) if is_column(a) else power(a, b)


def transpose(a: Value) -> Value:
    return a.T if isinstance(a, np.ndarray) else a


def number(a: Value, template: str) -> float:
    if not isinstance(a, float):
        raise ShapeError(template, a)
    return a


def power(a: Value, b: Value) -> Value:
    exponent = number(b, "has {} as an exponent")
    if abs(exponent) > MAX_EXPONENT:
        raise Unreadable(f"this exponent is larger than {MAX_EXPONENT}")
    if isinstance(a, Identity):
        return Identity(math.pow(a.scale, exponent))
    if isinstance(a, float):
        return math.pow(a, exponent)
    if is_column(a) and exponent == 2:
        return inner(a, a)
    if not _is_square(a):
        raise ShapeError("inverts {}" if exponent == -1 else "takes a power of {}", a)
    if not exponent.is_integer():
        raise Unreadable("a root of a matrix is not understood")
    return np.linalg.matrix_power(inverse(a) if exponent < 0 else a, abs(int(exponent)))


def inverse(a: np.ndarray) -> np.ndarray:
    try:
        inverted = np.linalg.inv(a)
        if np.abs(a).max() * np.abs(inverted).max() < _WORST_CONDITION:
            return inverted
    except np.linalg.LinAlgError:
        pass
    raise Undefined("inverts a matrix that can be singular")


def pseudoinverse(a: Value) -> Value:
    return np.linalg.pinv(a, 1e-10) if isinstance(a, np.ndarray) else power(a, -1.0)


def norm(a: Value, kind: str) -> float:
    if isinstance(a, float):
        return abs(a)
    if isinstance(a, Identity) or (min(a.shape) > 1 and kind != "F"):
        raise ShapeError("takes the norm of {}", a)
    return float(np.abs(a).sum()) if kind == "1" else math.sqrt(np.vdot(a, a))


def bars(a: Value) -> float:
    """Evaluate |a| as a determinant, a length or an absolute value, by the shape of `a`."""
    return det(a) if isinstance(a, Identity) or _is_square(a) else norm(a, "2")


def det(a: Value) -> float:
    return float(np.linalg.det(_square(a, "takes the determinant of {}")))


def trace(a: Value) -> float:
    return float(np.trace(_square(a, "takes the trace of {}")))


def _square(a: Value, template: str) -> np.ndarray:
    if isinstance(a, Identity):
        raise Unreadable("the size of I is not clear here; give it as a subscript")
    if not isinstance(a, float) and not _is_square(a):
        raise ShapeError(template, a)
    return np.atleast_2d(a)


def entrywise(function: Callable[[float], float], a: Value) -> Value:
    if isinstance(a, Identity):
        raise Unreadable("the size of I is not clear here; give it as a subscript")
    if isinstance(a, float):
        return function(a)
    return np.array([function(entry) for entry in a.ravel().tolist()]).reshape(a.shape)


def log(a: Value) -> Value:
    return entrywise(math.log, a)


def exp(a: Value) -> Value:
    return entrywise(math.exp, a)


def tanh(a: Value) -> Value:
    return entrywise(math.tanh, a)


def sigmoid(a: Value) -> Value:
    return entrywise(lambda z: 1 / (1 + math.exp(-z)), a)


def softmax(a: Value) -> Value:
    """Return the softmax of a column, or of each row of a matrix."""
    if not isinstance(a, np.ndarray):
        raise ShapeError("takes the softmax of {}", a)
    weights = np.exp(a)
    return np.asarray(weights / weights.sum(axis=0 if is_column(a) else 1, keepdims=True))


def diag(a: Value) -> Value:
    """Return the matrix with a vector on its diagonal, or a matrix's diagonal as a column."""
    if is_vector(a):
        return np.diag(np.ravel(a))
    return _scalar_if_1x1(np.diag(_square(a, "takes the diagonal of {}"))[:, None])


def normal(x: Value, mean: Value, covariance: Value) -> float:
    """Return the Gaussian density at x. A mean of 0 and a scalar variance suit any size."""
    x = add(x, multiply(-1.0, mean))
    size = len(x) if isinstance(x, np.ndarray) else 1
    if not isinstance(covariance, np.ndarray):
        variance = covariance.scale if isinstance(covariance, Identity) else covariance
        square, volume = inner(x, x) / variance, variance**size
    elif covariance.shape == (size, size):
        square, volume = inner(x, multiply(inverse(covariance), x)), det(covariance)
    else:
        raise ShapeError("gives {} a covariance that is {}", x, covariance)
    return math.exp(-square / 2) / math.sqrt((2 * math.pi) ** size * volume)
