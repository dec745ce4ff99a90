"""Evaluates a semantic tree at a point."""

import math
from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import Any

import numpy as np

from autograder.derivation.errors import (
    MAX_OPERATIONS,
    MAX_TERMS,
    FormulaError,
    Invalid,
    ShapeMismatch,
    Undefined,
    UnknownName,
    Unreadable,
)
from autograder.derivation.evaluating import algebra, probability
from autograder.derivation.evaluating.algebra import Identity, ShapeError, Value
from autograder.derivation.evaluating.space import CONSTANT, Point, Space
from autograder.derivation.tree import Node

_MEANS = "means"  # the key of the expectations that are known, inside another one
_MOMENTS = ("mean", "variance", "covariance")
_ALGEBRA = """multiply dot inner divide transpose power pseudoinverse bars det trace log exp normal
    hadamard entry_power entry_product tanh sigmoid softmax diag"""
_OPERATIONS: dict[str, Callable[..., Value]] = {
    "add": lambda *terms: reduce(algebra.add, terms),
    "negate": partial(algebra.multiply, -1.0),
    "group": lambda a: a,
    "named": lambda a: a,
    **{name: getattr(algebra, name) for name in _ALGEBRA.split()},
}


class Evaluator:
    """Computes the value of a semantic tree: call `value(tree, point)`.

    All calls share one budget of operations, so that no formula can take long. A bare ∇ is taken
    over `variable`.
    """

    def __init__(self, space: Space, variable: str = "") -> None:
        self._space, self._variable = space, variable
        self._operations = 0
        self._terms = 1  # of the sums around the node in hand, multiplied

    def value(self, tree: Node, point: Point) -> Value:
        self._terms = 1
        try:
            with np.errstate(all="ignore"):
                value = self._value(tree, point)
        except Invalid:
            if undeclared := tree.undeclared():  # it is not understood, so it cannot be judged
                self._special(undeclared[0], point)
            raise
        if not (math.isfinite(value) if isinstance(value, float) else np.isfinite(value).all()):
            raise Undefined("has no finite value", tree.start)
        return value

    def check_budget(self, at: int = 0) -> None:
        if self._operations > MAX_OPERATIONS:
            raise Unreadable("it takes too long to work out", at)

    def describe(self, value: Value, point: Point) -> str:
        """Name a value's shape in the derivation's sizes, which differ at every point."""
        if isinstance(value, Identity):
            return "a square matrix"
        if isinstance(value, float):
            return "a number"
        names: dict[Any, str] = {point[size]: size for size in self._space.sizes}
        rows, columns = (names.get(length, str(length)) for length in value.shape)
        if "1" in (rows, columns):
            return f"a column of length {rows}" if columns == "1" else f"a row of length {columns}"
        article = "an" if rows[0] in "aefhilmnorsx" else "a"
        return f"{article} {rows}×{columns} matrix"

    def _value(self, node: Node, point: Point) -> Value:
        self._operations += 1
        kind = node.kind
        if kind == "symbol" and node.text in point:
            value: Value = point[node.text]
            return value
        if kind == "number":
            return float(node.text)
        if self._operations > MAX_OPERATIONS:
            self.check_budget(node.start)
        try:
            if not (operation := _OPERATIONS.get(kind)):
                return self._special(node, point)
            if len(args := node.args) == 1:  # one or two are quicker without a list
                return operation(self._value(args[0], point))
            if len(args) == 2:
                return operation(self._value(args[0], point), self._value(args[1], point))
            return operation(*[self._value(arg, point) for arg in args])
        except ShapeError as error:
            shapes = (self.describe(value, point) for value in error.values)
            raise ShapeMismatch(error.template.format(*shapes), node.start) from None
        except (ValueError, ZeroDivisionError, OverflowError):
            raise Undefined("has no value for some inputs", node.start) from None
        except FormulaError as problem:
            problem.at = problem.at or node.start
            raise

    def _special(self, node: Node, point: Point) -> Value:
        args = node.args
        match node.kind:
            case "symbol" if node.text in self._space.defined:
                return self._value(self._space.defined[node.text], point)
            case "constant":
                return float(point[CONSTANT])
            case "unknown" if f"_{node.text}" in point and not args:
                return float(point[f"_{node.text}"])
            case "unclear":
                raise Unreadable(node.text, node.start)
            case "ones":
                return np.ones((self._integer(args[0], point, MAX_TERMS), 1))
            case "unit":
                index, size = (self._integer(arg, point, MAX_TERMS) for arg in args)
                return np.eye(size, 1, 1 - index)
            case "call":
                return self._call(node, point)
            case "mean" | "variance" | "covariance":
                return self._moment(node, point)
            case "probability":
                listed = (self._expand_events(side, point) for side in args)
                sides = ([self._event(each, point) for each in events] for events in listed)
                return probability.conditional(point[probability.JOINT], *sides)
            case "marginal":
                each = (_with_values(point, {node.text: value}) for value in probability.VALUES)
                return reduce(algebra.add, (self._value(args[0], at) for at in each))
            case "identity" if args:
                return np.eye(self._integer(args[0], point, MAX_TERMS // 10))
            case "identity":
                return Identity()
            case "norm":
                return algebra.norm(self._value(args[0], point), node.text)
            case "entry" | "row":
                return self._entry(node, point)
            case "length":
                return float(np.shape(np.atleast_2d(self._value(args[0], point)))[int(node.text)])
            case "sum" | "prod":
                return self._sum_or_product(node, point)
            case "gradient":
                return self._gradient(node, point)
            case "argmin" | "argmax":
                return self._minimiser(node, point)
            case "at":
                changed: dict[str, Any] = {
                    each.text: 0 * np.array(point[each.text]) + self._value(each.args[0], point)
                    for each in args[1:]
                }
                return self._value(args[0], _with_values(point, changed))
        name = f"{node.text} is not one of the symbols" if node.text else "this is not understood"
        raise UnknownName(name, node.start)

    def _integer(self, node: Node, point: Point, most: float) -> int:
        value = algebra.number(self._value(node, point), "uses {} as an index or a size")
        if abs(value) > most:
            raise Unreadable(f"this is larger than {most:g}", node.start)
        if not value.is_integer():
            raise Invalid("uses a fraction as an index or a size", node.start)
        return int(value)

    def _entry(self, node: Node, point: Point) -> Value:
        array, *indices = self._value(node.args[0], point), *node.args[1:]
        axes = 2 if node.kind == "entry" and not algebra.is_column(array) else 1
        if not isinstance(array, np.ndarray) or len(indices) != axes:
            raise ShapeError("takes an entry of {}", array)
        place = []
        for index, length in zip(indices, array.shape, strict=False):
            if index.kind == "unknown" and f"_{index.text}" not in point and len(index.text) == 1:
                raise Invalid(f"uses the index {index.text} outside any sum over it", index.start)
            place.append(self._integer(index, point, MAX_TERMS + 1) - 1)
            if not 0 <= place[-1] < length:  # a slip, or another convention
                shape = self.describe(array, point)
                raise Unreadable(f"this index runs past the end of {shape}", node.start)
        if node.kind == "row":
            return np.asarray(array[place[0], :, None])
        return float(array[place[0], place[1] if place[1:] else 0])

    def _sum_or_product(self, node: Node, point: Point) -> Value:
        lowest, highest = (self._integer(limit, point, MAX_TERMS) for limit in node.args[:2])
        if lowest == 0 and node.args[2].find("entry", "row"):  # entries counted from 0
            lowest, highest = 1, highest + 1
        outer, indices = self._terms, range(lowest, highest + 1)
        self._terms *= max(len(indices), 1)
        if self._terms > MAX_TERMS:
            raise Unreadable(f"this has more than {MAX_TERMS} terms", node.start)
        name = node.text if node.text in point else f"_{node.text}"
        values = [self._value(node.args[2], _with_values(point, {name: float(i)})) for i in indices]
        self._terms = outer
        if not values:
            return 1.0 if node.kind == "prod" else 0.0
        return reduce(algebra.add if node.kind == "sum" else algebra.multiply, values)

    def _call(self, node: Node, point: Point) -> Value:
        parameters, body, is_entrywise = self._space.functions[node.text]
        if not is_entrywise:
            given = dict(zip(parameters, node.args, strict=True))
            return self._value(body.substitute("symbol", given), point)

        def function(entry: float) -> float:
            value = self._value(body, _with_values(point, {parameters[0]: entry}))
            return algebra.number(value, "needs a number, and has {}")

        return algebra.entrywise(function, self._value(node.args[0], point))

    def _moment(self, node: Node, point: Point) -> Value:
        """Compute a mean, variance or covariance exactly, over the few possible outcomes."""
        known: dict[Node, Value] = point.get(_MEANS, {})
        if node.text or node not in known:
            over = set(node.text.split()) or self._space.dependencies(*node.args, skipping=_MOMENTS)
            weights, outcomes = probability.outcomes(point[probability.DISTRIBUTIONS], over)
            inside = [{**point, **outcome, _MEANS: known} for outcome in outcomes]
            samples = [[self._value(arg, at) for at in inside] for arg in node.args]
            if node.kind == "mean":
                known[node] = probability.mean(weights, samples[0])
            else:
                known[node] = probability.covariance(weights, samples[0], samples[-1])
        return known[node]

    def _expand_events(self, events: Node, point: Point) -> Iterator[Node]:
        """Yield an event for each variable, with z_t and z_{1:t} written out."""
        for event in events.args:
            (value,) = event.args
            if value.kind != "nth":
                yield event
                continue
            ends = [self._integer(end, point, MAX_TERMS) for end in value.args]
            for index in range(ends[0], ends[-1] + 1):
                name = f"{event.text}_{index}"
                yield event.make("event", value.make("symbol", text=name), text=name)

    def _event(self, event: Node, point: Point) -> tuple[int, int]:
        """Return the axis of an event's variable in the joint table, and its value."""
        name, (value,) = event.text, event.args
        if name not in self._space.network:
            raise UnknownName(f"{name} is not a variable of the network", event.start)
        if (number := algebra.number(self._value(value, point), "is {}")) not in probability.VALUES:
            raise Unreadable("a variable is 0 or 1 here", event.start)
        return list(self._space.network).index(name), int(number)

    def _as_function(self, node: Node, point: Point) -> tuple[Callable[[Any], float], Any]:
        """Return the node's argument as a function of its variable, and the variable's value."""
        name = node.text or self._variable
        if name not in point or name in self._space.sizes:
            raise UnknownName("it is not clear which variable this is taken over", node.start)
        shape = np.shape(point[name])

        def function(flat: np.ndarray) -> float:
            at = _with_values(point, {name: flat.reshape(shape) if shape else float(flat[0])})
            if not isinstance(value := self._value(node.args[0], at), float):
                raise Unreadable("only a number can be differentiated or minimised", node.start)
            return -value if node.kind == "argmax" else value

        return function, np.array(point[name])

    def _gradient(self, node: Node, point: Point) -> Value:
        f, at = self._as_function(node, point)
        flat, steps = at.ravel(), 1e-4 * np.eye(at.size)
        slopes = np.array([f(flat + step) - f(flat - step) for step in steps]) / 2e-4
        return slopes.reshape(at.shape) if at.ndim else float(slopes[0])

    def _minimiser(self, node: Node, point: Point) -> Value:
        """Find a quadratic's optimum exactly, from its values at sums of unit vectors."""
        f, at = self._as_function(node, point)
        units = np.eye(at.size)
        centre = f(0 * units[0])
        up, down = (np.array([f(sign * unit) for unit in units]) for sign in (1, -1))
        slope, curvature = (up - down) / 2, np.diag(up + down - 2 * centre)
        for i, j in zip(*np.triu_indices(at.size, 1), strict=True):
            curvature[i, j] = curvature[j, i] = f(units[i] + units[j]) - up[i] - up[j] + centre
        best = -algebra.inverse(curvature) @ slope
        if not math.isclose(f(best), centre + slope @ best / 2, abs_tol=1e-7 * np.abs(up).max()):
            raise Unreadable("only the minimum of a quadratic can be found", node.start)
        if np.linalg.eigvalsh(curvature)[0] <= 0:
            raise Undefined("asks for an optimum that does not exist; check the signs", node.start)
        return best.reshape(at.shape) if at.ndim else float(best[0])


def _with_values(point: Point, values: Point) -> Point:
    """Copy a point with new values, and without its cached expectations, which may not hold."""
    changed = {**point, **values}
    changed.pop(_MEANS, None)
    return changed
