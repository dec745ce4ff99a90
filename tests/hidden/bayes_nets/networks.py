"""Random networks and tables, with labels in no helpful order."""

from string import ascii_lowercase

import networkx as nx
import numpy as np

from reference import bayes_nets as reference


def labels(rng, count, kind=str):
    """Distinct, and not in sorted order if there are several."""
    numbers = rng.permutation(26)[:count].tolist()
    if numbers == sorted(numbers):
        numbers.reverse()
    if kind is int:  # one digit and then three, which sort otherwise as text
        numbers = [2 + each % 8 if each == min(numbers) else 100 + each for each in numbers]
    spell = {str: ascii_lowercase.__getitem__, int: int, tuple: lambda number: ("z", number)}
    return list(map(spell[kind], numbers))


def network(rng, edges, sizes, kind=str):
    """A graph with `edges` such as "01 21" between positions, and each node's number of values."""
    nodes = labels(rng, len(sizes), kind)
    G = nx.DiGraph()
    G.add_nodes_from(nodes)
    G.add_edges_from((nodes[int(a)], nodes[int(b)]) for a, b in edges.split())
    return G, dict(zip(nodes, sizes, strict=True))


def distributions(rng, *shape):
    """In hundredths, so that a counterexample is easy to read. No entry is 0, no rows are equal."""
    *rows, values = shape
    while True:
        counts = rng.multinomial(100 - 5 * values, rng.dirichlet(np.ones(values), rows or None))
        if len(set(map(tuple, counts.reshape(-1, values).tolist()))) * values == counts.size:
            return (counts + 5) / 100


def tables(rng, G, sizes):
    return {
        node: distributions(rng, *(sizes[each] for each in [*sorted(G.predecessors(node)), node]))
        for node in G
    }


def is_clear(joint, xs, ys, given):
    """Whether the query keeps the handout's promise, with room to spare."""
    gap = reference.dependence(joint, xs, ys, given)
    return gap < 1e-14 or gap > 3e-4


def queries(rng, edges, sizes, questions):
    """Questions such as "0 2 1" on positions, which a table that is drawn must answer clearly."""
    G, values = network(rng, edges, sizes)
    axis = {str(position): sorted(G).index(node) for position, node in enumerate(G)}
    sets = [[{axis[c] for c in word.strip("-")} for word in text.split()] for text in questions]
    while True:
        joint = reference.joint_table(G, tables(rng, G, values))
        if all(is_clear(joint, *query) for query in sets):
            return [(joint, *query) for query in sets]
