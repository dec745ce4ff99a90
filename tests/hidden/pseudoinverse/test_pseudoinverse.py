"""Every test of a yes-or-no answer holds inputs of both kinds, so that guessing earns nothing."""

import numpy as np
import pytest

from autograder import expect_all
from reference import pseudoinverse as reference

from ..matrices import (
    correlated,
    deceptive,
    full_rank,
    singular,
    with_mixed_column,
    with_repeated_column,
)
from ..off_limits import ready_made_least_squares
from .witness import why_not_another_solution

pytestmark = ready_made_least_squares


def independent(rng):
    """Tall, square or one column, with XᵀX invertible."""
    shapes = [(3, 2), (2, 2), (3, 1), (1, 1), (7, 4)]
    return [*(full_rank(rng, n, d) for n, d in shapes), correlated(rng, 5, 3, 150)]


def wide(rng):
    return [singular(rng, n, d, n) for n, d in [(2, 3), (1, 2), (3, 6)]]


def dependent(rng):
    """XᵀX is singular through a multiple, a mixture, a low rank, a duplicate, or zeros."""
    return [
        deceptive(rng),
        with_mixed_column(rng, 5, 3),
        singular(rng, 3, 3, 2),
        singular(rng, 3, 5, 2),
        singular(rng, 7, 5, 2),
        with_repeated_column(rng, 4, 3),
        with_repeated_column(rng, 4, 3, 0.0),
    ]


def rescaled(rng):
    """No absolute cutoff suits them all, and the last has a determinant that rounds to zero."""
    return [
        *(scale * full_rank(rng, 3, 2) for scale in (1e-6, 1e-20, 1e20)),
        deceptive(rng, 1e20),
        singular(rng, 3, 2, 1, 1e-20),
        with_mixed_column(rng, 5, 3, 1e20),
        1e-6 * rng.normal(size=(100, 40)),
    ]


def zeros(rng):
    return np.zeros((rng.integers(3, 7), 2))


@pytest.mark.part("gram_is_invertible", points=1)
def test_rank(student, rng):
    """Tells independent columns from too many, duplicated, dependent or zero ones."""
    cases = [(X,) for X in (*independent(rng), *wide(rng), *dependent(rng), zeros(rng))]
    expect_all(student.gram_is_invertible, cases).equal_to(reference.gram_is_invertible)


@pytest.mark.part("gram_is_invertible", points=1)
def test_rank_at_any_scale(student, rng):
    """Gives the same answer when X is tiny or huge."""
    cases = [(X,) for X in rescaled(rng)]
    expect_all(student.gram_is_invertible, cases).equal_to(reference.gram_is_invertible)


@pytest.mark.part("pseudoinverse", points=1)
def test_inverse_of_full_rank(student, rng):
    """Inverts tall, wide and square matrices of full rank."""
    cases = [(A,) for A in (*independent(rng), *wide(rng))]
    expect_all(student.pseudoinverse, cases).close_to(reference.pseudoinverse)


@pytest.mark.part("pseudoinverse", points=1.5)
def test_inverse_of_low_rank(student, rng):
    """Treats singular values that are only roundoff as zero."""
    cases = [(A,) for A in (*dependent(rng), zeros(rng), zeros(rng).T.copy())]
    expect_all(student.pseudoinverse, cases).close_to(reference.pseudoinverse)


@pytest.mark.part("pseudoinverse", points=1.5)
def test_inverse_at_any_scale(student, rng):
    """Tells real singular values from roundoff when A is tiny or huge."""
    cases = [(A,) for A in rescaled(rng)]
    expect_all(student.pseudoinverse, cases).close_to(reference.pseudoinverse)


def check_fits(student, rng, designs):
    cases = [(X, rng.normal(size=len(X))) for X in designs]
    expect_all(student.fit_least_squares, cases).close_to(reference.fit_least_squares)


@pytest.mark.part("fit_least_squares", points=1)
def test_unique_fit(student, rng):
    """Solves the normal equations when they have one solution."""
    check_fits(student, rng, independent(rng))


@pytest.mark.part("fit_least_squares", points=2)
def test_shortest_fit(student, rng):
    """Picks the solution of minimum norm for wide X and for dependent columns."""
    small = singular(rng, 3, 2, 1, 0.02)  # here a small ridge is wrong by more than roundoff
    check_fits(student, rng, [*wide(rng), *dependent(rng), small, zeros(rng)])


@pytest.mark.part("fit_least_squares", points=1)
def test_fit_at_any_scale(student, rng):
    """Finds the right weights when X is tiny or huge."""
    check_fits(student, rng, rescaled(rng))


@pytest.mark.part("another_solution", points=2)
def test_other_weights(student, rng):
    """Finds distant weights with the same predictions, or says that there are none."""
    designs = [*wide(rng), *dependent(rng), *independent(rng), zeros(rng)]
    cases = [(X, rng.normal(size=X.shape[1])) for X in designs]
    # These w have no component in the null space to drop, double or reverse.
    X = with_mixed_column(rng, 4, 3)
    cases += [(X, rng.normal(size=4) @ X), (X, np.zeros(3))]
    expect_all(student.another_solution, cases).satisfies(why_not_another_solution)


@pytest.mark.part("another_solution", points=1)
def test_other_weights_at_any_scale(student, rng):
    """Does the same when X is tiny or huge."""
    cases = [(X, rng.normal(size=X.shape[1])) for X in rescaled(rng)]
    cases.append((singular(rng, 2, 4, 2, 1e-6), rng.uniform(-0.4, 0.4, 4)))  # dropping w is no use
    expect_all(student.another_solution, cases).satisfies(why_not_another_solution)
