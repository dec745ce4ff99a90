"""Describes what the symbols of a derivation range over."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from autograder.derivation.tree import Node

Point = Mapping[str, Any]  # a value for each drawn symbol, and what `probability` needs
CONSTANT = "const"  # the key of the value that C has at a point


class DeclaredFunction(NamedTuple):
    parameters: tuple[str, ...]
    body: Node
    is_entrywise: bool


class Moments(NamedTuple):
    mean: Node | None = None
    variance: Node | None = None


@dataclass(frozen=True)
class Space:
    """The declarations needed to draw a point and to evaluate a tree at it."""

    drawn: Mapping[str, tuple[str, ...]]  # shapes, in terms of the sizes
    sizes: frozenset[str]
    domains: dict[str, str] = field(default_factory=dict)
    network: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # each one's parents
    random: dict[tuple[str, ...], Moments] = field(default_factory=dict)
    defined: dict[str, Node] = field(default_factory=dict)
    functions: dict[str, DeclaredFunction] = field(default_factory=dict)

    def dependencies(self, *trees: Node, skipping: Collection[str] = ()) -> set[str]:
        """Return the symbols in the trees and in the definitions that those use.

        Nodes of a kind in `skipping` are left out, unless they name the symbols they are over.
        """
        found: set[str] = set()
        pending = list(trees)
        while pending:
            node = pending.pop()
            if node.kind == "symbol" and node.text not in found:
                found.add(node.text)
                if node.text in self.defined:
                    pending.append(self.defined[node.text])
            elif node.kind == "call":
                pending += [self.functions[node.text].body, *node.args]
            elif node.text or node.kind not in skipping:
                pending += node.args
        return found


def _along_rows(draw: Callable[[np.ndarray], np.ndarray]) -> Callable[[np.ndarray], np.ndarray]:
    """Make `draw` treat a column as one distribution, and a matrix as one in each row."""
    return lambda u: draw(u.T).T if u.shape[1] == 1 else draw(u)


# Each turns an array that is uniform between -1 and 1 into a member of the domain.
DOMAINS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "real": lambda u: 1.5 * u,
    "positive": lambda u: 1.25 + 0.65 * u,
    "probability": lambda u: 0.5 + 0.4 * u,
    "binary": lambda u: (u > (np.median(u) if u.size > 1 else 0)).astype(float),
    "simplex": _along_rows(lambda u: (1.3 + u) / (1.3 + u).sum(1, keepdims=True)),
    "one_hot": _along_rows(lambda u: (u == u.max(1, keepdims=True)).astype(float)),
    "symmetric": lambda u: u + u.T,
    "positive_definite": lambda u: u @ u.T + np.eye(len(u)) / 2,
}
