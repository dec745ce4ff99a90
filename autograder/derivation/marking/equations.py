"""Checks a line of working: an equation that need not be about the step's target."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise, product

from autograder.derivation.errors import FormulaError, Invalid, Unreadable
from autograder.derivation.evaluating.algebra import Value
from autograder.derivation.evaluating.space import Point
from autograder.derivation.marking.sides import Side
from autograder.derivation.marking.target import Target, are_equal, are_same_objective, is_constant
from autograder.derivation.tree import Node

Groups = Sequence[Sequence[Point]]


def first_false_side(sides: Sequence[Side], target: Target) -> Side | None:
    """Return the first side that cannot equal the one before it, however the two are read.

    A line may hold everywhere or only at a solution, and may drop a factor or a constant. A side
    that has no value is passed over, and keeps its problem.
    """
    valued = [side for side in sides if has_value(side, target)]
    if invalid := next((side for side in sides if isinstance(side.problem, Invalid)), None):
        return invalid
    for left, right in pairwise(valued):
        if not any(_agree(left, right, groups, target) for groups in _candidate_groups(target)):
            return right
    return None


def _candidate_groups(target: Target) -> Iterator[Groups]:
    yield target.goal.groups
    yield target.groups
    for goal in target.derivation.goals.values():
        if goal.notation.solves_for and goal is not target.goal:
            with suppress(FormulaError):
                yield Target(target.derivation, goal, goal.target).groups


def has_value(side: Side, target: Target) -> bool:
    """Return whether a reading has a value. Store that reading in `side`, or else the problem."""
    problems = []
    for tree in side.trees:
        try:
            values_at(tree, [target.groups[0][:1]], target)
            with suppress(Invalid):  # at other sizes it may turn out to be unreadable
                values_at(tree, [group[:1] for group in target.groups[1:2]], target)
        except FormulaError as problem:
            problems.append(problem)
        else:
            side.tree, side.problem = tree, None
            return True
    unread = (problem for problem in problems if isinstance(problem, Unreadable))
    side.problem = next(unread, problems[0] if problems else side.problem)
    return False


def values_at(tree: Node, groups: Groups, target: Target) -> list[list[Value]]:
    """Evaluate the tree at each point. A free index is set to 1 or 2, by group."""
    free, values = sorted(tree.free_indices()), []
    for turn, group in enumerate(groups):
        indices = {f"_{name}": 1.0 + (turn >> ord(name[0]) % 2) % 2 for name in free}
        values.append([target.evaluator.value(tree, {**point, **indices}) for point in group])
    return values


def have_same_value(a: Node, b: Node, groups: Groups, target: Target) -> bool:
    """Return whether both have a value, and the same one, at the first point of each group."""
    points = [group[:1] for group in groups]
    with suppress(FormulaError):
        return all(map(are_equal, values_at(a, points, target), values_at(b, points, target)))
    return False


def _agree(left: Side, right: Side, groups: Groups, target: Target) -> bool:
    def readings(side: Side) -> Iterator[tuple[Node, list[list[Value]]]]:
        for tree in side.trees:
            with suppress(FormulaError):
                yield tree, values_at(tree, groups, target)

    for (first, a), (second, b) in product(readings(left), readings(right)):
        is_open = first.find("constant") or second.find("constant")  # as in "where C = ..."
        if (
            all(map(are_equal, a, b))
            or all(map(are_same_objective, a, b))
            or (is_open and all(len(each) > 1 and is_constant(each) for each in (*a, *b)))
        ):
            left.tree, right.tree = first, second
            return True
    return False
