"""Draws the points at which formulas are compared."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from autograder.derivation.errors import Undefined
from autograder.derivation.evaluating import algebra, probability
from autograder.derivation.evaluating.algebra import Value
from autograder.derivation.evaluating.evaluation import Evaluator
from autograder.derivation.evaluating.space import CONSTANT, DOMAINS, Moments, Point, Space
from autograder.derivation.tree import Node

POINTS = 4  # sets of sizes
_VALUES = 3  # of the variable, at each
# Over four points each scalar has both signs, and its neighbours have them in other orders.
_SIGNS = ((1, -1, 1, -1), (1, -1, -1, 1), (1, 1, -1, -1), (-1, 1, 1, 1), (-1, -1, -1, 1))


def draw_groups(space: Space, target: Node, variable: str, seed: int = 0) -> list[list[Point]]:
    """Draw groups of points where `target` has a value. Within each, only `variable` differs."""
    rng = np.random.default_rng(seed)
    found: list[list[Point]] = []
    for sizes in _draw_sizes(space, rng):
        point = _draw_point(space, sizes, len(found), rng)
        group = [point]
        if variable in space.drawn:
            for turn in range(len(found) + 1, len(found) + _VALUES):
                group.append({**point, variable: _draw(space, variable, point, turn, rng)})
        try:
            for each in group:
                Evaluator(space, variable).value(target, each)
        except Undefined:
            continue
        found.append(group)
        if len(found) == POINTS:
            return found
    raise Undefined("it has a value at too few points")


def with_complete_network(space: Space, point: Point) -> Point:
    """Copy a point with a joint table in which every variable depends on every other."""
    names = list(space.network)
    complete = {name: names[:at] for at, name in enumerate(names)}
    return {**point, probability.JOINT: probability.joint(complete, np.random.default_rng(0))}


def _draw_sizes(space: Space, rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    """Yield sizes that differ from each other, in one order and then in the opposite one.

    The first three sets all differ, or a constant could pass for a formula in the sizes.
    """
    names, seen = sorted(space.sizes), set[tuple[float, ...]]()
    for _ in range(10 * POINTS):
        lengths = (rng.permutation(len(names) + 2)[: len(names)] + 2.0).tolist()
        for order in (tuple(lengths), tuple(lengths[::-1])):
            if not names or order not in seen or len(seen) >= 3:
                seen.add(order)
                yield dict(zip(names, order, strict=True))


def _draw_point(space: Space, point: dict[str, Any], turn: int, rng: np.random.Generator) -> Point:
    point[CONSTANT] = rng.uniform(0.6, 1.9)
    for name in space.drawn:
        point[name] = _draw(space, name, point, turn, rng)
    point |= {name: float(rng.choice(probability.VALUES)) for name in space.network}
    point[probability.JOINT] = probability.joint(space.network, rng)
    point[probability.DISTRIBUTIONS] = []
    for names, moments in space.random.items():
        distribution = _distribution(space, names, moments, point, rng)
        point[probability.DISTRIBUTIONS].append(distribution)
        point |= distribution.outcomes[0]
    return point


def _draw(space: Space, name: str, point: Point, turn: int, rng: np.random.Generator) -> Value:
    shape = [int(point[size]) for size in space.drawn[name]]
    domain = DOMAINS[space.domains.get(name, "real" if shape else "positive")]
    if shape:
        return domain(rng.uniform(-1, 1, [*shape, 1][:2]))
    if space.domains.get(name) not in ("real", "binary"):
        return float(domain(rng.uniform(-1, 1, 1))[0])
    signed = [each for each in space.drawn if space.domains.get(each) in ("real", "binary")]
    sign = _SIGNS[signed.index(name) % len(_SIGNS)][turn % POINTS]
    return float(domain(sign * rng.uniform(0.3, 1, 1))[0])


def _distribution(
    space: Space, names: tuple[str, ...], moments: Moments, point: Point, rng: np.random.Generator
) -> probability.Distribution:
    """Draw a distribution with enough outcomes that no entry follows from the others."""
    count = sum(np.size(point[name]) for name in names) + 2
    weights = rng.uniform(0.3, 1, count)
    weights /= weights.sum()
    outcomes = [{name: _draw(space, name, point, t, rng) for name in names} for t in range(count)]
    if moments != Moments():
        name, value = names[0], Evaluator(space).value
        samples = np.array([np.ravel(outcome[name]) for outcome in outcomes])
        centre = np.ravel(value(moments.mean, point)) if moments.mean else weights @ samples
        if moments.variance:
            identity = np.eye(samples.shape[1])
            variance = np.asarray(algebra.multiply(value(moments.variance, point), identity))
            root = np.linalg.cholesky(np.atleast_2d(variance))
            samples = probability.standardised(samples, weights) @ root.T
        samples += centre - weights @ samples
        outcomes = [{name: row[:, None] if space.drawn[name] else float(row[0])} for row in samples]
    return probability.Distribution(weights.tolist(), outcomes)
