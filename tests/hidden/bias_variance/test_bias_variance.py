import numpy as np
import pytest

from autograder import expect_all
from reference import bias_variance as reference

from ..matrices import away_from_one, correlated, full_rank, with_repeated_column

SIZES = [(2, 3), (3, 2), (4, 4), (7, 3), (40, 9)]
EDGE_SIZES = [(3, 1), (1, 3), (1, 1), (2, 2)]
ROUNDOFF = 1e-12  # a single fit has no variance, but a sound formula may leave this much


def crowd(rng, m, t):
    """m values at each of t points, with a centre and a spread that differ from point to point."""
    return rng.normal(size=t) * 2 + rng.uniform(0.5, 3, t) * rng.normal(size=(m, t))


def crowds(rng):
    ordinary = [crowd(rng, m, t) for m, t in SIZES + EDGE_SIZES]
    return [*ordinary, rng.integers(-9, 9, (3, 2)) + np.array([[0], [20], [41]])]


def with_truth(rng):
    return [(values, rng.normal(size=values.shape[1])) for values in crowds(rng)]


def fits(rng, shapes, lam):
    return [
        (
            np.array([full_rank(rng, n, d) for _ in range(m)]),
            rng.normal(size=(m, n)),
            rng.normal(size=(t, d)),
            lam(),
        )
        for m, n, d, t in shapes
    ]


@pytest.mark.part("repeated_predictions", points=1)
def test_least_squares_fits(student, rng):
    """Fits each training set on its own, with no penalty."""
    shapes = [(2, 3, 2, 3), (3, 4, 2, 2), (3, 3, 3, 3), (1, 3, 1, 1), (2, 2, 1, 4), (6, 9, 4, 5)]
    cases = fits(rng, shapes, lambda: 0.0)
    expect_all(student.repeated_predictions, cases).close_to(reference.repeated_predictions)


@pytest.mark.part("repeated_predictions", points=2)
def test_ridge_fits(student, rng):
    """Penalises every weight by λ, also with more features than examples, and with integers."""
    shapes = [(2, 3, 2, 3), (3, 2, 3, 2), (2, 1, 2, 1), (1, 4, 1, 2), (5, 8, 3, 6)]
    cases = fits(rng, shapes, lambda: away_from_one(rng))
    whole = [rng.integers(1, 9, shape) for shape in [(2, 3, 2), (2, 3), (3, 2)]]
    cases.append((*whole, rng.uniform(0.2, 0.7)))
    expect_all(student.repeated_predictions, cases).close_to(reference.repeated_predictions)


@pytest.mark.part("squared_bias", points=2)
def test_bias(student, rng):
    """Squares the distance from the mean prediction to the truth, at each point."""
    expect_all(student.squared_bias, with_truth(rng)).close_to(
        reference.squared_bias, atol=ROUNDOFF
    )


@pytest.mark.part("prediction_variance", points=2)
def test_variance(student, rng):
    """Averages the squared distance from the mean prediction, at each point."""
    cases = [(values,) for values in crowds(rng)]
    expect_all(student.prediction_variance, cases).close_to(
        reference.prediction_variance, atol=ROUNDOFF
    )


@pytest.mark.part("noise_variance", points=1)
def test_noise(student, rng):
    """Averages the squared distance of the observations from the truth, at each point."""
    expect_all(student.noise_variance, with_truth(rng)).close_to(
        reference.noise_variance, atol=ROUNDOFF
    )


@pytest.mark.part("expected_error", points=2)
def test_error(student, rng):
    """Averages over every pair of a fit and an observation, however many there are of each."""
    sizes = [(2, 2, 3), (3, 3, 2), (3, 2, 4), (2, 5, 3), (1, 3, 2), (3, 1, 1), (9, 20, 5)]
    cases = [(crowd(rng, m, t), crowd(rng, r, t)) for m, r, t in sizes]
    cases.append((rng.integers(-9, 0, (3, 2)), rng.integers(1, 9, (2, 2))))
    expect_all(student.expected_error, cases).close_to(reference.expected_error, atol=ROUNDOFF)


def curves(rng, plans):
    cases = []
    for m, n, t, degrees, lam in plans:
        xs = np.linspace(-1.3, 1.3, n) + rng.uniform(-0.1, 0.1, (m, n))
        x_test = rng.uniform(-1.5, 1.5, t)
        cases.append((xs, rng.normal(size=(m, n)), x_test, rng.normal(size=t), degrees, lam))
    return cases


@pytest.mark.part("tradeoff_curve", points=1)
def test_curve(student, rng):
    """Gives the mean squared bias and the mean variance for degrees 0, 1, 2 and so on."""
    plans = [(2, 3, 2, [0, 1], 0.0), (3, 4, 3, [0, 1, 2], 0.0), (5, 8, 4, [0, 1, 2, 3], 0.0)]
    expect_all(student.tradeoff_curve, curves(rng, plans)).close_to(reference.tradeoff_curve)


@pytest.mark.part("tradeoff_curve", points=2)
def test_curve_with_ridge(student, rng):
    """Uses λ, and takes the degrees as they are listed."""
    plans = [(2, 3, 2, [2]), (3, 4, 3, [3, 1]), (4, 3, 1, [4, 0, 2]), (3, 5, 4, [1, 1, 3])]
    cases = curves(rng, [(*plan, away_from_one(rng)) for plan in plans])
    expect_all(student.tradeoff_curve, cases).close_to(reference.tradeoff_curve)


@pytest.mark.part("weight_covariance", points=1)
def test_covariance(student, rng):
    """Gives the covariance of the least-squares weights, also for nearly duplicate features."""
    designs = [full_rank(rng, n, d) for n, d in [(3, 2), (2, 2), (3, 1), (8, 4)]]
    cases = [(X, away_from_one(rng), 0.0) for X in (*designs, correlated(rng, 5, 2, 100))]
    expect_all(student.weight_covariance, cases).close_to(reference.weight_covariance)


@pytest.mark.part("weight_covariance", points=2)
def test_ridge_covariance(student, rng):
    """Gives the covariance of the ridge weights, for any X."""
    designs = [full_rank(rng, n, d) for n, d in [(3, 2), (2, 3), (3, 1), (7, 4)]]
    designs += [with_repeated_column(rng, 4, 3), rng.integers(1, 6, (3, 2))]
    cases = [(X, away_from_one(rng), away_from_one(rng)) for X in designs]
    expect_all(student.weight_covariance, cases).close_to(reference.weight_covariance)
