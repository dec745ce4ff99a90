"""Graphs written as short strings, and the disguises they wear in a test.

In "x>c<y c>d q", each letter is a node, > and < are arrows, and q has no edges.

The seed picks the labels, but not the order in which nodes and edges are stored or sorted. So an
answer that depends on that order earns the same under every seed.
"""

import random
import re
from functools import cache
from itertools import product
from string import ascii_uppercase

import networkx as nx

LETTERS = list(ascii_uppercase)
WORDS = ["age", "ages", "diet", "flu", "gene", "pain", "rash", "test", "X1", "X10"]
PAIRS = [(kind, time) for kind in "xz" for time in range(5)]


@cache
def parse(shape):
    """The nodes and edges of a shape, and its nodes in the order of their labels."""
    arrows = re.findall(r"(?=(\w)([<>])(\w))", shape)
    edges = [(a, b) if arrow == ">" else (b, a) for a, arrow, b in arrows]
    return scrambled(edges, re.findall(r"\w", shape))


def scrambled(edges, nodes=()):
    """As `parse` gives them: in unhelpful orders, which are the same at every call."""
    nodes = list(dict.fromkeys([*nodes, *(node for edge in edges for node in edge)]))
    fixed = random.Random(repr(edges))
    return [shuffled(fixed, items) for items in (nodes, edges, nodes)]


def shuffled(rng, items):
    items = list(items)
    rng.shuffle(items)
    return items


def build(nodes, edges, names):
    G = nx.DiGraph()
    G.add_nodes_from(names[node] for node in nodes)
    G.add_edges_from((names[a], names[b]) for a, b in edges)
    return G


def disguise(rng, nodes, edges, ranked, labels=LETTERS):
    """A graph with random labels, and the label of each node."""
    names = dict(zip(ranked, sorted(shuffled(rng, labels)[: len(nodes)]), strict=True))
    return build(nodes, edges, names), names


def numbered(rng, nodes, edges, ranked):
    """With numbers for labels, whose order even a set keeps."""
    first = 64 * int(rng.integers(1, 1000))
    names = {node: first + rank for rank, node in enumerate(ranked)}
    return build(nodes, edges, names), names


def once(rng, shape):
    """One disguise."""
    return [disguise(rng, *parse(shape))]


def one_order(rng, shape):
    """One disguise, in which it is fixed which node a set gives first."""
    return [numbered(rng, *parse(shape))]


def both_orders(rng, shape):
    """Two disguises, one stored and sorted in the reverse order of the other.

    An answer that works only when it happens to meet one node before another fails on one of them.
    """
    nodes, edges, ranked = parse(shape)
    return [numbered(rng, nodes[::way], edges[::way], ranked[::way]) for way in (1, -1)]


def four_orders(rng, shape):
    """Stored forwards and backwards, each with its labels sorted forwards and backwards."""
    nodes, edges, ranked = parse(shape)
    ways = product((1, -1), repeat=2)
    return [numbered(rng, nodes[::a], edges[::a], ranked[::b]) for a, b in ways]


def odd_labels(rng, shape):
    """Disguises with words, with tuples, and with numbers that put 0 at each node in turn."""
    nodes, edges, ranked = parse(shape)
    graphs = [disguise(rng, nodes, edges, ranked, labels) for labels in (WORDS, PAIRS)]
    step = 64 * int(rng.integers(0, 9)) + 1
    for zero in range(len(nodes)):
        names = {node: step * (rank - zero) for rank, node in enumerate(ranked)}
        graphs.append((build(nodes, edges, names), names))
    return graphs


def ladder(top, bottom, layers):
    """Edges from `top` to `bottom` through layers of two nodes: over 2**layers paths."""
    rungs = [[top], *([(top, bottom, i, side) for side in "LR"] for i in range(layers)), [bottom]]
    return [(a, b) for i in range(layers + 1) for a in rungs[i] for b in rungs[i + 1]]
