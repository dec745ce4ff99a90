"""Random matrices on which every sound method agrees, for the regression suites."""

import numpy as np


def with_singular_values(rng, n, d, values):
    """An n × d matrix with these non-zero singular values and random singular vectors."""
    left, _, right = np.linalg.svd(rng.normal(size=(n, d)), full_matrices=False)
    return left[:, : len(values)] * values @ right[: len(values)]


def full_rank(rng, n, d):
    """Entries of order 1, and a condition number under 4."""
    return with_singular_values(rng, n, d, rng.uniform(0.5, 2, min(n, d)) * max(n, d) ** 0.5)


def correlated(rng, n, d, condition):
    """Full rank, with the given condition number."""
    return with_singular_values(rng, n, d, 3 * condition ** -np.linspace(0, 1, min(n, d)))


def integers(rng, *shape):
    """Small integers of both signs, none of them 0 or ±1."""
    return rng.integers(2, 7, shape) * (2 * rng.integers(0, 2, shape) - 1)


def full_rank_integers(rng, n, d):
    while True:
        X = integers(rng, n, d)
        if condition(X) < 20:
            return X


def away_from_one(rng):
    """A positive number that is close to neither its square, its root nor its reciprocal."""
    return float(rng.uniform(2.5, 6) ** (1 if rng.random() < 0.5 else -1))


def condition(X):
    """The ratio of the largest to the smallest singular value."""
    values = np.linalg.svd(X, compute_uv=False)
    return values[0] / values[-1] if values[-1] else np.inf


def cancels(result, terms):
    """Whether `result` is so small beside what it was computed from that roundoff decides it."""
    return np.abs(result).max() <= 1e-4 * np.abs(terms).max()
