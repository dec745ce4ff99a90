"""Whether a formula stands in a step's relation to a target, judged by values at random points."""

from collections.abc import Sequence

import numpy as np

from autograder.derivation.declaration import Relation
from autograder.derivation.evaluating import algebra
from autograder.derivation.evaluating.algebra import Identity, Value
from autograder.derivation.evaluating.evaluation import Evaluator, Point
from autograder.derivation.problems import Misfit
from autograder.derivation.tree import Node

_TOLERANCE = 1e-6


class Target:
    """A formula with its values. `unknown` takes that value wherever a link mentions it."""

    def __init__(
        self,
        tree: Node,
        relation: Relation,
        groups: Sequence[Sequence[Point]],
        evaluator: Evaluator,
        unknown: str = "",
    ) -> None:
        self.tree, self.relation, self.evaluator = tree, relation, evaluator
        self._values = [[evaluator.value(tree, point) for point in group] for group in groups]
        self.groups = [
            [{**point, unknown: value} for point, value in zip(*pair, strict=True)]
            for pair in zip(groups, self._values, strict=True)
        ]

    def matches(self, tree: Node) -> bool:
        """Raises what evaluating `tree` raises, and Misfit if it has another shape."""
        return all(
            holds(self.relation, self._checked(tree, group, needed[0]), needed)
            for group, needed in zip(self.groups, self._values, strict=True)
        )

    def factor(self, tree: Node) -> float | None:
        """The one number by which `tree` is off at every point, if there is one."""
        ratios = [
            _ratio(*(_varying(self.relation, each) for each in (got, needed)))
            for group, needed in zip(self.groups, self._values, strict=True)
            for got in [self._checked(tree, group, needed[0])]
        ]
        first = ratios[0]
        same = first and all(ratio and abs(ratio / first - 1) < _TOLERANCE for ratio in ratios)
        return first if same else None

    def _checked(self, tree: Node, group: Sequence[Point], like: Value) -> list[Value]:
        values = [algebra.sized(self.evaluator.value(tree, point), like) for point in group]
        if isinstance(values[0], Identity) or np.shape(values[0]) != np.shape(like):
            got, needed = (self.evaluator.describe(each, group[0]) for each in (values[0], like))
            raise Misfit(f"is {got}, where {needed} is needed", tree.start)
        return values


def holds(relation: Relation, got: Sequence[Value], needed: Sequence[Value]) -> bool:
    a, b = _varying(relation, got), _varying(relation, needed)
    if relation == "same_objective":
        return (_ratio(a, b) or 0) > 0 and np.abs(a).max() > 1e-12 * np.abs(np.array(got)).max()
    return _close(a, b)


def _varying(relation: Relation, values: Sequence[Value]) -> np.ndarray:
    array = np.array(values)
    return array.ravel() if relation == "equal" else (array[1:] - array[0]).ravel()


def _close(a: np.ndarray, b: np.ndarray) -> bool:
    return bool(np.abs(a - b).max() <= _TOLERANCE * np.abs(b).max() + 1e-11)


def _ratio(a: np.ndarray, b: np.ndarray) -> float | None:
    with np.errstate(all="ignore"):
        ratio = float(a @ b / (b @ b))
        return ratio if ratio and _close(a / ratio, b) else None
