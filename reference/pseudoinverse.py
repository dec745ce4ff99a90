"""Least squares for any shape and rank.

Nothing forms XᵀX, which would square the condition number and could overflow. Rank is numerical:
a singular value within roundoff of the largest counts as zero.
"""

import numpy as np
from numpy.typing import ArrayLike

from reference._arrays import Array, finite_array, training_set, vector
from reference._svd import compact_svd


def gram_is_invertible(X: ArrayLike) -> bool:
    X = finite_array(X, "X", 2)
    return len(compact_svd(X).values) == int(X.shape[1])


def pseudoinverse(A: ArrayLike) -> Array:
    left, values, right = compact_svd(finite_array(A, "A", 2))
    return (right.T / values) @ left.T


def fit_least_squares(X: ArrayLike, y: ArrayLike) -> Array:
    X, y = training_set(X, y)
    left, values, right = compact_svd(X)
    return (y @ left / values) @ right


def another_solution(X: ArrayLike, w: ArrayLike) -> Array | None:
    X = finite_array(X, "X", 2)
    w = vector(w, "w", X.shape[1])
    rows = compact_svd(X).right
    if len(rows) == len(w):
        return None
    # Take the axis that lies furthest outside the row space, less its part inside.
    axis = np.argmin(np.sum(rows * rows, axis=0))
    step = -rows[:, axis] @ rows
    step[axis] += 1
    # A step as large as w is not rounded away when added to it.
    length = 2 * max(1.0, float(np.abs(w).max()))
    return w + length / float(np.linalg.norm(step)) * step
