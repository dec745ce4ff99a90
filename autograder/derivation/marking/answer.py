"""Reads a student's equation into the chain that answers the step, and the working before it."""

from contextlib import suppress
from dataclasses import dataclass, replace

from autograder.derivation.declaration import Goal
from autograder.derivation.problems import MAX_READINGS, Unreadable
from autograder.derivation.reading.chain import Chain, Link, statements
from autograder.derivation.reading.meaning import meaning
from autograder.derivation.reading.notation import CONSTANTS, Notation
from autograder.derivation.reading.parser import parse
from autograder.derivation.tree import Node


@dataclass(frozen=True)
class Answer:
    chain: list[Link]  # the first is a label, unless it is the only one
    working: list[Chain]
    notation: Notation  # with what the student defined

    def readings(self, link: Link, goal: Goal) -> list[Node]:
        trees = meaning(parse(link), self.notation).readings(MAX_READINGS)
        if goal.relation == "same_objective":  # "argmin of J" presents J
            return [each for tree in trees for each in _objectives(tree)]
        return trees


def _objectives(tree: Node) -> list[Node]:
    if tree.kind != "argmin":
        return [tree]
    (body,) = tree.args
    if body.kind == "negate" and body.find("named", "normal"):  # a density peaks where its log does
        return [body, body.with_args(body.make("log", *body.args))]
    return [body]


def read_answer(latex: str, goal: Goal) -> Answer:
    found, notation = statements(latex), goal.notation
    if not found:
        raise Unreadable("there is no formula here")
    for statement in list(found):
        others = [link for s in found if s is not statement for link in s.links[1:]]
        name = _defined_letter(statement)
        if name != notation.unknown and any(
            t[:2] == ("LETTER", name) for o in others for t in o.tokens
        ):
            found.remove(statement)
            if name not in CONSTANTS:
                tree = meaning(parse(statement.links[-1]), notation)
                notation = replace(notation, local={**notation.local, name: tree})
    main = [statement for statement in found if not statement.aside] or found

    if (
        goal.relation == "equal" and not notation.unknown
    ):  # a gradient that is then set to zero, and perhaps solved
        for at, statement in enumerate(main):
            if len(statement.links) > 2 and _is_zero(statement.links[-1]):
                main = [*main[:at], Chain(statement.links[:-1])]
                break
    *working, last = main
    chain = list(last.links)
    while working and _label(working[-1]) == _label(last):
        chain[1:1] = working.pop().links[1:]
    return Answer(chain, working, notation)


def _label(statement: Chain) -> list[tuple[str, str]]:
    return [token[:2] for token in statement.links[0].tokens]


def _defined_letter(statement: Chain) -> str:
    """The A of "A = …", unless the right side mentions A too."""
    match _label(statement):
        case [("LETTER", name)] if statement.links[1:]:
            mentioned = [token[:2] for token in statement.links[-1].tokens]
            return "" if ("LETTER", name) in mentioned else name
    return ""


def _is_zero(link: Link) -> bool:
    with suppress(ValueError):
        return len(link.tokens) == 1 and float(link.tokens[0].text) == 0
    return False


def is_label(tree: Node) -> bool:
    """Whether a link only names the quantity again, as ∇J(w) does."""
    while tree.kind in ("negate", "log", "gradient", "argmin", "group"):
        tree = tree.args[0]
    return tree.kind == "unknown" and tree.text not in ("", "…")
