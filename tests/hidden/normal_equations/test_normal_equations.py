import numpy as np
import pytest

from autograder import expect_all
from reference import normal_equations as reference

from ..matrices import away_from_one, correlated, full_rank
from ..off_limits import ready_made_least_squares


def points(rng, n):
    """Unsorted, and of both signs when there are several."""
    return rng.uniform(0.2, 1.6, n) * (-1) ** np.arange(n)


def integers(rng, n):
    """Of both signs, and none of them 0 or ±1."""
    return rng.integers(2, 7, n) * (-1) ** np.arange(n)


def problem(rng, n, d, scale=1.0):
    return scale * rng.normal(size=(n, d)), scale * rng.normal(size=n), rng.normal(size=d)


def ordinary_problems(rng):
    return [problem(rng, n, d) for n, d in [(3, 2), (4, 2), (3, 3), (5, 3), (8, 5), (120, 6)]]


def unusual_problems(rng):
    cases = [problem(rng, n, d) for n, d in [(3, 1), (2, 4), (1, 3), (1, 1), (5, 9)]]
    cases += [problem(rng, 5, 3, scale) for scale in (1e-3, 1e-7, 1e6)]
    return [*cases, (rng.normal(size=(4, 3)), rng.normal(size=4), np.zeros(3))]


@pytest.mark.part("polynomial_features", points=1)
def test_powers(student, rng):
    """Puts the powers of x in increasing order, a row for each point."""
    sizes = [(2, 2), (3, 1), (4, 2), (4, 3), (7, 5), (30, 4), (5, 12)]
    cases = [(points(rng, n), degree) for n, degree in sizes]
    expect_all(student.polynomial_features, cases).close_to(reference.polynomial_features)


@pytest.mark.part("polynomial_features", points=1)
def test_powers_at_the_edges(student, rng):
    """Handles degree 0, a single point, zeros, repeats, integers and large values."""
    cases = [(points(rng, n), degree) for n, degree in [(3, 0), (1, 0), (5, 0), (1, 3)]]
    cases += [
        (np.append(points(rng, 2), 0.0), 3),
        (np.tile(points(rng, 2), 2), 2),
        (integers(rng, 3), 3),
        (1e4 * points(rng, 4), 2),
        (1e4 * points(rng, 3), 6),
    ]
    # Years, whose sixth powers are beyond 64 bits.
    cases += [(rng.integers(1900, 2100, n), degree) for n, degree in [(1, 6), (2, 7), (3, 6)]]
    expect_all(student.polynomial_features, cases).close_to(reference.polynomial_features)


@pytest.mark.part("rbf_features", points=1)
def test_bumps(student, rng):
    """Gives a column of ones, then a bump of the right width for each centre."""
    cases = []
    for n, m in [(3, 2), (2, 2), (2, 3), (4, 3), (6, 4), (25, 8)]:
        width = away_from_one(rng)
        cases.append((width * points(rng, n), width * points(rng, m), width))
    expect_all(student.rbf_features, cases).close_to(reference.rbf_features)


@pytest.mark.part("rbf_features", points=1)
def test_bumps_at_the_edges(student, rng):
    """Handles one point, one centre, integers, and very narrow or wide bumps."""
    cases = [(points(rng, n), points(rng, m), rng.uniform(0.6, 0.9)) for n, m in [(3, 1), (1, 3)]]
    cases += [(integers(rng, n), points(rng, 2), int(rng.integers(3, 6))) for n in (1, 3, 4)]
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
    """Handles one row, one column, wide X, and tiny or huge residuals."""
    expect_all(student.mse_loss, unusual_problems(rng)).close_to(reference.mse_loss)


@pytest.mark.part("mse_gradient", points=1)
def test_gradient(student, rng):
    """Gives the gradient of the mean squared error."""
    expect_all(student.mse_gradient, ordinary_problems(rng)).close_to(reference.mse_gradient)


@pytest.mark.part("mse_gradient", points=1)
def test_gradient_at_the_edges(student, rng):
    """Handles one row, one column, wide X, and tiny or huge residuals."""
    expect_all(student.mse_gradient, unusual_problems(rng)).close_to(reference.mse_gradient)


@ready_made_least_squares
@pytest.mark.part("fit_normal_equations", points=2)
def test_fit(student, rng):
    """Finds the least-squares weights for noisy data."""
    x = np.linspace(-1, 1, 9) + rng.uniform(-0.1, 0.1, 9)
    designs = [full_rank(rng, n, d) for n, d in [(3, 2), (4, 2), (5, 3), (8, 4), (120, 8)]]
    designs += [reference.polynomial_features(x, degree) for degree in (1, 3)]
    cases = [(X, rng.normal(size=len(X))) for X in designs]
    expect_all(student.fit_normal_equations, cases).close_to(reference.fit_normal_equations)


@ready_made_least_squares
@pytest.mark.part("fit_normal_equations", points=2)
def test_fit_at_the_edges(student, rng):
    """Handles one column, square X, correlated features, and tiny or huge units."""
    designs = [full_rank(rng, n, d) for n, d in [(3, 1), (3, 3), (1, 1)]]
    designs += [correlated(rng, n, d, 200) for n, d in [(4, 2), (9, 4)]]
    # A zero in the corner stops elimination on X that does not pivot.
    designs.append(np.diag(rng.uniform(1, 2, 2))[::-1].copy())
    cases = [(X, rng.normal(size=len(X))) for X in designs]
    for x_unit, y_unit in [(1e-3, 1), (1e-6, 1), (1e-10, 1e-10), (1e8, 1), (1, 1e-9)]:
        cases.append((x_unit * full_rank(rng, 5, 3), y_unit * rng.normal(size=5)))
    # Well conditioned, yet the determinant of XᵀX rounds to zero.
    cases.append((1e-6 * rng.normal(size=(100, 40)), rng.normal(size=100)))
    expect_all(student.fit_normal_equations, cases).close_to(reference.fit_normal_equations)
