"""Writes values as Python."""

import math
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from autograder.judge.values.graphs import nx
from autograder.sandbox.protocol import wire
from autograder.sandbox.protocol.codecs import UnsupportedError, codec_of
from autograder.sandbox.protocol.proxies import remote_ref


def source(value: Any) -> str:
    """Write a value for reading only: an object is described, and no student's code runs."""
    return Writer(_described).source(value)


def _described(value: Any) -> str:
    if not remote_ref(value) and (plain := wire.plain_value(value)) is not wire.NO_VALUE:
        return source(plain)
    return f"<{type(value).__name__} object>"


class Writer:
    """Writes values as Python source. It calls `refer` for any object that has no literal."""

    def __init__(self, refer: Callable[[Any], str]) -> None:
        self._refer = refer
        self._imports = dict.fromkeys(["import numpy as np", "import networkx as nx"])

    def imports(self, text: str) -> list[str]:
        """Return the import lines that `text` needs, among those of the values written so far."""
        return [line for line in self._imports if re.search(rf"\b{line.split()[-1]}[.(]", text)]

    def assignment(self, name: str, value: Any) -> list[str]:
        text, kind = self.source(value), type(value)
        if issubclass(kind, np.ndarray) and not remote_ref(value):
            if value.ndim == 2 and value.dtype.kind in "biufc":
                text = text.replace("], [", "],\n" + " " * (len(name) + 13) + "[")
        elif _is_graph(value):
            nodes = [(node, data) if data else node for node, data in value.nodes(data=True)]
            if list(kind(list(value.edges()))) != nodes or value.graph:
                edges = self.source(_edges(value))
                return [
                    f"{name} = nx.{kind.__name__}()",
                    *([f"{name}.graph.update({self.source(value.graph)})"] if value.graph else []),
                    f"{name}.add_nodes_from({self.source(nodes)})",
                    *([f"{name}.add_edges_from({edges})"] if value.size() else []),
                ]
        return [f"{name} = {text}"]

    def source(self, value: Any) -> str:
        """Return Python that gives exactly this value, except that NumPy's scalars become plain."""
        kind, source = type(value), self.source
        if kind is complex:  # a literal would lose the sign of a zero
            return f"complex({source(value.real)}, {source(value.imag)})"
        if kind is float and not math.isfinite(value):
            return f"float('{value}')"
        if kind is int and value.bit_length() > sys.int_info.default_max_str_digits:
            return hex(value)
        if kind in (type(None), bool, int, float, str, bytes):
            return repr(value)
        if kind is dict:
            return "{" + ", ".join(f"{source(k)}: {source(v)}" for k, v in value.items()) + "}"
        if kind is list:
            return f"[{', '.join(map(source, value))}]"
        if kind is tuple:
            items = ", ".join(map(source, value))
            return f"({items},)" if len(value) == 1 else f"({items})"
        if kind in (set, frozenset):
            items = "{" + ", ".join(sorted(map(source, value))) + "}" if value else "set()"
            return items if kind is set else f"frozenset({items})"
        if kind is np.ndarray or kind is np.matrix:
            return self._array(value)
        if _is_graph(value):
            if any(degree == 0 for _, degree in value.degree):
                return f"nx.{kind.__name__}({source(nx.to_dict_of_lists(value))})"
            return f"nx.{kind.__name__}({source(_edges(value))})"
        if not (found := codec_of(kind)):
            return self._refer(value)
        codec = found[1]
        if codec.imports:
            self._imports[codec.imports] = None
        if codec.source:
            return codec.source(value, source)
        with suppress(UnsupportedError):
            source(list(codec.parts(value)))  # for what these import
        return repr(value)

    def _array(self, array: np.ndarray) -> str:
        dtype = repr(array.dtype.descr if array.dtype.names else str(array.dtype))
        if not array.size:
            return f"np.zeros({array.shape}, dtype={dtype})"
        if array.dtype == object and any(type(item) in (list, tuple) for item in array.flat):
            return f"np.fromiter({self.source(list(array.flat))}, object).reshape({array.shape})"
        usual = array.dtype in (np.float64, np.int64, np.bool_, np.complex128)
        items = array.astype(str) if array.dtype.kind == "M" else array
        maker = "matrix" if isinstance(array, np.matrix) else "array"
        return f"np.{maker}({self.source(items.tolist())}{'' if usual else f', dtype={dtype}'})"


def _is_graph(value: Any) -> bool:
    return isinstance(value, nx.Graph) and type(value) is getattr(nx, type(value).__name__, None)


def _edges(graph: Any) -> list[Any]:
    return [edge if edge[2] else edge[:2] for edge in graph.edges(data=True)]
