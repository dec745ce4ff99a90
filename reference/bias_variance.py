"""The terms of the bias-variance decomposition, for ridge fits to repeated training sets."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.polynomial.polynomial import polyvander
from numpy.typing import ArrayLike

from reference._arrays import Array, finite_array, positive, vector


def repeated_predictions(Xs: ArrayLike, ys: ArrayLike, X_test: ArrayLike, lam: float) -> Array:
    Xs, ys = finite_array(Xs, "Xs", 3), finite_array(ys, "ys", 2)
    X_test = finite_array(X_test, "X_test", 2)
    if ys.shape != Xs.shape[:2] or X_test.shape[1] != Xs.shape[2]:
        raise ValueError("Xs, ys and X_test must have shapes m × n × d, m × n and t × d")
    return (_ridge_operator(Xs, lam) @ ys[..., None])[..., 0] @ X_test.T


def squared_bias(predictions: ArrayLike, truth: ArrayLike) -> Array:
    return np.asarray(np.square(_errors(predictions, "predictions", truth).mean(axis=0)))


def prediction_variance(predictions: ArrayLike) -> Array:
    return np.asarray(finite_array(predictions, "predictions", 2).var(axis=0))


def noise_variance(observations: ArrayLike, truth: ArrayLike) -> Array:
    return np.asarray(np.square(_errors(observations, "observations", truth)).mean(axis=0))


def expected_error(predictions: ArrayLike, observations: ArrayLike) -> Array:
    """The mean over all pairs, without forming them: the cross term sums to exactly zero."""
    centre = finite_array(predictions, "predictions", 2).mean(axis=0)
    return noise_variance(observations, centre) + prediction_variance(predictions)


def tradeoff_curve(
    xs: ArrayLike,
    ys: ArrayLike,
    x_test: ArrayLike,
    truth: ArrayLike,
    degrees: Sequence[int],
    lam: float,
) -> tuple[Array, Array]:
    xs, x_test = finite_array(xs, "xs", 2), finite_array(x_test, "x_test", 1)
    if not len(degrees) or min(degrees) < 0:
        raise ValueError("degrees must hold at least one degree, and none may be negative")
    fits = [
        repeated_predictions(polyvander(xs, k), ys, polyvander(x_test, k), lam) for k in degrees
    ]
    return (
        np.mean([squared_bias(predictions, truth) for predictions in fits], axis=1),
        np.mean([prediction_variance(predictions) for predictions in fits], axis=1),
    )


def weight_covariance(X: ArrayLike, noise_var: float, lam: float) -> Array:
    operator = _ridge_operator(finite_array(X, "X", 2), lam)
    return positive(noise_var, "noise_var") * (operator @ operator.T)


def _ridge_operator(X: Array, lam: float) -> Array:
    """The matrix that turns targets into weights, for X or for each of a stack.

    It comes from the SVD, since forming XᵀX would square the condition number.
    """
    if not 0 <= lam < math.inf:
        raise ValueError("lam must be finite and not negative")
    n, d = X.shape[-2:]
    U, s, Vt = np.linalg.svd(X, full_matrices=False)
    if lam == 0 and (n < d or np.any(s[..., -1] <= s[..., 0] * n * np.finfo(float).eps)):
        raise ValueError("the features must have full column rank when lam is 0")
    return np.asarray(Vt.mT * (s / (s * s + lam))[..., None, :] @ U.mT)


def _errors(values: ArrayLike, name: str, truth: ArrayLike) -> Array:
    values = finite_array(values, name, 2)
    return values - vector(truth, f"the vector compared with {name}", values.shape[1])
