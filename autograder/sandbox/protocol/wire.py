"""Plain data to bytes and back: all that ever passes between a test and a student's code.

A packed value is a MessagePack tree followed by the bytes of its arrays. Every container in the
tree is a list that starts with a tag. `unpack` trusts nothing about its input.
"""

import numbers
import sys
from collections import deque
from collections.abc import Iterable, Mapping, Set, ValuesView
from decimal import Decimal
from typing import Any

import numpy as np
from msgspec import msgpack

MAX_DEPTH = 32
MAX_TREE_BYTES = 2 << 20
MAX_ARRAY_BYTES = 32 << 20
MAX_INT_BITS = 1 << 17

LIST, TUPLE, SET, FROZENSET, DICT, INT, COMPLEX, ARRAY, MATRIX, GRAPH = range(10)
_SEQUENCES: dict[int, type] = {LIST: list, TUPLE: tuple}
_SETS: dict[int, type] = {SET: set, FROZENSET: frozenset}
_GRAPHS = ("Graph", "DiGraph", "MultiGraph", "MultiDiGraph")
_ATOMS = frozenset({type(None), bool, float, str, bytes})
_PLAIN = _ATOMS | {int}
_DTYPES = {np.dtype(code).str: np.dtype(code) for code in "?bhiqBHIQefdFD"}
_FLOAT = np.dtype(float)
_FLOAT_NAME = _FLOAT.str


class WireError(Exception):
    """A value that cannot travel, or bytes that are no value. Reads on from "returned …"."""


def pack(value: object) -> bytes:
    packer = _Packer()
    try:
        tree = msgpack.encode(packer.flatten(value, MAX_DEPTH))
    except UnicodeEncodeError as error:
        raise WireError("text that is not valid Unicode") from error
    if len(tree) > MAX_TREE_BYTES:
        raise WireError("too much data")
    return b"".join([len(tree).to_bytes(4), tree, *packer.arrays])


def unpack(data: bytes) -> Any:
    end = 4 + int.from_bytes(data[:4])
    if end > 4 + MAX_TREE_BYTES or len(data) - end > MAX_ARRAY_BYTES:
        raise WireError("too much data")
    view = memoryview(data)
    try:
        return _Unpacker(view[end:]).build(msgpack.decode(view[4:end]), MAX_DEPTH)
    except WireError:
        raise
    except Exception as error:  # whatever a forged tree trips over
        raise WireError("malformed data") from error


def footprint(data: bytes) -> int:
    """About the most memory that unpacking can take."""
    return len(data) + 40 * min(int.from_bytes(data[:4]), len(data))


class _Packer:
    def __init__(self) -> None:
        self.arrays: list[bytes] = []
        self.array_bytes = 0
        self.items = 0

    def flatten(self, value: Any, depth: int) -> Any:
        kind = type(value)
        if kind in _ATOMS or (kind is int and value.bit_length() < 64):
            return value
        if depth == 0:
            raise WireError(f"data nested more than {MAX_DEPTH} deep")
        if kind is np.ndarray and value.dtype is _FLOAT and value.size < 1 << 12:  # the usual case
            self.arrays.append(data := value.tobytes())
            self.array_bytes += len(data)
            if self.array_bytes > MAX_ARRAY_BYTES:
                raise WireError("too much data")
            return [ARRAY, _FLOAT_NAME, *value.shape]
        if kind is np.float64:
            return float(value)
        if kind is dict and not value:
            return [DICT]
        if isinstance(value, np.ndarray):
            return self._array(value, depth)
        if isinstance(value, tuple):
            return self._tagged(TUPLE, value, depth)
        if isinstance(value, list | range | deque | ValuesView):
            return self._tagged(LIST, value, depth)
        if isinstance(value, getattr(sys.modules.get("networkx"), "Graph", ())):
            return self._graph(value, depth)
        if isinstance(value, Set):
            tag = FROZENSET if isinstance(value, frozenset) else SET
            # In a fixed order, so that an unchanged argument packs to the same bytes.
            return [tag, *sorted(self._tagged(tag, value, depth)[1:], key=repr)]
        if isinstance(value, Mapping):
            return self._tagged(DICT, [item for pair in value.items() for item in pair], depth)
        return self._scalar(value, depth)

    def _scalar(self, value: Any, depth: int) -> Any:
        if isinstance(value, np.bool_):
            return bool(value)
        if isinstance(value, str):
            return "".join(value)
        if isinstance(value, numbers.Integral):
            number = int(value)
            if number.bit_length() > MAX_INT_BITS:
                raise WireError("too large an integer")
            return number if number.bit_length() < 64 else [INT, hex(number)]
        if isinstance(value, numbers.Real | Decimal):
            return float(value)
        if isinstance(value, numbers.Complex):
            return [COMPLEX, float(value.real), float(value.imag)]
        if hasattr(type(value), "__array__"):  # a pandas Series, say
            return self.flatten(np.asarray(value), depth - 1)
        raise WireError(f"an object of type {type(value).__name__}, which is not plain data")

    def _tagged(self, tag: int, items: Any, depth: int) -> list[Any]:
        self.items += len(items)
        if self.items > MAX_TREE_BYTES:
            raise WireError("too much data")
        flatten, depth = self.flatten, depth - 1
        return [tag, *[item if type(item) in _ATOMS else flatten(item, depth) for item in items]]

    def _array(self, array: np.ndarray, depth: int) -> Any:
        if self.array_bytes + array.nbytes > MAX_ARRAY_BYTES:
            raise WireError("too much data")
        if array.dtype.str not in _DTYPES:
            if array.dtype.kind not in "iufc":
                return self.flatten(array.tolist(), depth - 1)
            array = array.astype({"f": float, "c": complex}.get(array.dtype.kind, np.int64))
        self.array_bytes += array.nbytes
        self.arrays.append(np.asarray(array).tobytes())
        return [MATRIX if isinstance(array, np.matrix) else ARRAY, array.dtype.str, *array.shape]

    def _graph(self, graph: Any, depth: int) -> list[Any]:
        """Edges are pairs of positions in the node list; attributes travel only if present."""
        position = {node: index for index, node in enumerate(graph)}
        if graph.is_directed() and not graph.is_multigraph():  # quicker than its edge view
            edges = [(a, *end) for a, ends in graph.adjacency() for end in ends.items()]
        else:
            edges = list(graph.edges(data=True))
        attributes = (list(graph._node.values()), [edge[2] for edge in edges])
        return [
            GRAPH,
            graph.is_directed() + 2 * graph.is_multigraph(),
            self._tagged(LIST, position, depth),
            [position[end] for edge in edges for end in edge[:2]],
            *[self._tagged(LIST, data, depth) if any(data) else None for data in attributes],
            self._tagged(LIST, [graph.graph], depth) if graph.graph else None,
        ]


class _Unpacker:
    def __init__(self, arrays: memoryview) -> None:
        self.arrays = arrays
        self.used = 0

    def build(self, tree: Any, depth: int) -> Any:
        kind = type(tree)
        if kind in _PLAIN:
            return tree
        if kind is not list or depth == 0:
            raise WireError("malformed data")
        tag, *body = tree
        if tag in (ARRAY, MATRIX):
            array = self._array(_DTYPES[body[0]], body[1:])
            return array.view(np.matrix) if tag == MATRIX else array
        if tag == GRAPH:
            return self._graph(depth, *body)
        if tag == INT and len(body[0]) <= MAX_INT_BITS // 4 + 3:
            return int(body[0], 16)
        if tag == COMPLEX:
            return complex(float(body[0]), float(body[1]))
        items = [self.build(i, depth - 1) if type(i) not in _PLAIN else i for i in body]
        if tag in _SEQUENCES:
            return _SEQUENCES[tag](items)
        if tag == DICT:
            return dict(zip(_keys(items[::2]), items[1::2], strict=True))
        return _SETS[tag](_keys(items))

    def _array(self, dtype: np.dtype, shape: list[int]) -> np.ndarray:
        if len(shape) > MAX_DEPTH:
            raise WireError("malformed data")
        entries = 1
        for length in shape:
            if type(length) is not int or length < 0:
                raise WireError("malformed data")
            entries *= length or 1
        # An empty array of shape (10**9, 0) is free to send, but not to loop over.
        if entries > (1 << 16 if 0 in shape else len(self.arrays)):
            raise WireError("malformed data")
        array = np.ndarray(shape, dtype, self.arrays, self.used).copy()  # checks the length
        self.used += array.nbytes
        return array

    def _graph(self, depth: int, kind: int, labels: Any, ends: list[int], *attributes: Any) -> Any:
        import networkx  # only now: with it, each fork of the warm interpreter takes longer

        nodes = _keys(self.build(labels, depth))
        node_data, edge_data, graph_data = (self.build(tree, depth) for tree in attributes)
        columns: list[Iterable[Any]] = [map(nodes.__getitem__, ends[side::2]) for side in (0, 1)]
        graph = getattr(networkx, _GRAPHS[kind])()
        graph.add_nodes_from(nodes)
        graph.add_edges_from(zip(*columns, *([edge_data] if edge_data else []), strict=True))
        for node, data in zip(nodes, node_data or (), strict=False):
            graph.nodes[node].update(data)
        if graph_data:
            graph.graph.update(graph_data[0])
        return graph


def _keys(items: list[Any]) -> list[Any]:
    """Refuses keys chosen to share a hash, which would make building a set take minutes."""
    if len(items) > 256:
        hashes = np.fromiter(map(hash, items), np.int64, len(items))
        if np.unique(hashes, return_counts=True)[1].max() > 64:
            raise WireError("malformed data")
    return items
