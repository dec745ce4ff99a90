"""Variances and λ stay away from 1, and n from d, where the usual slips would cancel."""

import numpy as np
import pytest

from autograder import expect_all
from reference import ridge_map as reference

from ..matrices import away_from_one, full_rank, of_rank

TALL = [(3, 2), (4, 1), (5, 3), (8, 5), (60, 7)]
NOT_TALL = [(2, 3), (1, 2), (3, 7), (6, 25), (3, 3), (1, 1)]


def variances(rng):
    """Two variances whose ratio is away from 1 as well."""
    while True:
        noise_var, prior_var = away_from_one(rng), away_from_one(rng)
        if not 2 / 3 < noise_var / prior_var < 3 / 2:
            return noise_var, prior_var


def far_out(rng, size, variance):
    """Values whose densities are each representable, but whose product rounds to zero."""
    return rng.uniform(5, 7, size) * (-1) ** np.arange(size) * variance**0.5


def tall_data(rng):
    """Among them a column of ones, which some would leave unpenalised."""
    line = np.column_stack([np.ones(5), np.linspace(-1, 1, 5) + rng.uniform(-0.2, 0.2, 5)])
    designs = [*(rng.normal(size=shape) for shape in TALL), line]
    return [(X, rng.normal(1, 1, len(X))) for X in designs]


def other_data(rng):
    column = rng.normal(size=(4, 1))
    designs = [rng.normal(size=shape) for shape in NOT_TALL]
    designs += [np.hstack([column, column]), of_rank(rng, 6, 4, 2)]
    return [(X, rng.normal(1, 1, len(X))) for X in designs]


def rescaled_data(rng):
    """X, y and a λ to suit: weak, strong, and in tiny or huge units."""
    for unit, strength in [(1, 1e-2), (1, 1e5), (1e-3, 1), (1e-6, 1), (1e-9, 1), (1e6, 1)]:
        yield (
            unit * full_rank(rng, 4, 2),
            rng.normal(size=4),
            unit**2 * strength * rng.uniform(2, 4),
        )


@pytest.mark.part("log_prior", points=1.5)
def test_prior(student, rng):
    """Gives the log-density of the weights, constants included."""
    cases = [(rng.normal(size=d), away_from_one(rng)) for d in (2, 1, 3, 4, 7, 20)]
    expect_all(student.log_prior, cases).close_to(reference.log_prior, atol=1e-12)


@pytest.mark.part("log_prior", points=0.5)
def test_prior_at_the_edges(student, rng):
    """Handles zero weights, tiny or huge variances, and a density that rounds to zero."""
    cases = [(np.zeros(3), away_from_one(rng)), (rng.normal(size=2), int(rng.integers(2, 9)))]
    cases += [(unit * rng.normal(size=3), unit**2 * away_from_one(rng)) for unit in (1e-5, 1e5)]
    for d in (70, 80, 90):
        variance = away_from_one(rng)
        cases.append((far_out(rng, d, variance), variance))
    expect_all(student.log_prior, cases).close_to(reference.log_prior, atol=1e-12)


def with_residuals(rng, d, residuals, unit=1.0):
    X, w = unit * rng.normal(size=(len(residuals), d)), rng.normal(size=d)
    return X, X @ w + unit * residuals, w


@pytest.mark.part("log_likelihood", points=1.5)
def test_likelihood(student, rng):
    """Gives the log-density of the targets, constants included, for X of any shape."""
    cases = [
        (*with_residuals(rng, d, rng.normal(size=n)), away_from_one(rng))
        for n, d in TALL + NOT_TALL
    ]
    expect_all(student.log_likelihood, cases).close_to(reference.log_likelihood, atol=1e-12)


@pytest.mark.part("log_likelihood", points=0.5)
def test_likelihood_at_the_edges(student, rng):
    """Handles a perfect fit, tiny or huge variances, and a density that rounds to zero."""
    cases = [(*with_residuals(rng, 2, np.zeros(3)), int(rng.integers(2, 9)))]
    for unit in (1e-5, 1e5):
        data = with_residuals(rng, 2, rng.normal(size=4), unit)
        cases.append((*data, unit**2 * away_from_one(rng)))
    for n in (70, 80, 90):
        variance = away_from_one(rng)
        cases.append((*with_residuals(rng, 2, far_out(rng, n, variance)), variance))
    expect_all(student.log_likelihood, cases).close_to(reference.log_likelihood, atol=1e-12)


@pytest.mark.part("ridge_lambda", points=1)
def test_strength(student, rng):
    """Gives the strength of the penalty against the sum of squares."""
    cases = [variances(rng) for _ in range(5)]
    for unit in (1e-10, 1e10):
        ordinary, extreme = away_from_one(rng), unit * away_from_one(rng)
        cases += [(ordinary, extreme), (extreme, ordinary)]
    cases.append((int(rng.integers(2, 7)), 7))
    expect_all(student.ridge_lambda, cases).close_to(reference.ridge_lambda)


@pytest.mark.part("fit_ridge", points=1)
def test_ridge(student, rng):
    """Finds the ridge minimiser, with every weight penalised."""
    cases = [(X, y, away_from_one(rng)) for X, y in tall_data(rng)]
    expect_all(student.fit_ridge, cases).close_to(reference.fit_ridge)


@pytest.mark.part("fit_ridge", points=1)
def test_ridge_where_least_squares_fails(student, rng):
    """Handles more features than examples, square X and dependent columns."""
    cases = [(X, y, away_from_one(rng)) for X, y in other_data(rng)]
    expect_all(student.fit_ridge, cases).close_to(reference.fit_ridge)


@pytest.mark.part("fit_ridge", points=1)
def test_ridge_at_any_scale(student, rng):
    """Handles weak and strong penalties, and X in tiny or huge units."""
    cases = [*rescaled_data(rng), (rng.normal(size=(2, 3)), rng.normal(size=2), 3)]
    expect_all(student.fit_ridge, cases).close_to(reference.fit_ridge)


@pytest.mark.part("fit_map", points=1)
def test_map(student, rng):
    """Finds the peak of the posterior."""
    cases = [(X, y, *variances(rng)) for X, y in tall_data(rng)]
    expect_all(student.fit_map, cases).close_to(reference.fit_map)


@pytest.mark.part("fit_map", points=1)
def test_map_at_the_edges(student, rng):
    """Handles wide X, dependent columns, and tiny or huge variances."""
    cases = [(X, y, *variances(rng)) for X, y in other_data(rng)]
    for X, y, lam in rescaled_data(rng):
        prior_var = away_from_one(rng)
        cases.append((X, y, lam * prior_var, prior_var))
    expect_all(student.fit_map, cases).close_to(reference.fit_map)
