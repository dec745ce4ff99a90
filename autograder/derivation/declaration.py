"""What an author declares: symbols with shapes, and a target for each step."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Literal

import numpy as np

from autograder.derivation.evaluating.algebra import Value
from autograder.derivation.evaluating.evaluation import CONSTANT, Evaluator, Point
from autograder.derivation.problems import Problem, Undefined
from autograder.derivation.reading.chain import Link
from autograder.derivation.reading.meaning import meaning
from autograder.derivation.reading.notation import Notation, factors, signature
from autograder.derivation.reading.parser import parse
from autograder.derivation.reading.tokens import tokenize
from autograder.derivation.tree import Node

Relation = Literal["equal", "up_to_constant", "same_objective"]
_POINTS = 4  # sets of sizes
_VALUES = {"equal": 1, "up_to_constant": 3, "same_objective": 3}  # of the variable, at each


@dataclass(frozen=True, eq=False)
class Step:
    """One tagged equation. docs/authors.md explains each field."""

    tag: str
    target: str
    relation: Relation = "equal"
    _: KW_ONLY
    variable: str = ""
    solves_for: str = ""
    forbids: Sequence[str] = ()
    follows: Sequence[str] = ()
    mistakes: Sequence[str] = ()
    alternatives: Sequence[str] = ()


@dataclass(frozen=True)
class Goal:
    """A step with its LaTeX read."""

    relation: Relation
    variable: str
    notation: Notation
    target: Node
    forbidden: frozenset[str]
    follows: list[Node]


class Derivation:
    """Raises ValueError on a declaration that cannot be used."""

    def __init__(
        self,
        symbols: Mapping[str, Sequence[str]],
        steps: Sequence[Step],
        *,
        rows: Mapping[str, str] = {},
        defined: Mapping[str, str] = {},
        names: Mapping[str, str] = {},
    ) -> None:
        self.steps = {step.tag: step for step in steps}
        self._drawn = {_symbol(name): tuple(map(_symbol, axes)) for name, axes in symbols.items()}
        if any(len(axes) > 2 for axes in self._drawn.values()):
            raise ValueError("a symbol is a scalar (), a vector ('n',) or a matrix ('n', 'd')")
        self.sizes = frozenset(size for axes in self._drawn.values() for size in axes)
        scalars = dict.fromkeys([*self.sizes, *map(_symbol, defined)], ())
        row_names = {_symbol(row): _symbol(matrix) for row, matrix in rows.items()}
        notation = Notation(scalars | self._drawn, row_names)
        self._defined = {_symbol(name): _read(latex, notation) for name, latex in defined.items()}
        calls = {}
        for call, latex in names.items():
            match factors(_syntax(call)):
                case (Node(kind="letter") as name, Node(kind="brackets") as brackets):
                    key, index = signature(name.text, brackets, notation)
                    calls[key] = index, _read(latex, notation)
                case _:
                    raise ValueError(f"{call} is not of the form p(a) or p(a | b)")
        self.goals: dict[str, Goal] = {}
        for step in steps:
            self.goals[step.tag] = self._goal(step, replace(notation, names=calls))
            try:
                self.points(step.tag, np.random.default_rng(0))
            except Problem as problem:
                raise ValueError(f"the target of {step.tag}: {problem}") from None

    def _goal(self, step: Step, notation: Notation) -> Goal:
        variable, unknown = (name and _symbol(name) for name in (step.variable, step.solves_for))
        forbidden = frozenset(map(_symbol, step.forbids)) | ({unknown} - {""})
        if step.relation not in _VALUES or (step.relation != "equal" and not variable):
            raise ValueError(
                f"{step.tag} needs one of the relations {', '.join(_VALUES)}, "
                "and a variable unless it is equal"
            )
        if undeclared := (forbidden | {variable}) - {"", *notation.shapes}:
            raise ValueError(f"{step.tag} names {min(undeclared)}, which is not declared")
        follows = [_read(latex, notation) for latex in step.follows]
        if (
            later := {n.text for tree in follows for n in tree.find("reference")}
            - self.goals.keys()
        ):
            raise ValueError(f"{step.tag} follows from {min(later)}, which is no earlier step")
        target, notation = _read(step.target, notation), replace(notation, unknown=unknown)
        return Goal(step.relation, variable, notation, target, forbidden, follows)

    def evaluator(self, goal: Goal) -> Evaluator:
        """A bare ∇ is taken over the step's variable, or else over the last vector declared."""
        vectors = [name for name, axes in self._drawn.items() if len(axes) == 1]
        return Evaluator(
            self.sizes, goal.variable or goal.notation.unknown or "".join(vectors[-1:])
        )

    def points(self, tag: str, rng: np.random.Generator) -> list[list[Point]]:
        """Groups of points that differ only in the step's variable, where the target exists."""
        goal, groups = self.goals[tag], []
        evaluator = self.evaluator(goal)
        for point in self._draw(rng):
            try:
                evaluator.value(goal.target, point)
            except Undefined:
                continue
            others = range(_VALUES[goal.relation] - 1)
            moved = [{goal.variable: self._random(goal.variable, point, rng)} for _ in others]
            groups.append([point, *(self._complete(dict(point) | each) for each in moved)])
            if len(groups) == _POINTS:
                return groups
        raise Undefined("it has a value at too few points")

    def _draw(self, rng: np.random.Generator) -> Iterator[Point]:
        """No two sizes are equal, and every other point has them in the opposite order."""
        sizes = sorted(self.sizes)
        for _ in range(10 * _POINTS):
            lengths = rng.permutation(len(sizes) + 2)[: len(sizes)] + 2.0
            for order in (lengths.tolist(), lengths.tolist()[::-1]):
                point: dict[str, Value] = dict(zip(sizes, order, strict=True))
                for name in (*self._drawn, CONSTANT):
                    point[name] = self._random(name, point, rng)
                yield self._complete(point)

    def _random(self, name: str, point: Point, rng: np.random.Generator) -> Value:
        """Scalars are positive."""
        shape = [int(np.asarray(point[size])) for size in self._drawn.get(name, ())]
        return rng.uniform(-1.5, 1.5, [*shape, 1][:2]) if shape else rng.uniform(0.6, 1.9)

    def _complete(self, point: dict[str, Value]) -> Point:
        for name, tree in self._defined.items():
            point[name] = Evaluator(self.sizes).value(tree, point)
        return point


def _symbol(latex: str) -> str:
    tokens = tokenize(latex)
    if [token.kind for token in tokens] != ["LETTER"]:
        raise ValueError(f"a symbol is one Latin or Greek letter, not {latex!r}")
    return tokens[0].text


def _syntax(latex: str) -> Node:
    return parse(Link(0, "", tokenize(latex)))


def _read(latex: str, notation: Notation) -> Node:
    try:
        return meaning(_syntax(latex), notation).readings(1)[0]
    except Problem as problem:
        raise ValueError(f"{latex}: {problem}, at {latex[problem.at :][:20]!r}") from None
