"""Graphs written as short strings, and the disguises they wear in a test.

In "x>c<y c>d q", each letter is a node, > and < are arrows, and q has no edges.
"""

import re
from functools import lru_cache
from string import ascii_uppercase

import networkx as nx

LETTERS = list(ascii_uppercase)
NUMBERS = [-7, -2, 3, 8, 11, 20, 35, 64, 100, 512]
WORDS = ["age", "ages", "diet", "flu", "gene", "pain", "rash", "test", "X1", "X10"]
PAIRS = [(kind, time) for kind in "xz" for time in range(5)]


@lru_cache(maxsize=256)
def parse(shape):
    """The nodes and edges of a shape."""
    arrows = re.findall(r"(?=(\w)([<>])(\w))", shape)
    edges = [(a, b) if arrow == ">" else (b, a) for a, arrow, b in arrows]
    return list(dict.fromkeys(re.findall(r"\w", shape))), edges


def shuffled(rng, items):
    items = list(items)
    rng.shuffle(items)
    return items


def build(nodes, edges, names):
    G = nx.DiGraph()
    G.add_nodes_from(names[node] for node in nodes)
    G.add_edges_from((names[a], names[b]) for a, b in edges)
    return G


def disguise(rng, nodes, edges, labels=LETTERS):
    """A graph with random labels, stored in a random order, and the label of each node."""
    names = dict(zip(nodes, shuffled(rng, labels), strict=False))
    return build(shuffled(rng, nodes), shuffled(rng, edges), names), names


def once(rng, shape):
    """One disguise."""
    return [disguise(rng, *parse(shape))]


def both_orders(rng, shape):
    """Two disguises, one stored and sorted in the reverse order of the other.

    An answer that works only when it happens to meet one node before another fails on one of them.
    """
    nodes, edges = (shuffled(rng, items) for items in parse(shape))
    ranked = shuffled(rng, nodes)
    labels = sorted(shuffled(rng, LETTERS)[: len(nodes)])
    forwards = dict(zip(ranked, labels, strict=True))
    backwards = dict(zip(ranked, labels[::-1], strict=True))
    return [
        (build(nodes, edges, forwards), forwards),
        (build(nodes[::-1], edges[::-1], backwards), backwards),
    ]


def odd_labels(rng, shape):
    """Disguises with words, with tuples, and with numbers that put 0 at each node in turn."""
    nodes, edges = parse(shape)
    graphs = [disguise(rng, nodes, edges, labels) for labels in (WORDS, PAIRS)]
    for node in nodes:
        names = dict(zip(nodes, shuffled(rng, NUMBERS), strict=False)) | {node: 0}
        graphs.append((build(shuffled(rng, nodes), edges, names), names))
    return graphs


def random_shape(rng, size):
    """A DAG on the first `size` letters, with about three edges for every two nodes."""
    nodes = "abcdefghij"[:size]
    pairs = [f"{a}>{b}" for i, a in enumerate(nodes) for b in nodes[i + 1 :]]
    return " ".join([*nodes, *shuffled(rng, pairs)[: size * 3 // 2 - 1]])


def ladder(top, bottom, layers):
    """Edges from `top` to `bottom` through layers of two nodes: over 2**layers paths."""
    rungs = [[top], *([(top, bottom, i, side) for side in "LR"] for i in range(layers)), [bottom]]
    return [(a, b) for i in range(layers + 1) for a in rungs[i] for b in rungs[i + 1]]
