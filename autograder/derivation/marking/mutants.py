"""Answers that a step may not accept: small changes to its target, and two answers at once."""

from collections.abc import Iterator
from contextlib import suppress

from autograder.derivation.declaration import Derivation
from autograder.derivation.marking.relations import Target, are_equal
from autograder.derivation.problems import Problem
from autograder.derivation.reading.printing import latex
from autograder.derivation.tree import Node


def step_mutants(derivation: Derivation, tag: str) -> dict[str, str]:
    """Return LaTeX by name.

    In a step that must show its working, a changed target ends a listed right answer.
    """
    step, goal = derivation.steps[tag], derivation.goals[tag]
    target = Target(derivation, goal, goal.target)
    opening = f"{step.alternatives[0]} = " if step.shows and step.alternatives else ""
    found = {}
    for old, new, whole in _changes(target):
        before, after = (latex(each, step.target) if each else "nothing" for each in (old, new))
        found[latex(whole, step.target)] = f"{before} -> {after}"
    found.pop(latex(goal.target, step.target), None)
    mutants = {name: opening + formula for formula, name in found.items()}
    right = rf"\text{{Right}} = {opening}{step.target}"
    other = rf"\text{{Other}} = {next(iter(found))}"
    mutants["two answers, the right one first"] = rf"{right} \\ {other}"
    mutants["two answers, the right one last"] = rf"{other} \\ {right}"
    return mutants


def _changes(target: Target) -> Iterator[tuple[Node, Node | None, Node]]:
    """A part, what takes its place, and the whole that this gives."""
    tree, is_scaled_freely = target.tree, target.relation == "same_objective"

    def doubled(node: Node) -> Node:
        return node.make("multiply", node.make("number", text="2"), node)

    def negated(node: Node) -> Node:
        return node.args[0] if node.kind == "negate" else node.make("negate", node)

    constants = [tree.make("number", text=text) for text in "01"]
    for new in [] if tree.is_zero else [negated(tree), *[doubled(tree)] * (not is_scaled_freely)]:
        yield tree, new, new
    yield from ((tree, constant, constant) for constant in constants)
    for total in tree.find("add"):
        for term in total.args:
            others = [each for each in total.args if each is not term]
            changes = [(new, tree.replace(term, new)) for new in (negated(term), doubled(term))]
            for part, whole in [*changes, (None, tree.replace(total, total.with_args(*others)))]:
                if not _is_ignored(term, others, whole, target):
                    yield term, part, whole
    for node in tree.find("transpose"):
        if not _is_symmetric(node, target):
            yield node, node.args[0], tree.replace(node, node.args[0])


def _is_ignored(term: Node, others: list[Node], whole: Node, target: Target) -> bool:
    """Whether the relation is meant to overlook the change: to a constant, or of overall scale."""
    reached, variable = target.derivation.space.reached, target.goal.variable
    if target.relation == "equal":
        return False
    is_alone = target.relation == "same_objective" and variable not in reached(*others)
    with suppress(Problem):
        return (is_alone or variable not in reached(term)) and target.matches(whole)
    return False


def _is_symmetric(transpose: Node, target: Target) -> bool:
    with suppress(Problem):
        point = target.groups[0][0]
        return are_equal(
            *([target.evaluator.value(t, point)] for t in (transpose, *transpose.args))
        )
    return False
