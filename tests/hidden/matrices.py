"""Random matrices on which every sound method agrees, for the regression suites."""

from contextlib import suppress

import numpy as np

EPSILON = np.finfo(float).eps


def with_singular_values(rng, n, d, values):
    """An n × d matrix with these non-zero singular values and random singular vectors."""
    left, _, right = np.linalg.svd(rng.normal(size=(n, d)), full_matrices=False)
    return left[:, : len(values)] * values @ right[: len(values)]


def of_rank(rng, n, d, rank):
    """Entries of order 1, and non-zero singular values within a factor of 4."""
    return with_singular_values(rng, n, d, rng.uniform(0.5, 2, rank) * max(n, d) ** 0.5)


def full_rank(rng, n, d):
    return of_rank(rng, n, d, min(n, d))


def correlated(rng, n, d, condition):
    """Full rank, with the given condition number."""
    return with_singular_values(rng, n, d, 3 * condition ** -np.linspace(0, 1, min(n, d)))


def singular(rng, n, d, rank, scale=1.0):
    """Of a rank below d, which only roundoff hides."""
    return _until_fair(lambda: scale * of_rank(rng, n, d, rank), rank)


def with_mixed_column(rng, n, d, scale=1.0):
    """Of rank d - 1: one column, in any place, is a mixture of two others."""

    def draw():
        X = full_rank(rng, n, d - 1)
        mixture = X[:, :2] @ rng.uniform(0.3, 0.9, 2)
        return scale * np.column_stack([X, mixture])[:, rng.permutation(d)]

    return _until_fair(draw, d - 1)


def with_repeated_column(rng, n, d, factor=1.0):
    """Of rank d - 1: one column, in any place, is `factor` times another."""

    def draw():
        X = full_rank(rng, n, d - 1)
        return np.column_stack([X, factor * X[:, 0]])[:, rng.permutation(d)]

    return _until_fair(draw, d - 1, exact=factor in (0, 1))


def deceptive(rng, scale=1.0):
    """3 × 2 and of rank 1, yet roundoff makes XᵀX pass every test for being positive definite.

    At a scale of 1, the lesser singular value is also above epsilon, and below 1e-15.
    """
    while True:
        X = scale * rng.uniform(1.2, 2.2, (24, 3, 1)) * rng.uniform(0.7, 1.2, (24, 1, 2))
        s = np.linalg.svd(X, compute_uv=False)
        for each in X[(s[:, 1] > EPSILON * scale) & (s[:, 1] < 0.6 * EPSILON * s[:, 0])]:
            gram = each.T @ each
            low, high = np.linalg.eigvalsh(gram)
            if 0 < low < 0.6 * EPSILON * high and np.linalg.det(gram) > 0:
                with suppress(np.linalg.LinAlgError):
                    np.linalg.cholesky(gram)
                    if np.linalg.cond(gram) > 1 / (0.6 * EPSILON):
                        return each.copy()


def _until_fair(draw, rank, exact=False):
    """A matrix whose rank even a cutoff of one epsilon finds, from X or from XᵀX.

    Unless the dependence is `exact`, roundoff must also show, so that a test for zero is fooled.
    """
    while True:
        X = draw()
        gram = X.T @ X
        spectra = [np.linalg.svd(X, compute_uv=False), np.linalg.svd(gram, compute_uv=False)]
        if all(np.all(s[rank:] < 0.6 * EPSILON * s[0]) for s in spectra) and (
            exact or (all(s.all() for s in spectra) and np.linalg.slogdet(gram).sign)
        ):
            return X


def away_from_one(rng):
    """A positive number that is close to neither its square, its root nor its reciprocal."""
    return float(rng.uniform(2.5, 6) ** (1 if rng.random() < 0.5 else -1))


def has_clear_rank(X):
    """Whether each singular value is either roundoff or above a thousandth of the largest."""
    values = np.linalg.svd(X, compute_uv=False)
    return bool(np.all((values > 1e-3 * values[0]) | (values <= EPSILON * values[0])))


def cancels(A, b):
    """Whether A @ b is so small beside its own terms that roundoff decides it."""
    return np.abs(A @ b).max() <= 1e-4 * (np.abs(A) @ np.abs(b)).max()
