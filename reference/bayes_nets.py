"""Discrete Bayesian networks: joints, independence, standard structures and their sizes."""

import math
from collections.abc import Hashable, Mapping, Sequence, Set
from itertools import pairwise
from typing import Any

import networkx as nx
import numpy as np
from numpy.typing import ArrayLike

from reference._arrays import Array, finite_array

Node = Hashable


def joint_table(G: nx.DiGraph, tables: Mapping[Any, ArrayLike]) -> Array:
    """One axis for each of sorted(G). A table has its node's sorted parents, then the node."""
    _require_network(G, tables, "tables")
    axis = {node: i for i, node in enumerate(sorted(G))}
    factors = {
        node: _distributions(tables[node], f"the table of {node!r}", G.in_degree(node) + 1)
        for node in G
    }
    operands: list[Any] = []
    for node, factor in factors.items():
        family = [*sorted(G.predecessors(node)), node]
        if factor.shape != tuple(factors[member].shape[-1] for member in family):
            raise ValueError(f"the table of {node!r} does not match the sizes of its parents")
        operands += [factor, [axis[member] for member in family]]
    return np.array(np.einsum(*operands, list(axis.values())))


def dependence(joint: ArrayLike, xs: Set[int], ys: Set[int], given: Set[int]) -> float:
    """The largest difference between p(x, y, z) p(z) and p(x, z) p(y, z)."""
    joint = np.asarray(joint, dtype=np.float64)
    _distributions(joint.ravel(), "joint", 1)
    groups = [sorted(axes) for axes in (xs, ys, given)]
    kept = [axis for group in groups for axis in group]
    if not xs or not ys or len(set(kept) & set(range(joint.ndim))) < len(kept):
        raise ValueError("the sets must hold distinct axes of joint, and only given may be empty")
    shape = [math.prod(joint.shape[axis] for axis in group) for group in groups]
    xyz = np.einsum(joint, list(range(joint.ndim)), kept).reshape(shape)
    xz, yz = xyz.sum(axis=1), xyz.sum(axis=0)
    return float(np.abs(xyz * xz.sum(axis=0) - xz[:, None] * yz).max())


def is_independent(joint: ArrayLike, xs: Set[int], ys: Set[int], given: Set[int]) -> bool:
    return dependence(joint, xs, ys, given) <= 1e-12


def edgeless(nodes: Sequence[Node]) -> nx.DiGraph:
    if not nodes or len(set(nodes)) < len(nodes):
        raise ValueError("a network needs at least one node, and distinct labels")
    return nx.DiGraph({node: [] for node in nodes})


def naive_bayes(label: Node, features: Sequence[Node]) -> nx.DiGraph:
    G = edgeless([label, *features])
    nx.add_star(G, [label, *features])
    return G


def hidden_markov(states: Sequence[Node], observations: Sequence[Node]) -> nx.DiGraph:
    _require_same_length(states, observations)
    G = edgeless([*states, *observations])
    G.add_edges_from([*pairwise(states), *zip(states, observations, strict=True)])
    return G


def fully_connected(nodes: Sequence[Node]) -> nx.DiGraph:
    G = edgeless(nodes)
    G.add_edges_from((earlier, node) for i, node in enumerate(nodes) for earlier in nodes[:i])
    return G


def hmm_joint(
    initial: ArrayLike,
    transition: ArrayLike,
    emission: ArrayLike,
    states: Sequence[int],
    observations: Sequence[int],
) -> float:
    transition, emission = _hmm_tables(transition, emission)
    initial = _distributions(initial, "initial", 1)
    if len(initial) != len(transition):
        raise ValueError("initial must have an entry for each state")
    _require_same_length(states, observations)
    _require_values(states, len(transition), "states")
    _require_values(observations, emission.shape[1], "observations")
    z, x = np.array(states), np.array(observations)
    return float(initial[z[0]] * transition[z[:-1], z[1:]].prod() * emission[z, x].prod())


def forecast(transition: ArrayLike, emission: ArrayLike, state: int, steps: int) -> Array:
    transition, ahead = _hmm_tables(transition, emission)
    _require_values([state], len(transition), "state")
    if steps < 0:
        raise ValueError("steps must not be negative")
    for _ in range(steps):
        ahead = transition @ ahead
    return np.array(ahead[state])


def free_parameters(G: nx.DiGraph, sizes: Mapping[Any, int]) -> int:
    _require_network(G, sizes, "sizes")
    if min(sizes.values()) < 1:
        raise ValueError("every node must have at least one value")
    return sum((sizes[v] - 1) * math.prod(sizes[u] for u in G.predecessors(v)) for v in G)


def bias_to_variance(networks: Mapping[str, nx.DiGraph], sizes: Mapping[Any, int]) -> list[str]:
    """Names by increasing number of free parameters, and ties in alphabetical order."""
    if not networks:
        raise ValueError("there must be at least one network")
    ranking = sorted((free_parameters(G, sizes), name) for name, G in networks.items())
    return [name for _, name in ranking]


def _distributions(values: ArrayLike, name: str, ndim: int) -> Array:
    array = finite_array(values, name, ndim)
    if array.min() < 0 or np.abs(array.sum(axis=-1) - 1).max() > 1e-9:
        raise ValueError(f"{name} must hold probabilities that sum to 1")
    return array


def _hmm_tables(transition: ArrayLike, emission: ArrayLike) -> tuple[Array, Array]:
    transition = _distributions(transition, "transition", 2)
    emission = _distributions(emission, "emission", 2)
    if transition.shape != (len(emission), len(emission)):
        raise ValueError("transition must be square, with as many rows as emission")
    return transition, emission


def _require_network(G: nx.DiGraph, for_each_node: Mapping[Any, object], name: str) -> None:
    if not len(G) or not nx.is_directed_acyclic_graph(G):
        raise ValueError("the graph must be directed, with at least one node and no cycle")
    if set(G) != set(for_each_node):
        raise ValueError(f"{name} must have one entry for each node")


def _require_same_length(states: Sequence[object], observations: Sequence[object]) -> None:
    if not 0 < len(states) == len(observations):
        raise ValueError("states and observations must have the same length, of at least 1")


def _require_values(values: Sequence[int], size: int, name: str) -> None:
    if not all(value in range(size) for value in values):
        raise ValueError(f"{name} must lie between 0 and {size - 1}")
