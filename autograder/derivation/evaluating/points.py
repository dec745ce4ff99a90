"""Draws the points at which formulas are compared."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from autograder.derivation.evaluating import algebra, chance
from autograder.derivation.evaluating.algebra import Value
from autograder.derivation.evaluating.evaluation import Evaluator
from autograder.derivation.evaluating.space import CONSTANT, DOMAINS, Moments, Point, Space
from autograder.derivation.problems import Undefined
from autograder.derivation.tree import Node

POINTS = 4  # sets of sizes
_VALUES = 3  # of the variable, at each
# Over four points each scalar has both signs, and its neighbours have them in other orders.
_SIGNS = ((1, -1, 1, -1), (1, -1, -1, 1), (1, 1, -1, -1), (-1, 1, 1, 1), (-1, -1, -1, 1))


def groups(space: Space, target: Node, variable: str, seed: int = 0) -> list[list[Point]]:
    """Groups of points that differ only in the variable, and at which the target has a value."""
    rng = np.random.default_rng(seed)
    found: list[list[Point]] = []
    for sizes in _sizes(space, rng):
        point = _point(space, sizes, len(found), rng)
        turns = range(len(found) + 1, len(found) + _VALUES) if variable in space.drawn else ()
        group = [
            point,
            *({**point, variable: _value(space, variable, point, t, rng)} for t in turns),
        ]
        try:
            for each in group:
                Evaluator(space, variable).value(target, each)
        except Undefined:
            continue
        found.append(group)
        if len(found) == POINTS:
            return found
    raise Undefined("it has a value at too few points")


def without_assumptions(space: Space, point: Point) -> Point:
    """With a joint in which every variable depends on every other."""
    names = list(space.network)
    complete = {name: names[:at] for at, name in enumerate(names)}
    return {**point, chance.JOINT: chance.joint(complete, np.random.default_rng(0))}


def _sizes(space: Space, rng: np.random.Generator) -> Iterator[dict[str, Any]]:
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


def _point(space: Space, point: dict[str, Any], turn: int, rng: np.random.Generator) -> Point:
    point[CONSTANT] = rng.uniform(0.6, 1.9)
    for name in space.drawn:
        point[name] = _value(space, name, point, turn, rng)
    point |= {name: float(rng.choice(chance.VALUES)) for name in space.network}
    point[chance.JOINT] = chance.joint(space.network, rng)
    point[chance.LAWS] = []
    for names, moments in space.random.items():
        point[chance.LAWS].append(law := _law(space, names, moments, point, rng))
        point |= law.outcomes[0]
    return point


def _value(space: Space, name: str, point: Point, turn: int, rng: np.random.Generator) -> Value:
    shape = [int(point[size]) for size in space.drawn[name]]
    domain = DOMAINS[space.domains.get(name, "real" if shape else "positive")]
    if shape:
        return domain(rng.uniform(-1, 1, [*shape, 1][:2]))
    if space.domains.get(name) not in ("real", "binary"):
        return float(domain(rng.uniform(-1, 1, 1))[0])
    signed = [each for each in space.drawn if space.domains.get(each) in ("real", "binary")]
    sign = _SIGNS[signed.index(name) % len(_SIGNS)][turn % POINTS]
    return float(domain(sign * rng.uniform(0.3, 1, 1))[0])


def _law(
    space: Space, names: tuple[str, ...], moments: Moments, point: Point, rng: np.random.Generator
) -> chance.Law:
    """With enough outcomes that no entry follows from the others."""
    count = sum(np.size(point[name]) for name in names) + 2
    weights = rng.uniform(0.3, 1, count)
    weights /= weights.sum()
    outcomes = [{name: _value(space, name, point, t, rng) for name in names} for t in range(count)]
    if moments != Moments():
        name, value = names[0], Evaluator(space).value
        samples = np.array([np.ravel(outcome[name]) for outcome in outcomes])
        centre = np.ravel(value(moments.mean, point)) if moments.mean else weights @ samples
        if moments.variance:
            identity = np.eye(samples.shape[1])
            variance = np.asarray(algebra.multiply(value(moments.variance, point), identity))
            root = np.linalg.cholesky(np.atleast_2d(variance))
            samples = chance.standardised(samples, weights) @ root.T
        samples += centre - weights @ samples
        outcomes = [{name: row[:, None] if space.drawn[name] else float(row[0])} for row in samples]
    return chance.Law(weights.tolist(), outcomes)
