"""Writes values as Python."""

import math
import sys
from typing import Any

import networkx as nx
import numpy as np


def assignment(name: str, value: Any) -> list[str]:
    if isinstance(value, np.ndarray) and value.ndim == 2 and value.size and len(value) > 1:
        text = source(value)
        return [f"{name} = " + text.replace("], [", "],\n" + " " * (len(name) + 13) + "[")]
    if not isinstance(value, nx.Graph):
        return [f"{name} = {source(value)}"]
    nodes = [(node, data) if data else node for node, data in value.nodes(data=True)]
    if list(type(value)(list(value.edges()))) == nodes and not value.graph:
        return [f"{name} = {source(value)}"]
    return [
        f"{name} = nx.{type(value).__name__}()",
        *([f"{name}.graph.update({source(value.graph)})"] if value.graph else []),
        f"{name}.add_nodes_from({source(nodes)})",
        *([f"{name}.add_edges_from({source(_edges(value))})"] if value.size() else []),
    ]


def source(value: Any) -> str:
    """Python that gives exactly this value."""
    if isinstance(value, np.ndarray):
        if not value.size:
            return f"np.zeros({value.shape}, dtype='{value.dtype}')"
        usual = value.dtype in (np.float64, np.int64, np.bool_, np.complex128)
        dtype = "" if usual else f", dtype='{value.dtype}'"
        maker = "matrix" if isinstance(value, np.matrix) else "array"
        return f"np.{maker}({source(value.tolist())}{dtype})"
    if isinstance(value, nx.Graph):
        if any(degree == 0 for _, degree in value.degree):
            return f"nx.{type(value).__name__}({source(nx.to_dict_of_lists(value))})"
        return f"nx.{type(value).__name__}({source(_edges(value))})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{source(k)}: {source(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(source, value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(source, value))}{',' * (len(value) == 1)})"
    if isinstance(value, set | frozenset):
        items = "{" + ", ".join(sorted(map(source, value))) + "}" if value else "set()"
        return items if isinstance(value, set) else f"frozenset({items})"
    if isinstance(value, np.generic):
        return source(value.item())
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    is_huge = isinstance(value, int) and value.bit_length() > sys.int_info.default_max_str_digits
    return hex(value) if is_huge else repr(value)


def _edges(graph: Any) -> list[Any]:
    return [edge if edge[2] else edge[:2] for edge in graph.edges(data=True)]
