"""Ridge regression as the MAP estimate under a Gaussian prior and Gaussian noise."""

import math

from numpy.typing import ArrayLike

from reference._arrays import Array, finite_array, positive, training_set, vector
from reference._svd import compact_svd


def log_prior(w: ArrayLike, prior_var: float) -> float:
    return _log_density(finite_array(w, "w", 1), positive(prior_var, "prior_var"))


def log_likelihood(X: ArrayLike, y: ArrayLike, w: ArrayLike, noise_var: float) -> float:
    X, y = training_set(X, y)
    return _log_density(y - X @ vector(w, "w", X.shape[1]), positive(noise_var, "noise_var"))


def ridge_lambda(noise_var: float, prior_var: float) -> float:
    return positive(noise_var, "noise_var") / positive(prior_var, "prior_var")


def fit_ridge(X: ArrayLike, y: ArrayLike, lam: float) -> Array:
    """Shrink each singular direction, which stays accurate where XᵀX + λI would round λ away."""
    X, y = training_set(X, y)
    left, values, right = compact_svd(X)
    return (y @ left / (values + positive(lam, "lam") / values)) @ right


def fit_map(X: ArrayLike, y: ArrayLike, noise_var: float, prior_var: float) -> Array:
    return fit_ridge(X, y, ridge_lambda(noise_var, prior_var))


def _log_density(values: Array, variance: float) -> float:
    """Of independent Gaussians with mean zero."""
    z = values / math.sqrt(variance)
    return -0.5 * (float(z @ z) + len(z) * (math.log(math.tau) + math.log(variance)))
