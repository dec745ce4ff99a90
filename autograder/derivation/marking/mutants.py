"""Makes answers that a step must refuse: small changes to its target, and two answers at once."""

from collections.abc import Iterator
from contextlib import suppress

from autograder.derivation.declaration import Derivation
from autograder.derivation.errors import FormulaError
from autograder.derivation.marking.target import Target, are_equal
from autograder.derivation.reading.printing import to_latex
from autograder.derivation.tree import Node


def step_mutants(derivation: Derivation, tag: str) -> dict[str, str]:
    """Return the LaTeX of each mutant, by name. With `shows`, it ends the first alternative."""
    step, goal = derivation.steps[tag], derivation.goals[tag]
    target = Target(derivation, goal, goal.target)
    opening = f"{step.alternatives[0]} = " if step.shows and step.alternatives else ""
    found = {}
    for old, new, whole in _changes(target):
        before, after = (to_latex(each, step.target) if each else "nothing" for each in (old, new))
        found[to_latex(whole, step.target)] = f"{before} -> {after}"
    found.pop(to_latex(goal.target, step.target), None)
    mutants = {name: opening + formula for formula, name in found.items()}
    right = rf"\text{{Right}} = {opening}{step.target}"
    other = rf"\text{{Other}} = {next(iter(found))}"
    mutants["two answers, the right one first"] = rf"{right} \\ {other}"
    mutants["two answers, the right one last"] = rf"{other} \\ {right}"
    return mutants


def _changes(target: Target) -> Iterator[tuple[Node, Node | None, Node]]:
    """Yield a part of the target, what takes its place, and the whole that this gives."""
    tree = target.tree

    def doubled(node: Node) -> Node:
        return node.make("multiply", node.make("number", text="2"), node)

    def negated(node: Node) -> Node:
        return node.args[0] if node.kind == "negate" else node.make("negate", node)

    replacements = [tree.make("number", text=text) for text in "01"]
    if not tree.is_zero:
        if target.relation != "same_objective":  # which overlooks a factor
            replacements.insert(0, doubled(tree))
        replacements.insert(0, negated(tree))
    yield from ((tree, new, new) for new in replacements)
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
    """Return whether the relation is meant to overlook a change, to a constant or of scale."""
    dependencies, variable = target.space.dependencies, target.goal.variable
    if target.relation == "equal":
        return False
    is_alone = target.relation == "same_objective" and variable not in dependencies(*others)
    with suppress(FormulaError):
        return (is_alone or variable not in dependencies(term)) and target.matches(whole)
    return False


def _is_symmetric(transpose: Node, target: Target) -> bool:
    with suppress(FormulaError):
        point, value = target.groups[0][0], target.evaluator.value
        return are_equal([value(transpose, point)], [value(transpose.args[0], point)])
    return False
