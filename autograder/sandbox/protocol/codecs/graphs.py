"""networkx's graphs."""

from array import array
from collections.abc import Iterable
from typing import Any

from autograder.sandbox.protocol.codecs.base import Codec, keys, register, require

_KINDS = ("Graph", "DiGraph", "MultiGraph", "MultiDiGraph")


def _parts(graph: Any) -> list[Any]:
    """Split a graph into nodes, edges as pairs of their positions, and any attributes."""
    position = {node: index for index, node in enumerate(graph)}
    if graph.is_directed() and not graph.is_multigraph():  # quicker than its edge view
        edges = [(a, *end) for a, ends in graph.adjacency() for end in ends.items()]
    else:
        edges = list(graph.edges(data=True))
    attributes = (list(graph._node.values()), [edge[2] for edge in edges])
    return [
        (2 if graph.is_multigraph() else 0) + (1 if graph.is_directed() else 0),
        list(position),
        array("I", [position[end] for edge in edges for end in edge[:2]]).tobytes(),
        [key for _, _, key in graph.edges(keys=True)] if graph.is_multigraph() else None,
        *[data if any(data) else None for data in attributes],
        graph.graph or None,
    ]


def _build(kind: int, nodes: list[Any], pairs: bytes, edge_keys: Any, *attributes: Any) -> Any:
    import networkx  # only now: with it, each fork of the warm interpreter takes longer

    require(type(nodes) is list and type(pairs) is bytes)
    require(all(type(data) in (list, dict, type(None)) for data in (edge_keys, *attributes)))
    node_data, edge_data, graph_data = attributes
    ends = array("I", pairs)
    columns: list[Iterable[Any]] = [map(nodes.__getitem__, ends[side::2]) for side in (0, 1)]
    if edge_keys is not None:
        columns += [edge_keys, edge_data or [{}] * len(edge_keys)]
    elif edge_data:
        columns.append(edge_data)
    graph = getattr(networkx, _KINDS[kind])()
    graph.add_nodes_from(keys(nodes))
    graph.add_edges_from(zip(*columns, strict=True))
    for node, data in zip(nodes, node_data or (), strict=False):
        graph.nodes[node].update(data)
    graph.graph.update(graph_data or {})
    return graph


def _update(old: Any, new: Any) -> None:
    old.clear()
    old.graph.update(new.graph)
    old.add_nodes_from(new.nodes(data=True))
    old.add_edges_from(new.edges(data=True, **({"keys": True} if new.is_multigraph() else {})))


register(
    " ".join(f"networkx.{kind}" for kind in _KINDS),
    Codec(parts=_parts, build=_build, update=_update),
)
