"""Follows the student's own definitions: "let r = Xw - y", "where A = ..." and the like."""

from collections.abc import Sequence, Set
from contextlib import suppress
from dataclasses import replace

from autograder.derivation.errors import Unreadable
from autograder.derivation.reading.calls import local_signature
from autograder.derivation.reading.chain import Chain, Link
from autograder.derivation.reading.notation import Abbreviation, Notation, Signature
from autograder.derivation.reading.semantics import interpret
from autograder.derivation.tree import Node, either

_FREE = {"e", "C", "c"}  # letters with a meaning that gives way to the student's
_DEPTH = 3  # of definitions in terms of others


def read_definitions(
    chains: Sequence[Chain], notation: Notation, replaceable: Set[str]
) -> tuple[Notation, set[Chain]]:
    """Return the notation with the student's definitions, and the chains that define a used name.

    Of the declared symbols, only the `replaceable` may be given a meaning.
    """
    if len(chains) < 2:
        return notation, set()
    free = (_FREE - notation.shapes.keys()) | replaceable
    heads = {
        chain: found
        for chain in chains
        if (found := _head(chain, replace(notation, taken=frozenset(free), is_lenient=False)))
    }
    leading = {name.text for chain, (link, name) in heads.items() if link is chain.links[0]}
    heads = {c: h for c, h in heads.items() if h[0] is c.links[0] or h[1].text not in leading}
    notation = replace(notation, taken=frozenset(free & {name.text for _, name in heads.values()}))
    used = {
        node.text
        for chain in chains
        for link in chain.links
        if not chain.is_mention and link is not heads.get(chain, (None,))[0]
        if (tree := _read(link, notation))
        for node in tree.find("unknown")
    }
    heads = {chain: head for chain, head in heads.items() if head[1].text in used}
    notation = replace(notation, taken=notation.taken - (replaceable - used))
    for _ in range(min(len(heads), _DEPTH)):
        local: dict[Signature, Abbreviation] = {}
        for chain, (head, name) in heads.items():
            trees = (_read(link, notation) for link in chain.links[::-1] if link is not head)
            index = "".join(name.free_indices())
            if tree := next((t for t in trees if t and not t.undeclared()), None):
                with suppress(Unreadable):  # too large
                    if earlier := local.get(key := local_signature(name)):
                        tree = either(tree, earlier.at(tree, tree.make("unknown", text=index)))
                    local[key] = Abbreviation(index, tree)
        notation = replace(notation, local=local)
    return notation, set(heads)


def _read(link: Link, notation: Notation) -> Node | None:
    with suppress(Unreadable):
        return interpret(link.syntax, notation)
    return None


def _head(chain: Chain, notation: Notation) -> tuple[Link, Node] | None:
    """Return the link at either end that is only an undeclared name, and that name."""
    if len(chain.links) < 2:
        return None
    for link in (chain.links[0], chain.links[-1]):
        if len(link.tokens) < 25 and (tree := _read(link, notation)) and tree.kind == "unknown":
            return link, tree
    return None
