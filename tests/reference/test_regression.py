from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from reference import bias_variance, normal_equations, pseudoinverse, ridge_map

from ..hidden.matrices import singular

SEEDS = range(20)


def exact_fit(X, y):
    """The normal equations in rational arithmetic."""
    X, y = (np.vectorize(Fraction, otypes=[object])(array) for array in (X, y))
    rows = np.column_stack([X.T @ X, X.T @ y])
    for i in range(len(rows)):
        pivot = rows[i] / rows[i, i]
        rows -= np.outer(rows[:, i], pivot)
        rows[i] = pivot
    return rows[:, -1].astype(float)


@pytest.mark.parametrize("seed", range(3))
def test_fit_keeps_five_digits_where_lstsq_keeps_none(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-9, -3, 80)
    X, y = normal_equations.polynomial_features(x, 10), np.sin(x) + rng.normal(0, 0.01, 80)
    exact = exact_fit(X, y)
    np.testing.assert_allclose(normal_equations.fit_normal_equations(X, y), exact, rtol=1e-5)
    assert not np.allclose(np.linalg.lstsq(X, y)[0], exact, rtol=0.1, atol=0)


@pytest.mark.parametrize("seed", SEEDS)
def test_gradient_is_the_slope_of_the_loss(seed):
    X, y, w, step = map(np.random.default_rng(seed).standard_normal, [(5, 3), 5, 3, 3])
    rise = normal_equations.mse_loss(X, y, w + step) - normal_equations.mse_loss(X, y, w - step)
    assert normal_equations.mse_gradient(X, y, w) @ step == pytest.approx(rise / 2)


@pytest.mark.parametrize("seed", SEEDS)
def test_pseudoinverse_meets_the_penrose_conditions_at_any_scale(seed):
    rng = np.random.default_rng(seed)
    scale = 10.0 ** rng.integers(-30, 30)
    A = singular(rng, *rng.integers(3, 7, 2), 2)
    P = pseudoinverse.pseudoinverse(scale * A) * scale
    for got, needed in [(A @ P @ A, A), (P @ A @ P, P), ((A @ P).T, A @ P), ((P @ A).T, P @ A)]:
        np.testing.assert_allclose(got, needed, atol=1e-10)
    assert not pseudoinverse.gram_is_invertible(scale * A)


@pytest.mark.parametrize("seed", SEEDS)
def test_map_maximises_the_posterior(seed):
    rng = np.random.default_rng(seed)
    n, d = rng.integers(1, 7, 2)
    X, y, (noise, prior) = rng.normal(size=(n, d)), rng.normal(size=n), rng.uniform(0.2, 5, 2)

    def posterior(w):
        return ridge_map.log_likelihood(X, y, w, noise) + ridge_map.log_prior(w, prior)

    w = ridge_map.fit_map(X, y, noise, prior)
    densities = [*stats.norm.logpdf(y, X @ w, noise**0.5), *stats.norm.logpdf(w, 0, prior**0.5)]
    assert posterior(w) == pytest.approx(sum(densities))
    assert all(posterior(w + 1e-3 * rng.normal(size=d)) < posterior(w) for _ in range(10))


@pytest.mark.parametrize("seed", SEEDS)
def test_three_terms_add_up_to_the_error(seed):
    fits, truth, noise = map(np.random.default_rng(seed).standard_normal, [(4, 3), 3, (5, 3)])
    seen = truth + np.vstack([noise, -noise])
    terms = bias_variance.squared_bias(fits, truth) + bias_variance.prediction_variance(fits)
    error = ((fits[:, None] - seen) ** 2).mean(axis=(0, 1))
    np.testing.assert_allclose(terms + bias_variance.noise_variance(seen, truth), error)
    np.testing.assert_allclose(bias_variance.expected_error(fits, seen), error)
