import numpy as np
import pytest

from autograder import expect_all
from reference import normal_equations as reference

from ..matrices import away_from_one, correlated, full_rank, full_rank_integers, integers

no_ready_made_fits = pytest.mark.off_limits(
    "numpy.linalg.lstsq",
    "numpy.linalg.pinv",
    "numpy.polyfit",
    "numpy.polynomial.polynomial.polyfit",
    "scipy.linalg.lstsq",
    "scipy.linalg.pinv",
    "scipy.linalg.pinvh",
    "scipy.sparse.linalg.lsqr",
    "scipy.sparse.linalg.lsmr",
)


def points(rng, n):
    """Unsorted, and of both signs when there are several."""
    return rng.uniform(0.2, 1.6, n) * (-1) ** np.arange(n)


def weighted_problem(rng, n, d, scale=1.0):
    return scale * rng.normal(size=(n, d)), scale * rng.normal(size=n), rng.normal(size=d)


def ordinary_problems(rng):
    shapes = [(3, 2), (4, 2), (3, 3), (5, 3), (8, 5), (40, 6)]
    return [weighted_problem(rng, n, d) for n, d in shapes]


def unusual_problems(rng):
    cases = [weighted_problem(rng, n, d) for n, d in [(1, 1), (3, 1), (1, 3), (2, 4), (5, 9)]]
    for n, d in [(3, 2), (7, 2), (11, 3)]:
        X, w = integers(rng, n, d), integers(rng, d)
        cases.append((X, X @ w + integers(rng, n), w))
    cases.append((integers(rng, 5, 2), integers(rng, 5), rng.normal(size=2)))
    cases.append((rng.normal(size=(4, 3)), rng.normal(size=4), np.zeros(3)))
    return cases + [weighted_problem(rng, 5, 3, scale) for scale in (1e-3, 1e-7, 1e6)]


@pytest.mark.part("polynomial_features", points=1)
def test_powers(student, rng):
    """Puts the powers of x in increasing order, a row for each point."""
    sizes = [(2, 2), (3, 1), (4, 2), (4, 3), (7, 5), (30, 4), (5, 12)]
    cases = [(points(rng, n), degree) for n, degree in sizes]
    expect_all(student.polynomial_features, cases).close_to(reference.polynomial_features)


@pytest.mark.part("polynomial_features", points=1)
def test_powers_at_the_edges(student, rng):
    """Handles degree 0, a single point, zeros, repeats, integers and large values."""
    cases = [(points(rng, n), degree) for n, degree in [(1, 0), (3, 0), (5, 0), (1, 3)]]
    cases += [
        (np.append(points(rng, 2), 0.0), 3),
        (np.tile(points(rng, 2), 2), 2),
        (integers(rng, 3), 3),
        (1e4 * points(rng, 4), 2),
        (1e4 * points(rng, 3), 6),
    ]
    expect_all(student.polynomial_features, cases).close_to(reference.polynomial_features)


@pytest.mark.part("rbf_features", points=1)
def test_bumps(student, rng):
    """Gives a column of ones, then a bump of the right width for each centre."""
    cases = []
    for n, m in [(2, 2), (3, 2), (2, 3), (4, 3), (6, 4), (25, 8)]:
        width = away_from_one(rng)
        cases.append((width * points(rng, n), width * points(rng, m), width))
    expect_all(student.rbf_features, cases).close_to(reference.rbf_features)


@pytest.mark.part("rbf_features", points=1)
def test_bumps_at_the_edges(student, rng):
    """Handles one point, one centre, integers, and very narrow or wide bumps."""
    cases = [(points(rng, n), points(rng, m), rng.uniform(0.6, 0.9)) for n, m in [(1, 3), (3, 1)]]
    cases += [
        (integers(rng, n), np.array([1, -1]) * integers(rng, 1), int(rng.integers(3, 6)))
        for n in (1, 3, 4)
    ]
    cases += [(s * points(rng, 3), s * points(rng, 2), s * 0.7) for s in (1e-6, 1e5)]
    x = points(rng, 4)
    cases += [(x, x[:2].copy(), 1e-3), (np.linspace(0, 7, 15), rng.uniform(0, 1, 2), 1.0)]
    expect_all(student.rbf_features, cases).close_to(reference.rbf_features)


@pytest.mark.part("mse_loss", points=1)
def test_loss(student, rng):
    """Averages the squared residuals."""
    expect_all(student.mse_loss, ordinary_problems(rng)).close_to(reference.mse_loss)


@pytest.mark.part("mse_loss", points=1)
def test_loss_at_the_edges(student, rng):
    """Handles one row, one column, wide X, integers, and tiny or huge residuals."""
    expect_all(student.mse_loss, unusual_problems(rng)).close_to(reference.mse_loss)


@pytest.mark.part("mse_gradient", points=1)
def test_gradient(student, rng):
    """Gives the gradient of the mean squared error."""
    expect_all(student.mse_gradient, ordinary_problems(rng)).close_to(reference.mse_gradient)


@pytest.mark.part("mse_gradient", points=1)
def test_gradient_at_the_edges(student, rng):
    """Handles one row, one column, wide X, integers, and tiny or huge residuals."""
    # Integers can cancel exactly, and no relative tolerance is fair to a gradient of zero.
    cases = [case for case in unusual_problems(rng) if reference.mse_gradient(*case).any()]
    expect_all(student.mse_gradient, cases).close_to(reference.mse_gradient)


@no_ready_made_fits
@pytest.mark.part("fit_normal_equations", points=2)
def test_fit(student, rng):
    """Finds the least-squares weights for noisy data."""
    shapes = [(3, 2), (4, 2), (5, 3), (8, 4), (40, 12)]
    cases = [(full_rank(rng, n, d), rng.normal(size=n)) for n, d in shapes]
    x = np.linspace(-1, 1, 9) + rng.uniform(-0.1, 0.1, 9)
    cases.append((reference.polynomial_features(x, 3), rng.normal(size=9)))
    expect_all(student.fit_normal_equations, cases).close_to(reference.fit_normal_equations)


@no_ready_made_fits
@pytest.mark.part("fit_normal_equations", points=2)
def test_fit_at_the_edges(student, rng):
    """Handles one column, square X, integers, correlated features, and tiny or huge units."""
    cases = [(full_rank(rng, n, d), rng.normal(size=n)) for n, d in [(1, 1), (3, 1), (3, 3)]]
    cases += [(full_rank_integers(rng, n, 2), integers(rng, n)) for n in (3, 4, 5, 7)]
    # A zero in the corner stops elimination on X that does not pivot.
    cases.append((np.diag(rng.uniform(1, 2, 2))[::-1].copy(), rng.normal(size=2)))
    cases += [(correlated(rng, n, d, 300), rng.normal(size=n)) for n, d in [(4, 2), (9, 4)]]
    for x_unit, y_unit in [(1e-3, 1), (1e-6, 1), (1e-10, 1e-10), (1e8, 1), (1, 1e-9)]:
        cases.append((x_unit * full_rank(rng, 5, 3), y_unit * rng.normal(size=5)))
    cases = [(X, y) for X, y in cases if (y @ X).any()]  # as for a gradient of zero
    expect_all(student.fit_normal_equations, cases).close_to(reference.fit_normal_equations)
