"""Whether a true formula is an answer: it is worked out, shows what is asked, and is no copy."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache

from autograder.derivation.declaration import Derivation
from autograder.derivation.evaluating.algebra import Value
from autograder.derivation.evaluating.points import without_assumptions
from autograder.derivation.marking.findings import StepFinding
from autograder.derivation.marking.relations import Target, are_equal
from autograder.derivation.marking.sides import LEFT_UNDONE, read_side
from autograder.derivation.marking.working import values_at
from autograder.derivation.problems import Problem, Unreadable
from autograder.derivation.reading.chain import Chain, statements
from autograder.derivation.reading.markdown import macros_in
from autograder.derivation.tree import Node

_INDICES = range(1, 13)  # tried for the t of a factor under a product over t
_NAMES = ("call", "mean", "variance", "covariance", "probability")  # each stands for a formula
_PRODUCTS = ("multiply", "dot")
_ARITHMETIC = ("group", "number", "negate", "add", "divide", *_PRODUCTS)


def unfinished(tree: Node, target: Target) -> str:
    """Return why a formula, true or not, is no answer to the step, or else nothing."""
    if forbidden := tree.symbols() & target.goal.forbidden:
        return f"uses {min(forbidden)}, which this step's answer may not"
    if undone := tree.find(*LEFT_UNDONE):
        return f"still holds {LEFT_UNDONE[undone[0].kind]}"
    if any(_stands_for_answer(node, target) for node in tree.find("symbol", *_NAMES)):
        return "still holds the quantity that it is to work out"
    return ""


def _stands_for_answer(name: Node, target: Target) -> bool:
    """Whether one name, such as f'(z) or E[a], has the whole value that the step asks for.

    A name that the target is written with is allowed.
    """
    goal = target.goal
    whole = next(_parts(goal.target, ("group",)))
    if name.kind == "symbol":
        is_other = goal.notation.unknown[:1] not in ("", name.text[0])  # as x̄ is, for μ
        is_defined = name.text in target.derivation.space.defined
        is_allowed = is_other or not is_defined or name.text in whole.symbols()
    elif name.kind == "call":
        is_allowed = name.text in {call.text for call in whole.find("call")}
    else:
        is_allowed = name.kind == whole.kind and name.symbols() == whole.symbols()
    with suppress(Problem):
        return not is_allowed and target.matches(name)
    return False


def is_shown(trees: Sequence[Node], target: Target) -> bool:
    """Whether the links of a chain hold each formula that the step must show."""
    return all(_holds(trees, formula, target) for formula in target.goal.shows)


def _holds(trees: Sequence[Node], formula: Node, target: Target) -> bool:
    """Whether one tree holds every term of the formula or, if it has only one, every factor.

    They are compared without the network's assumptions, so that P(c | a, b) is not P(c | b).
    """
    points = [without_assumptions(target.derivation.space, group[0]) for group in target.groups]

    def values(tree: Node) -> Iterator[list[Value]]:
        free = tree.free_indices()
        for indices in [{f"_{free[0]}": float(i)} for i in _INDICES] if free else [{}]:
            with suppress(Problem):
                yield [target.evaluator.value(tree, {**point, **indices}) for point in points]

    terms = list(_parts(formula, ("add", "negate", "group")))
    parts = terms if terms[1:] else _parts(terms[0], (*_PRODUCTS, "group"))
    wanted = [each for part in parts for each in values(part)]
    for tree in trees:
        held = [each for node in tree.walk() for each in values(node)]
        if all(any(are_equal(each, part) for each in held) for part in wanted):
            return True
    return False


def _parts(tree: Node, joins: tuple[str, ...]) -> Iterator[Node]:
    if tree.kind not in joins:
        yield tree
    for arg in tree.args if tree.kind in joins else ():
        yield from _parts(arg, joins)


@lru_cache(maxsize=100)
def printed_formulas(derivation: Derivation, tag: str, question: tuple[str, ...]) -> list[Node]:
    """Return the formulas in a step's question that a student could copy as the answer.

    `question` is the handout's Markdown before the step. The target is among them only where the
    handout gives it as a result, or where it is one name: a mention of it asks nothing.
    """
    goal, found = derivation.goals[tag], []
    for chain in _printed_statements(question):
        for link in chain.links:
            for tree in read_side(link, goal.notation, goal).trees:
                is_mention = link is chain.links[0] and tree.kind not in _NAMES
                if not (is_mention and _spelling(tree) == _spelling(goal.target)):
                    found.append(tree)
    return found


def _printed_statements(question: tuple[str, ...]) -> Iterator[Chain]:
    macros = macros_in(question)
    for cell in question:
        with suppress(Unreadable):
            yield from statements(cell, macros)


def restates(findings: Sequence[StepFinding], printed: Sequence[Node], target: Target) -> bool:
    """Whether a cell with a right answer has only copies of `printed` formulas, or says a = a."""
    for finding in findings:
        trees = _work(finding, target.goal.notation.unknown)
        left = finding.sides[0].tree
        is_tautology = left and trees[1:] and all(_is_copy(tree, left, target) for tree in trees)
        is_copied = all(any(_is_copy(tree, each, target) for each in printed) for tree in trees)
        if not (is_tautology or is_copied):
            return False
    return True


def _work(finding: StepFinding, unknown: str) -> list[Node]:
    """Return the links that lead to an answer, or those of a true equation in the unknown."""
    if finding.kind == "right":
        sides = finding.sides[: finding.sides.index(finding.claimed[0]) + 1]
        return [side.tree for side in sides if side.tree and side.is_confirmed]
    trees = [side.tree for side in finding.sides if side.tree]
    is_equation = finding.kind == "true" and not finding.claimed
    return trees if is_equation and any(unknown in tree.symbols() for tree in trees) else []


def _is_copy(tree: Node, original: Node, target: Target) -> bool:
    """Whether it has the same value, from the same symbols and operations in any arrangement.

    Where the target is made of those too, the arrangement is what the step is about.
    """
    if (contents := _contents(tree)) != _contents(original):
        return False
    if contents == _contents(target.goal.target):
        return _spelling(tree) == _spelling(original)
    points = [group[:1] for group in target.goal.groups]
    with suppress(Problem):
        return all(map(are_equal, *(values_at(each, points, target) for each in (tree, original))))
    return False


def _contents(tree: Node) -> Counter[str]:
    return Counter(_label(node) for node in tree.walk() if node.kind not in _ARITHMETIC)


def _spelling(tree: Node) -> str:
    """Return a text that is the same whatever the brackets and the order of terms and factors."""
    if tree.kind == "group":
        return _spelling(tree.args[0])
    for joins in (("add",), _PRODUCTS, ("events",)):
        if tree.kind in joins:
            parts = sorted(map(_spelling, _parts(tree, (*joins, "group"))))
            return f"{joins[0]}({' '.join(parts)})"
    return f"{_label(tree)}({' '.join(map(_spelling, tree.args))})"


def _label(node: Node) -> str:
    """Leaves out the letter of an index, and the 2 of a norm."""
    is_named = node.kind in ("symbol", "number", "call", "event")
    return f"{node.kind} {node.text}" if is_named else node.kind
