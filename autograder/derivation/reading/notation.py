"""The names that a derivation declares, and helpers for reading them out of a syntax tree."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from autograder.derivation.tree import Node

CONSTANTS = ("C", "c", "const")
INDICES = ("i", "j", "k")


class Signature(NamedTuple):
    """The key by which a name such as p(y_i | x_i, w) is looked up."""

    name: str
    indexed: bool = False
    of: frozenset[str] = frozenset()
    given: frozenset[str] = frozenset()


class Abbreviation(NamedTuple):
    over: str  # the i of r_i
    tree: Node

    def at(self, place: Node, index: Node | None) -> Node:
        """Return the tree with `index` in place of its own, standing for the text at `place`."""

        def moved(tree: Node, inner: Mapping[str, str]) -> Node:
            if tree.kind == "unknown" and tree.text == self.over and index:
                return index
            if tree.kind in ("sum", "prod") and index and tree.text == index.text:
                inner = {**inner, tree.text: f"{tree.text}'"}  # or it would capture the index
            text = inner.get(tree.text, tree.text)
            return place.make(tree.kind, *(moved(arg, inner) for arg in tree.args), text=text)

        return moved(self.tree, {})


@dataclass(frozen=True)
class Notation:
    """What each name means while a formula is read: the author's names, and the student's."""

    shapes: Mapping[str, tuple[str, ...]]  # of every symbol; sizes are scalars
    rows: Mapping[str, str] = field(default_factory=dict)  # x for the rows of X
    names: Mapping[Signature, Abbreviation] = field(default_factory=dict)  # the author's
    functions: Mapping[str, int] = field(default_factory=dict)  # with the number of arguments
    random: frozenset[str] = frozenset()
    network: frozenset[str] = frozenset()
    solves_for: str = ""  # a symbol, which may wear a hat or a star
    local: Mapping[Signature, Abbreviation] = field(default_factory=dict)  # the student's
    taken: frozenset[str] = frozenset()  # letters such as e, which the student uses otherwise
    estimated: frozenset[str] = frozenset()  # what any step solves for
    is_lenient: bool = False  # whether an undeclared Y may be y, and ŵ be an estimated w

    @property
    def sizes(self) -> list[str]:
        return sorted({size for axes in self.shapes.values() for size in axes})

    def declared(self, name: str) -> str:
        """Return the declared symbol that goes by this name, or else ""."""
        if name in self.taken:
            return ""
        if name in self.shapes:
            return name
        for variable in self.network:
            if variable.lower() == name.lower():
                return variable
        if not self.is_lenient:
            return ""
        if unaccented(name) in self.estimated:
            return unaccented(name)
        is_capital = name[:1].isascii() and name not in (*CONSTANTS, "I")
        return name.lower() if is_capital and name.lower() in self.shapes else ""


def factors(node: Node) -> tuple[Node, ...]:
    """Return the factors of a sum that has just one term, with no minus sign, or else ()."""
    if node.kind == "argument":
        node = node.args[0]
    if node.kind != "terms" or len(node.args) > 1 or node.args[0].text == "-":
        return ()
    return node.args[0].args[0].args


def sole_letter(node: Node) -> str:
    """Return the single letter that a sum consists of, or else ""."""
    only = factors(node)
    return only[0].text if len(only) == 1 and only[0].kind == "letter" else ""


def letters(*nodes: Node) -> list[str]:
    return [found.text for node in nodes for found in node.find("letter")]


def split_scripts(node: Node) -> tuple[Node, Sequence[Node]]:
    """Return a factor's base and its subscripts, superscripts and primes."""
    return (node.args[0], node.args[1:]) if node.kind == "scripted" else (node, ())


def script_suffix(script: Node) -> str:
    """Spell a script as part of a name: "_0", "^2", "^(1)" or "'"."""
    if script.kind == "prime":
        return "'"
    leaves = "".join(node.text.strip() for node in script.walk() if not node.args)
    leaves = f"-{leaves}" if any(term.text == "-" for term in script.find("term")) else leaves
    if script.kind == "subscript":
        return f"_{leaves}"
    return f"^({leaves})" if script.find("brackets") else f"^{leaves}"


def full_name(node: Node) -> str:
    """Return the name of a letter or a word with its scripts, or "" for any other node."""
    base, scripts = split_scripts(node)
    if base.kind not in ("letter", "word"):
        return ""
    return base.text.strip() + "".join(sorted(map(script_suffix, scripts), reverse=True))


def power_node(place: Node, base: Node, exponent: Node) -> Node:
    """Build a power, taken entry by entry if the base is a function that works on each entry."""
    inside = base.args[0] if base.kind == "group" else base
    kind = "entry_power" if inside.kind in ("tanh", "sigmoid", "softmax", "call") else "power"
    return place.make(kind, base, exponent)


def unaccented(name: str) -> str:
    return name.replace("\u0302", "").replace("\u0303", "")
