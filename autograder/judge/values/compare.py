"""Compares what came back with what was needed: first presence, then type, shape and values.

Messages name types and shapes but no values, which only a counterexample may show.
"""

from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from itertools import product
from math import inf
from numbers import Number
from typing import Any, Literal, NamedTuple

import numpy as np

from autograder.judge.values.graphs import nx
from autograder.sandbox.protocol import wire
from autograder.sandbox.protocol.codecs import codec_of
from autograder.sandbox.protocol.proxies import remote_ref

Stage = Literal["stopped", "raised", "missing", "type", "shape", "values", "changed"]
_NUMERIC = (float, int, complex, np.ndarray, np.number)
_NAMES = {
    bool: "a bool",
    int: "an integer",
    float: "a number",
    complex: "a complex number",
    str: "a string",
    dict: "a dict",
    np.ndarray: "an array",
    np.matrix: "an np.matrix",
    type(None): "None",
}


class Mismatch(NamedTuple):
    stage: Stage
    message: str  # reads on from the function's name


def kind(value: object) -> str:
    if remote_ref(value):
        return f"an object of type {type(value).__name__}, which is not plain data,"
    name = type(value).__name__
    return _NAMES.get(type(value)) or f"{'an' if name[0] in 'AEIOaeio' else 'a'} {name}"


def close(got: Any, needed: Any, rtol: float, atol: float, notes: set[str]) -> Mismatch | None:
    """Compare within a tolerance. A right answer in an unexpected form adds to `notes`."""
    scalars = type(got) is float and isinstance(needed, float)  # a usual case, and quick
    if scalars and abs(got - needed) <= atol + rtol * abs(needed) < inf:
        return None
    if type(got) is not np.ndarray or type(needed) is not np.ndarray:
        if remote_ref(got):
            return equal(got, needed)
        if isinstance(needed, Fraction | Decimal):
            needed = _as_plain(needed)
        if aspects := _aspects(got, needed):
            return _other_aspect(got, aspects, lambda a, b: close(a, b, rtol, atol, set()))
        got, needed = _comparable(got, needed)
    if isinstance(needed, dict) and isinstance(got, dict):
        if got.keys() != needed.keys():
            return Mismatch("shape", "returned a dict with the wrong keys")
        return _first(close(got[key], needed[key], rtol, atol, notes) for key in needed)
    expected = None if isinstance(needed, tuple) else numbers(needed)
    if expected is None:
        if isinstance(needed, tuple | list) and _is_sequence(got):
            return _other_length(got, needed) or _first(
                close(a, b, rtol, atol, notes) for a, b in zip(got, needed, strict=True)
            )
        if isinstance(needed, nx.Graph) and type(got) is type(needed):
            return _other_graph(got, needed, lambda a, b: close(a, b, rtol, atol, notes))
        return equal(got, needed)

    actual = numbers(got)
    if actual is None:
        return _other_type(got, needed)
    form = kind(got) if isinstance(needed, np.ndarray) and type(got) is not np.ndarray else ""
    if actual.shape != expected.shape:
        if expected.ndim > 1 or actual.squeeze().shape != expected.squeeze().shape:
            return _other_shape(actual, expected)
        form, actual = _shape(actual), actual.reshape(expected.shape)
    if not within(actual, expected, rtol, atol):
        if np.isfinite(expected).all() and not np.isfinite(actual).all():
            return Mismatch("values", "returned nan or inf")
        return Mismatch("values", f"returned the wrong value{'s' if expected.size > 1 else ''}")
    if form:
        notes.add(f"returned {form} in place of {_shape(expected)}, which was accepted")
    return None


def within(actual: np.ndarray, expected: np.ndarray, rtol: float, atol: float = 0.0) -> bool:
    """Compare arrays. The tolerance follows the largest entry, as roundoff in a small one does."""
    if not expected.size:
        return True
    largest = np.maximum.reduce(abs(expected), None)
    if not largest < inf:
        finite = np.isfinite(expected)
        same = np.array_equal(actual[~finite], expected[~finite], equal_nan=True)
        return same and within(actual[finite], expected[finite], rtol, atol)
    return bool(np.maximum.reduce(abs(actual - expected), None) <= atol + rtol * largest)


def numbers(value: Any) -> np.ndarray | None:
    """Return a number or nested numbers as a float or complex array, or None. Bools don't count."""
    if type(value) is np.ndarray and value.dtype == float:
        return value
    if remote_ref(value) or not isinstance(value, (*_NUMERIC, list, tuple)):
        return None
    if isinstance(value, list | tuple) and not _holds_only_numbers(value):
        return None
    try:
        array = np.asarray(value)
        if array.dtype.kind not in "iufcO":  # O: integers beyond 64 bits
            return None
        return array if array.dtype.kind == "c" else array.astype(float, copy=False)
    except (ValueError, TypeError, OverflowError):
        return None


def amounts(value: Any) -> np.ndarray | None:
    """Return `numbers` of a value, even of a table, a sparse matrix, a Fraction or the like."""
    return numbers(_as_plain(value))


def has_aspects(value: Any) -> bool:
    """Return whether a value is compared by named aspects, as a table or a sparse matrix is."""
    found = codec_of(type(value))
    return bool(found and found[1].aspects)


def _as_plain(value: Any) -> Any:
    found = codec_of(type(value))
    try:
        return found[1].plain(value) if found and found[1].plain else value
    except OverflowError:  # a Fraction beyond the floats
        return inf if value > 0 else -inf


def _holds_only_numbers(items: list[Any] | tuple[Any, ...]) -> bool:
    """Check the items before NumPy does, which would pad each to the length of one long string."""
    return all(
        _holds_only_numbers(item) if isinstance(item, list | tuple) else isinstance(item, _NUMERIC)
        for item in items
    )


def equal(got: Any, needed: Any) -> Mismatch | None:
    if remote_ref(got):
        if remote_ref(needed) and got == needed:
            return None
        return Mismatch("type", f"returned {kind(got)} where {kind(needed)} was needed")
    if aspects := _aspects(got, needed):
        return _other_aspect(got, aspects, equal)
    got, needed = map(_plain, _comparable(got, needed))
    wrong = Mismatch("values", "returned the wrong answer")
    if isinstance(needed, np.ndarray):
        if numbers(needed) is not None:
            # Then as Python's numbers, since floats cannot tell large integers apart.
            return close(got, needed, 0, 0, set()) or (
                None if all(map(_same, _entries(got), _entries(needed))) else wrong
            )
        if isinstance(got, np.ndarray):
            if got.shape != needed.shape:
                return _other_shape(got, needed)
            if got.dtype.kind == needed.dtype.kind in "Mm":  # whatever their units
                return None if np.array_equal(got, needed, equal_nan=True) else wrong
        return equal(got, needed.tolist())
    if isinstance(needed, list) and isinstance(got, np.ndarray):
        got = got.tolist()
    if _family(got) is not _family(needed):
        return _other_type(got, needed)
    if isinstance(needed, list | tuple):
        return _other_length(got, needed) or _first(map(equal, got, needed))
    if isinstance(needed, dict):
        if got.keys() != needed.keys():
            return Mismatch("shape", "returned a dict with the wrong keys")
        return _first(equal(got[key], needed[key]) for key in needed)
    if isinstance(needed, nx.Graph):
        return _other_graph(got, needed, equal)
    return None if _same(got, needed) else wrong


def _aspects(got: Any, needed: Any) -> tuple[dict[str, Any], dict[str, Any]] | None:
    """Return the named aspects of two frames, sparse matrices or the like, or None for others."""
    own, theirs = codec_of(type(got)), codec_of(type(needed))
    if own and theirs and own[1] is theirs[1] and own[1].aspects:
        return own[1].aspects(got), own[1].aspects(needed)
    return None


def _other_aspect(
    got: Any,
    aspects: tuple[dict[str, Any], dict[str, Any]],
    differs: Callable[[Any, Any], Mismatch | None],
) -> Mismatch | None:
    own, wanted = aspects
    for name, value in wanted.items():
        are_values = name.startswith("values")
        if name not in own or (differs if are_values else equal)(own[name], value):
            fault = f"the wrong {name}"
            if not are_values and _is_reordering(own.get(name), value):
                fault = f"its {name} in the wrong order"
            stage: Stage = "values" if are_values else "shape"
            return Mismatch(stage, f"returned {kind(got)} with {fault}")
    return None


def _is_reordering(got: Any, needed: Any) -> bool:
    are_lists = type(got) is type(needed) is list and not any(map(remote_ref, got))
    return are_lists and sorted(map(repr, got)) == sorted(map(repr, needed))


def _comparable(got: Any, needed: Any) -> tuple[Any, Any]:
    """Turn a Series or a Fraction into an array or a number, unless a labelled table is needed."""
    if has_aspects(needed) or (type(got) is type(needed) and isinstance(needed, Number)):
        return got, needed
    return _as_plain(got), _as_plain(needed)


def _entries(numbers: Any) -> list[Any]:
    return list(np.asarray(numbers, dtype=object).flat)


def _same(a: Any, b: Any) -> bool:
    return bool(a is b or a == b or (a != a and b != b))


def _other_graph(
    got: Any, needed: Any, differs: Callable[[Any, Any], Mismatch | None]
) -> Mismatch | None:
    """Return how two graphs differ, ignoring attributes that `needed` lacks."""

    def has(own: dict[Any, Any], wanted: dict[Any, Any]) -> bool:
        return all(key in own and not differs(own[key], wanted[key]) for key in wanted)

    def has_edges(a: Any, b: Any) -> bool:
        if not needed.is_multigraph():
            return has(got[a][b], needed[a][b])
        pairs = nx.Graph()  # parallel edges may come in any order
        wanted = [("needed", key) for key in needed[a][b]]
        pairs.add_nodes_from(wanted)
        for end, (key, own) in product(wanted, got[a][b].items()):
            if has(own, needed[a][b][end[1]]):
                pairs.add_edge(end, ("got", key))
        return len(nx.bipartite.maximum_matching(pairs, wanted)) == 2 * len(wanted)

    edges, count = list(needed.edges()), got.number_of_edges
    if set(got) != set(needed):
        wrong = "nodes"
    elif count() != len(edges) or any(count(*e) != needed.number_of_edges(*e) for e in edges):
        wrong = "edges"
    elif not all(has(got.nodes[node], data) for node, data in needed.nodes(data=True) if data):
        wrong = "node attributes"
    elif not all(has_edges(a, b) for a, b, data in needed.edges(data=True) if data):
        wrong = "edge attributes"
    elif not has(got.graph, needed.graph):
        wrong = "graph attributes"
    else:
        return None
    return Mismatch("values", f"returned a graph with the wrong {wrong}")


def identical(a: Any, b: Any) -> bool:
    """Return whether an argument is as it was, whatever the order of its sets, nodes and edges."""
    if type(a) is not type(b):
        return False
    if remote_ref(a):
        return a is b
    if type(a) in (np.ndarray, np.matrix) and a.dtype.kind in "biufc":
        return a.dtype == b.dtype and np.array_equal(a, b, equal_nan=True)
    if isinstance(a, list | tuple):
        return len(a) == len(b) and all(map(identical, a, b))
    if isinstance(a, dict):
        return a.keys() == b.keys() and all(identical(a[key], b[key]) for key in a)
    if isinstance(a, nx.Graph):
        views = ((g.graph, dict(g.nodes.data()), dict(g.adjacency())) for g in (a, b))
        return identical(*views)
    if codec_of(type(a)) and not isinstance(a, Number):
        return wire.pack(a) == wire.pack(b)
    return _same(a, b)


def _plain(value: Any) -> Any:
    is_scalar = isinstance(value, np.generic) or (isinstance(value, np.ndarray) and not value.ndim)
    return value.item() if is_scalar else value


def _family(value: object) -> type:
    if isinstance(value, tuple):
        return tuple
    if isinstance(value, dict):
        return dict
    return {int: float, frozenset: set}.get(type(value), type(value))


def _is_sequence(value: object) -> bool:
    return isinstance(value, tuple | list) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _first(mismatches: Any) -> Mismatch | None:
    return next(filter(None, mismatches), None)


def _other_type(got: object, needed: object) -> Mismatch:
    needed = _plain(needed)
    if got is None:
        return Mismatch("missing", f"returned None where {kind(needed)} was needed")
    if isinstance(got, list | np.ndarray) and isinstance(needed, list | np.ndarray):
        return Mismatch("type", f"returned {kind(got)} that is not a regular grid of numbers")
    return Mismatch("type", f"returned {kind(got)} where {kind(needed)} was needed")


def _other_length(got: Any, needed: Any) -> Mismatch | None:
    if len(got) == len(needed):
        return None
    return Mismatch("shape", f"returned {len(got)} items in place of {len(needed)}")


def _other_shape(actual: np.ndarray, expected: np.ndarray) -> Mismatch:
    return Mismatch("shape", f"returned {_shape(actual)} where {_shape(expected)} was needed")


def _shape(array: np.ndarray) -> str:
    return f"an array of shape {array.shape}" if array.ndim else "a single number"
