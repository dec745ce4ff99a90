"""The names that a derivation declares, and helpers for reading them out of a syntax tree."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from autograder.derivation.tree import Node

CONSTANTS = ("C", "c", "const")
# A function's letter, the letters it is of, whether they are indexed, and those it is given.
Signature = tuple[str, frozenset[str], bool, frozenset[str]]


@dataclass(frozen=True)
class Notation:
    shapes: Mapping[str, tuple[str, ...]]  # of every symbol; sizes are scalars
    rows: Mapping[str, str] = field(default_factory=dict)  # x for the rows of X
    names: Mapping[Signature, tuple[str, Node]] = field(default_factory=dict)  # index and meaning
    local: Mapping[str, Node] = field(default_factory=dict)  # the student's own abbreviations
    unknown: str = ""  # the symbol being solved for, which may wear a hat or a star


def factors(node: Node) -> tuple[Node, ...]:
    """The factors of a sum that has just one term, with no minus sign; otherwise nothing."""
    if node.kind == "argument":
        node = node.args[0]
    if node.kind != "terms" or len(node.args) > 1 or node.args[0].text == "-":
        return ()
    return node.args[0].args[0].args


def letter(node: Node) -> str:
    """The single letter that a sum consists of, if it does."""
    only = factors(node)
    return only[0].text if len(only) == 1 and only[0].kind == "letter" else ""


def letters(*nodes: Node) -> list[str]:
    return [found.text for node in nodes for found in node.find("letter")]


def signature(name: str, brackets: Node, notation: Notation) -> tuple[Signature, str]:
    """Of a call such as p(y_i | x_i, w), together with its index."""
    bar = next((i for i, item in enumerate(brackets.args) if item.text == "|"), len(brackets.args))
    head, given = brackets.args[:bar], brackets.args[bar + 1 :]
    scripts = [script for item in head for script in item.find("subscript", "superscript")]
    indices = [name for name in letters(*scripts) if name not in notation.shapes]
    index = indices[0] if indices else ""
    of, known = (
        frozenset(notation.rows.get(name, name) for name in letters(*items) if name != index)
        for items in (head, given)
    )
    return (name.lower(), of, bool(index), known), index
