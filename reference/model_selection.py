"""Estimators in scikit-learn's style, k-fold cross-validation, and a table of its results."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from reference._arrays import Array, finite_array, positive, training_set
from reference.ridge_map import fit_ridge


class Ridge:
    def __init__(self, lam: float = 1.0) -> None:
        self.lam = positive(lam, "lam")

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.coef_ = fit_ridge(X, y, self.lam)
        return self

    def predict(self, X: ArrayLike) -> Array:
        return finite_array(X, "X", 2) @ self.coef_


class Smoother:
    """As the handout provides it."""

    def __init__(self, width: float = 1.0) -> None:
        self.width = positive(width, "width")

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.X_, self.y_ = training_set(X, y)
        return self

    def predict(self, X: ArrayLike) -> Array:
        distances = np.linalg.norm(finite_array(X, "X", 2)[:, None] - self.X_, axis=2)
        weights = 1 / (1 + (distances / self.width) ** 2)
        return np.asarray(weights @ self.y_ / weights.sum(axis=1))


def cross_validate(make_model: Callable[[], Any], X: ArrayLike, y: ArrayLike, k: int) -> Array:
    X, y = training_set(X, y)
    if not 2 <= k <= len(y):
        raise ValueError("k must lie between 2 and the number of examples")
    fold_of = np.repeat(np.arange(k), len(y) // k + (np.arange(k) < len(y) % k))
    folds = (fold_of == fold for fold in range(k))
    return np.array([_mse(make_model().fit(X[~out], y[~out]), X[out], y[out]) for out in folds])


def validation_table(X: ArrayLike, y: ArrayLike, lams: Sequence[float], k: int) -> Any:
    X, y = training_set(X, y)
    columns = {
        "lam": finite_array(lams, "lams", 1),
        "train_mse": [_mse(Ridge(lam).fit(X, y), X, y) for lam in lams],
        "validation_mse": [cross_validate(partial(Ridge, lam), X, y, k).mean() for lam in lams],
    }
    return import_module("pandas").DataFrame(columns)


def _mse(model: Any, X: Array, y: Array) -> float:
    return float(np.square(model.predict(X) - y).mean())
