"""Reads one link of a chain, and finds whether it is a formula or only names something."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from autograder.derivation.declaration import Goal
from autograder.derivation.errors import MAX_READINGS, FormulaError, UnknownName, Unreadable
from autograder.derivation.evaluating.space import Space
from autograder.derivation.reading.chain import Link
from autograder.derivation.reading.notation import Notation
from autograder.derivation.reading.semantics import interpret
from autograder.derivation.tree import OPTIMA, Node

_MAX_LABEL = 40  # tokens
UNEVALUATED = {
    "gradient": "a derivative",
    **dict.fromkeys(OPTIMA, "an optimisation"),
    "named": "a name in place of a formula",
    "normal": "a density by name",
}


@dataclass(eq=False)
class Side:
    """A link with its readings. Checking it fills in `tree`, `problem` and `is_confirmed`."""

    link: Link
    trees: list[Node] = field(default_factory=list)  # every reading, the likeliest first
    label: Node | None = None  # with a "hole" for the name in it, as in 2σ² J(w)
    problem: FormulaError | None = None
    tree: Node | None = None  # the reading that counted
    is_confirmed: bool = False  # to be what its chain claims

    @property
    def is_zero(self) -> bool:
        return bool(self.trees) and self.trees[0].is_zero

    @property
    def is_only_named(self) -> bool:
        """Return whether the side turned out to be a label with no value of its own."""
        has_none = not self.tree and (isinstance(self.problem, UnknownName) or not self.problem)
        return has_none and self.label is not None

    @property
    def is_name(self) -> bool:
        """Return whether the side only names things, as ∇J(w) and "noise / signal" do."""
        if self.label and self.label.kind == "hole":
            return True
        return any(tree.find("unknown") and not tree.symbols() for tree in self.trees[:1])

    @property
    def has_words(self) -> bool:
        """Return whether a word stands for a part of the side, as in "noise + Var(a)"."""
        names = (node.text for tree in self.trees[:1] for node in tree.find("unknown"))
        return any(len(name) > 2 and name[:3].isalpha() for name in names)


def read_side(link: Link, notation: Notation, goal: Goal) -> Side:
    """Interpret a link in every plausible way. One that is unreadable keeps its problem."""
    try:
        tree = interpret(link.syntax, notation)
        trees = tree.readings(MAX_READINGS + 1)
    except Unreadable as problem:
        return Side(link, problem=problem)
    if trees[MAX_READINGS:]:
        trees[-1] = tree.make("unclear", text="it can be read in too many ways")
    with suppress(Unreadable):  # other conventions, each kept up through the whole link
        if tree.find("row"):
            trees += [each.rewrite(_as_row) for each in trees]
        if tree.find("hadamard", "diag", "ones", "call", "tanh", "sigmoid", "softmax"):
            trees += [each.rewrite(_by_entries) for each in trees]
        if tree.symbols() & goal.solved.keys():
            trees += [each.substitute("symbol", goal.solved) for each in trees]
    side = Side(link, trees)
    if len(link.tokens) <= _MAX_LABEL:
        names = (token.text for token in link.tokens if token.text not in notation.shapes)
        has_estimate = tree.size < 6 and not tree.symbols().isdisjoint(notation.estimated)
        if notation.local or has_estimate or any(map(notation.declared, names)):
            with suppress(Unreadable):
                tree = interpret(link.syntax, replace(notation, local={}, is_lenient=False))
        side.label = _with_hole(tree.readings(1)[0], notation)
    return side


def _as_row(node: Node) -> Node | None:
    return node.make("transpose", node) if node.kind == "row" else None


def _by_entries(node: Node) -> Node | None:
    if not (kind := {"power": "entry_power", "multiply": "entry_product"}.get(node.kind)):
        return None
    return node.make(kind, *(arg.rewrite(_by_entries) for arg in node.args))


def _with_hole(tree: Node, notation: Notation) -> Node | None:
    name = tree
    while name.kind in ("log", "gradient", "group", *OPTIMA):
        name = name.args[0]
    if name.kind == "unknown":
        return None if name.text == "…" or name.find("nth") else tree.make("hole", tree)
    place = 0
    if tree.kind in ("multiply", "dot", "divide"):
        place = 0 if tree.kind == "divide" or tree.args[0].find("unknown") else 1
        factor = tree.args[1 - place]
        if factor.find("unknown") or any(notation.shapes.get(each) for each in factor.symbols()):
            return None
    elif tree.kind not in ("negate", "group", "transpose", "entry"):
        return None
    inner = _with_hole(tree.args[place], notation)
    return tree.with_args(*tree.args[:place], inner, *tree.args[place + 1 :]) if inner else None


def presented_formulas(trees: Sequence[Node], goal: Goal) -> list[Node]:
    """Replace each "argmin of J" by J, unless the step asks for the minimiser itself."""
    return [each for tree in trees for each in _presented(tree, goal)]


def _presented(tree: Node, goal: Goal) -> list[Node]:
    if tree.kind not in OPTIMA or goal.notation.solves_for:
        return [tree]
    bodies = [body := tree.args[0]]
    if goal.relation != "same_objective" or tree.kind == "argmin":
        return bodies
    if body.find("named", "normal", "exp"):  # a density peaks where its log does
        bodies.append(body.make("named", body.make("log", body)))
    return [each.make("negate", each) for each in bodies]


def without_constants(tree: Node, variable: str, space: Space) -> tuple[Node, list[Node]]:
    """Return the tree without the terms that cannot depend on the variable, and those terms."""
    dropped: list[Node] = []

    def varies(node: Node) -> bool:
        vague = (each.text.partition("_")[0] for each in node.find("unknown"))
        return variable in space.dependencies(node) or any(n[1:] or not n.isalpha() for n in vague)

    def pruned(node: Node) -> Node:
        args = node.args
        if node.kind == "add" and (kept := list(filter(varies, args))):
            dropped.extend(term for term in args if term not in kept)
            return node.with_args(*map(pruned, kept)) if kept[1:] else pruned(kept[0])
        is_scaled = node.kind in ("multiply", "dot") and not varies(args[0])
        if is_scaled or node.kind in ("negate", "group", "sum"):
            return node.with_args(*args[:-1], pruned(args[-1]))
        return node

    return pruned(tree), dropped
