"""Says how a wrong link is off, by finding the one small repair that would make it right."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, combinations, islice, permutations

from autograder.derivation.errors import FormulaError
from autograder.derivation.marking.equations import values_at
from autograder.derivation.marking.findings import Slip
from autograder.derivation.marking.form import shows_required, unfinished_reason
from autograder.derivation.marking.target import Target, are_equal
from autograder.derivation.reading.notation import Notation
from autograder.derivation.tree import Node

_MAX_REPAIRS = 250
_SIGN = Slip("sign", "The whole of it has the wrong sign.")
_TWO = Slip("factor_of_2", "It is off by a factor of 2.")


def find_slip(tree: Node, target: Target, working: Sequence[Node] | None) -> Slip:
    """Name a slip whose undoing gives the target, and not just its value by some accident.

    `working` is the rest of the chain if `tree` ends it. The two must then show what is asked.
    """
    repairs = islice(_repairs(tree, target.goal.notation), _MAX_REPAIRS)
    for slip, repaired in chain(_rescalings(tree, target), repairs):
        with suppress(FormulaError):
            if (
                target.matches(repaired)
                and unfinished_reason(repaired, target) in ("", unfinished_reason(tree, target))
                and _cancelling(repaired, target) <= _cancelling(tree, target)
                and (working is None or shows_required([*working, repaired], target))
            ):
                return slip
    for slip, damaged in _omissions(target.tree, target.space.dependencies(tree)):
        with suppress(FormulaError):
            if target.with_tree(damaged).matches(tree):
                return slip
    return Slip(None, "")


def _cancelling(tree: Node, target: Target) -> int:
    """Count the sums in a tree that come to zero, as a - a does."""
    count, points = 0, [group[:1] for group in target.groups]
    for total in tree.find("add"):
        with suppress(FormulaError):
            if all(are_equal(each, [0.0]) for each in values_at(total, points, target)):
                count += 1
    return count


def _rescalings(tree: Node, target: Target) -> Iterator[tuple[Slip, Node]]:
    with suppress(FormulaError):
        if factor := target.factor(tree):
            slip = Slip("constant_factor", f"It is {factor:.4g} times what it should be.")
            if factor < 0 and (target.relation == "same_objective" or abs(factor + 1) < 1e-6):
                slip = _SIGN
            elif abs(factor - 2) < 1e-6 or abs(factor - 0.5) < 1e-6:
                slip = _TWO
            yield slip, tree.make("divide", tree, tree.make("number", text=repr(factor)))


def _repairs(tree: Node, notation: Notation) -> Iterator[tuple[Slip, Node]]:
    def number(text: str) -> Node:
        return tree.make("number", text=text)

    def symbol(name: str) -> Node:
        return tree.make("symbol", text=name)

    def renamed(names: dict[str, str]) -> Node:
        return tree.substitute("symbol", {old: symbol(new) for old, new in names.items()})

    terms = [term for node in tree.find("add") for term in node.args if term.kind != "constant"]
    sizes = notation.sizes
    scalars = sorted(name for name, axes in notation.shapes.items() if not axes)
    used = [name for name in scalars if name in tree.symbols()]
    yield _SIGN, tree.make("negate", tree)
    for term in terms:
        slip = Slip("sign", "One of its terms has the wrong sign.")
        yield slip, tree.replace(term, term.make("negate", term))
    for term in (tree, *terms):
        slip = _TWO if term is tree else Slip("factor_of_2", "One term is off by a factor of 2.")
        for factor in ("2", "0.5"):
            yield slip, tree.replace(term, term.make("multiply", number(factor), term))
    for a, b in permutations(scalars, 2):
        if a in used and (a in sizes) == (b in sizes):
            yield Slip("wrong_symbol", f"It has {a} where {b} belongs."), renamed({a: b})
    for name in used:
        for exponent in ("2", "0.5", "-1"):
            raised = tree.make("power", symbol(name), number(exponent))
            repaired = tree.substitute("symbol", {name: raised})
            yield Slip("wrong_power", f"{name} has the wrong power."), repaired
    slip = Slip("wrong_power", "A square is missing.")
    yield slip, tree.make("power", tree, number("2"))
    for node in tree.find("norm", "group"):
        yield slip, tree.replace(node, node.make("power", node, number("2")))
    for node in tree.find("symbol"):
        for other in scalars:
            name = node.text
            if name in used and other != name and (other in sizes) == (name in sizes):
                slip = Slip("wrong_symbol", f"In one place it has {name} where {other} belongs.")
                yield slip, tree.replace(node, symbol(other))
    for a, b in combinations(used, 2):
        if (a in sizes) == (b in sizes):
            yield Slip("wrong_symbol", f"{a} and {b} have changed places."), renamed({a: b, b: a})
    for size in sizes:
        for term in (tree, *terms):
            what = "It" if term is tree else "One term"
            for kind in ("multiply", "divide"):
                slip = Slip("size_factor", f"{what} is off by a factor of {size}.")
                yield slip, tree.replace(term, term.make(kind, term, symbol(size)))
    for repaired in _without_a_term(tree):
        yield Slip("extra_term", "It has a term too many."), repaired


def _omissions(target: Node, used: set[str]) -> Iterator[tuple[Slip, Node]]:
    for damaged in _without_a_term(target):
        lost = ", ".join(sorted(target.symbols() - damaged.symbols() - used))
        question = f" Where has {lost} gone?" if len(lost) == 1 else ""
        yield Slip("missing_term", f"A term is missing.{question}"), damaged
    for node in target.find("power"):
        base, exponent = node.args
        if exponent.kind == "negate":
            damaged = target.replace(node, node.with_args(base, *exponent.args))
            yield Slip("missing_inverse", "An inverse is missing."), damaged


def _without_a_term(tree: Node) -> Iterator[Node]:
    for node in tree.find("add"):
        for term in node.args:
            yield tree.replace(node, node.with_args(*(t for t in node.args if t is not term)))
