"""D-separation in time linear in the size of the graph, without recursion."""

from collections import Counter, deque
from collections.abc import Hashable, Iterable, Sequence, Set
from itertools import chain, pairwise

import networkx as nx

Node = Hashable
_Step = tuple[Node, bool]  # a node, and whether the path came to it from one of its parents


def triple_kind(G: nx.DiGraph, a: Node, b: Node, c: Node) -> str:
    """Whether the path a-b-c is a "chain", a "fork" or a "collider"."""
    _require_path(G, [a, b, c])
    return ("fork", "chain", "collider")[G.has_edge(a, b) + G.has_edge(c, b)]


def path_is_blocked(G: nx.DiGraph, path: Sequence[Node], given: Set[Node]) -> bool:
    """Whether `given`, which holds neither end of `path`, blocks it."""
    _require_path(G, path)
    _require_query(G, {path[0]}, {path[-1]}, given)
    opened = _with_ancestors(G, given)
    return any(
        b not in opened if G.has_edge(a, b) and G.has_edge(c, b) else b in given
        for a, b, c in zip(path, path[1:], path[2:], strict=False)
    )


def d_separated(G: nx.DiGraph, xs: Set[Node], ys: Set[Node], given: Set[Node]) -> bool:
    """Whether `given` blocks every path from a node of `xs` to a node of `ys`."""
    return _shortest_active_path(G, xs, ys, given) is None


def active_path(G: nx.DiGraph, x: Node, y: Node, given: Set[Node]) -> list[Node] | None:
    """A shortest simple path from `x` to `y` that `given` does not block, if there is one."""
    return _shortest_active_path(G, {x}, {y}, given)


def _shortest_active_path(
    G: nx.DiGraph, xs: Set[Node], ys: Set[Node], given: Set[Node]
) -> list[Node] | None:
    """Breadth-first search that enters each node at most once from above and once from below.

    A shortest active walk is a simple path, since cutting out a loop leaves it active: if the cut
    makes a collider, the loop led down from that node to an open collider, so it is open too.
    """
    _require_dag(G)
    _require_query(G, xs, ys, given)
    opened = _with_ancestors(G, given)
    # Starting in the graph's order, not the set's, gives the same path in every process.
    before: dict[_Step, _Step | None] = {(x, False): None for x in G if x in xs}
    queue = deque(before)
    while queue:
        node, from_parent = step = queue.popleft()
        if node in ys:
            return _trace(before, step)
        onward: list[_Step] = []
        if node not in given:
            onward += [(child, True) for child in G.successors(node)]
        if node in opened if from_parent else node not in given:
            onward += [(parent, False) for parent in G.predecessors(node)]
        for following in onward:
            if following not in before:
                before[following] = step
                queue.append(following)
    return None


def _trace(before: dict[_Step, _Step | None], step: _Step | None) -> list[Node]:
    backwards = []
    while step is not None:
        backwards.append(step[0])
        step = before[step]
    return backwards[::-1]


def _with_ancestors(G: nx.DiGraph, nodes: Iterable[Node]) -> set[Node]:
    found = set(nodes)
    waiting = list(found)
    while waiting:
        for parent in G.predecessors(waiting.pop()):
            if parent not in found:
                found.add(parent)
                waiting.append(parent)
    return found


def _require_dag(G: nx.DiGraph) -> None:
    """Peels off nodes without parents, several times faster than networkx's own check."""
    children = dict(G.adjacency())
    parents = Counter(chain.from_iterable(children.values()))
    peeled = [node for node in children if node not in parents]
    for node in peeled:
        for child in children[node]:
            parents[child] -= 1
            if not parents[child]:
                peeled.append(child)
    if not G.is_directed() or len(peeled) < len(children):
        raise ValueError("the graph must be directed and have no cycle")


def _require_path(G: nx.DiGraph, path: Sequence[Node]) -> None:
    _require_dag(G)
    if len(path) < 2 or len(set(path)) < len(path):
        raise ValueError("a path has at least two nodes and repeats none")
    for a, b in pairwise(path):
        if not (G.has_edge(a, b) or G.has_edge(b, a)):
            raise ValueError(f"no edge joins {a!r} and {b!r}")


def _require_query(G: nx.DiGraph, xs: Set[Node], ys: Set[Node], given: Set[Node]) -> None:
    if not xs or not ys:
        raise ValueError("xs and ys must not be empty")
    if shared := (xs & ys) | (xs & given) | (ys & given):
        raise ValueError(f"the query sets overlap in {shared}")
    if missing := {node for node in xs | ys | given if node not in G}:
        raise ValueError(f"the graph lacks {missing}")
