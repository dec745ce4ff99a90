"""Small finite distributions: random variables with given moments, and a Bayes net's joint."""

import math
from collections.abc import Mapping, Sequence, Set
from functools import reduce
from itertools import product
from typing import NamedTuple

import numpy as np

from autograder.derivation.errors import Undefined
from autograder.derivation.evaluating import algebra
from autograder.derivation.evaluating.algebra import Value

DISTRIBUTIONS, JOINT = "laws", "joint"  # keys of a point
VALUES = (0.0, 1.0)  # of a network's variable


class Distribution(NamedTuple):
    """A finite distribution of variables that may depend on each other, and on no others."""

    weights: list[float]
    outcomes: list[dict[str, Value]]


def standardised(samples: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Shift and scale outcomes, one a row, to have mean 0 and the identity as covariance."""
    centred = samples - weights @ samples
    spread = np.linalg.cholesky(centred.T @ (weights[:, None] * centred))
    return np.linalg.solve(spread, centred.T).T


def outcomes(distributions: Sequence[Distribution], names: Set[str]) -> Distribution:
    """Return the product of those distributions that govern one of `names`."""
    involved = [zip(*d, strict=True) for d in distributions if names & d.outcomes[0].keys()]
    combined = list(product(*involved))
    return Distribution(
        [math.prod(weight for weight, _ in each) for each in combined],
        [{name: v for _, values in each for name, v in values.items()} for each in combined],
    )


def mean(weights: Sequence[float], values: Sequence[Value]) -> Value:
    return reduce(algebra.add, map(algebra.multiply, map(float, weights), values))


def covariance(weights: Sequence[float], a: Sequence[Value], b: Sequence[Value]) -> Value:
    def centred(values: Sequence[Value]) -> list[Value]:
        shift = algebra.multiply(-1.0, mean(weights, values))
        return [algebra.add(value, shift) for value in values]

    left, right = centred(a), centred(b)
    return mean(weights, list(map(algebra.multiply, left, map(algebra.transpose, right))))


def joint(parents: Mapping[str, Sequence[str]], rng: np.random.Generator) -> np.ndarray:
    """Draw a Bayes net's joint table, with an axis for each variable."""
    table = np.ones([len(VALUES)] * len(parents))
    for axis, (name, own) in enumerate(parents.items()):
        shape = [len(VALUES) if other in (name, *own) else 1 for other in parents]
        factor = rng.uniform(0.1, 1, shape)
        table = table * factor / factor.sum(axis, keepdims=True)
    return table


def conditional(
    table: np.ndarray, of: Sequence[tuple[int, int]], given: Sequence[tuple[int, int]] = ()
) -> float:
    """Return P(of | given) from a joint table. An event is an axis and a value."""

    def mass(events: Sequence[tuple[int, int]]) -> float:
        fixed = dict(events)
        if len(fixed) < len(set(events)):
            return 0.0
        return float(table[tuple(fixed.get(axis, slice(None)) for axis in range(table.ndim))].sum())

    if not (condition := mass(given)):
        raise Undefined("is conditioned on something impossible")
    return mass([*of, *given]) / condition
