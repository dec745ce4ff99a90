"""Basis functions and least squares for a design matrix of full column rank."""

import numpy as np
from numpy.typing import ArrayLike

from reference._arrays import Array, finite_array, positive, training_set, vector


def polynomial_features(x: ArrayLike, degree: int) -> Array:
    if not isinstance(degree, int | np.integer) or degree < 0:
        raise ValueError("degree must be a whole number, 0 or more")
    return np.asarray(np.vander(finite_array(x, "x", 1), degree + 1, increasing=True))


def rbf_features(x: ArrayLike, centers: ArrayLike, width: float) -> Array:
    x, centers = finite_array(x, "x", 1), finite_array(centers, "centers", 1)
    z = (x[:, None] - centers) / positive(width, "width")
    features = np.ones((len(x), len(centers) + 1))
    features[:, 1:] = np.exp(-0.5 * z * z)
    return features


def mse_loss(X: ArrayLike, y: ArrayLike, w: ArrayLike) -> float:
    X, y = training_set(X, y)
    residuals = X @ vector(w, "w", X.shape[1]) - y
    return float(residuals @ residuals) / len(y)


def mse_gradient(X: ArrayLike, y: ArrayLike, w: ArrayLike) -> Array:
    X, y = training_set(X, y)
    residuals = X @ vector(w, "w", X.shape[1]) - y
    return residuals @ X * (2 / len(y))


def fit_normal_equations(X: ArrayLike, y: ArrayLike) -> Array:
    """Solve by QR, since forming XᵀX would square the condition number."""
    X, y = training_set(X, y)
    n, d = X.shape
    # Rank is judged with the columns in like units. Powers of two rescale without rounding.
    _, exponents = np.frexp(np.abs(X).max(axis=0))
    X = np.ldexp(X, -exponents)
    Q, R = np.linalg.qr(X)
    if np.linalg.matrix_rank(R, rtol=n * np.finfo(float).eps) < d:
        raise ValueError("X must have full column rank")
    w = np.linalg.solve(R, Q.T @ y)
    # Large residuals cost even QR digits. One Newton step in extended precision wins them back.
    downhill = (y - X.astype(np.longdouble) @ w) @ X
    w += np.linalg.solve(R, np.linalg.solve(R.T, downhill.astype(np.float64)))
    return np.asarray(np.ldexp(w, -exponents))
