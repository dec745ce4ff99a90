"""NumPy's scalars and unusual arrays, and SciPy's sparse matrices. Plain arrays are the wire's."""

import re
from math import prod
from typing import Any

import numpy as np

from autograder.sandbox.protocol.codecs.base import (
    Codec,
    Source,
    UnsupportedError,
    register,
    require,
)

_DTYPE = re.compile(r"[<>|](?:b1|[iufc]\d\d?|[SU]\d{1,5}|[Mm]8(?:\[\w{1,8}\])?)")
_MAX_SIDE = 10**7  # of a sparse matrix: some formats take memory for every empty row
_MAX_SIDE_OF_ROWS = 10**5
_SCALARS = """bool bool_ int8 int16 int32 int64 longlong uint8 uint16 uint32 uint64 ulonglong
    float16 float32 float64 longdouble complex64 complex128 str_ bytes_ datetime64 timedelta64"""


def is_raw(dtype: np.dtype) -> bool:
    """Return whether an array of this dtype is nothing more than its bytes."""
    return bool(_DTYPE.fullmatch(dtype.str)) and dtype.itemsize > 0


def raw_dtype(name: str) -> np.dtype:
    require(_DTYPE.fullmatch(name))
    return np.dtype(name)


def array(value: Any, kinds: str = "") -> np.ndarray:
    """Return the value if it is an array, or raise: anything else could be costly to read."""
    require(type(value) is np.ndarray and (not kinds or value.dtype.kind in kinds))
    return np.asarray(value)


def overwrite(old: np.ndarray, new: np.ndarray) -> None:
    if old.shape != new.shape:
        old.shape = new.shape
    np.copyto(old, new, "no")


def _parts(whole: np.ndarray) -> list[Any]:
    """Split an array of objects or of records into simpler values."""
    if whole.dtype.names:
        return [whole.dtype.names, *(whole[name] for name in whole.dtype.names)]
    if whole.dtype.kind != "O":
        raise UnsupportedError
    return [None, whole.shape, *whole.flat]


def _build(names: tuple[str, ...] | None, *parts: Any) -> np.ndarray:
    if names is None:
        shape, *items = parts
        require(all(type(n) is int and n >= 0 for n in shape))
        require(prod(n or 1 for n in shape) <= len(items) + 2**16)
        return np.fromiter(items, object, len(items)).reshape(shape)
    columns = [array(part) for part in parts]
    shape = min((column.shape for column in columns), key=len)
    fields = [(n, c.dtype, c.shape[len(shape) :]) for n, c in zip(names, columns, strict=True)]
    require(all(column.shape[: len(shape)] == shape for column in columns))
    records = np.empty(shape, fields)
    for name, column in zip(names, columns, strict=True):
        records[name] = column
    return records


def _scalar(value: Any) -> Any:
    require(array(value).ndim == 0 and value.dtype.kind != "O")
    return value[()]


def _scalar_source(value: Any, source: Source) -> str:
    return repr(value) if value.dtype.kind in "Mm" else source(value.item())


def _sparse_parts(matrix: Any) -> list[Any]:
    if matrix.ndim != 2 or max(matrix.shape) > _side_limit(type(matrix).__name__):
        raise UnsupportedError
    entries = matrix.tocoo()
    return [type(matrix).__name__, matrix.shape, entries.row, entries.col, entries.data]


def _side_limit(name: str) -> int:
    return _MAX_SIDE_OF_ROWS if name.startswith(("lil", "dia")) else _MAX_SIDE


def _sparse(name: str, shape: tuple[int, int], rows: Any, columns: Any, data: Any) -> Any:
    """Build a sparse matrix through COO, which alone checks the indices that C code trusts."""
    import scipy.sparse

    require(name in _SPARSE and len(shape) == 2 and max(shape) <= _side_limit(name))
    where = array(rows, "iu"), array(columns, "iu")
    entries = scipy.sparse.coo_array((array(data, "biufc"), where), shape=shape)
    if name.startswith("dia"):
        require(len(np.unique(entries.col - entries.row)) * shape[1] <= _MAX_SIDE)
    return getattr(scipy.sparse, name)(entries)


def _dense(matrix: Any) -> Any:
    return matrix.toarray() if prod(matrix.shape) <= _MAX_SIDE else None


def _sparse_source(matrix: Any, source: Source) -> str:
    maker = f"scipy.sparse.{type(matrix).__name__}"
    if prod(matrix.shape) <= 100:
        return f"{maker}({source(matrix.toarray())})"
    entries = matrix.tocoo()
    places = f"({source(entries.row.tolist())}, {source(entries.col.tolist())})"
    return f"{maker}(scipy.sparse.coo_array(({source(entries.data)}, {places}), {matrix.shape}))"


def _entries(matrix: Any) -> dict[str, Any]:
    if (dense := _dense(matrix)) is not None:
        return {"shape": matrix.shape, "values": dense}
    rows = matrix.tocsr(copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    places = rows.indptr.tobytes(), rows.indices.tobytes()
    return {"shape": matrix.shape, "non-zero places": places, "values": rows.data}


_SPARSE = [
    f"{layout}_{kind}"
    for layout in ("bsr", "coo", "csc", "csr", "dia", "dok", "lil")
    for kind in ("array", "matrix")
]

register("numpy.ndarray", Codec(parts=_parts, build=_build, update=overwrite))
register(
    " ".join(f"numpy.{name}" for name in _SCALARS.split()),
    Codec(
        parts=lambda value: [np.asarray(value)],
        build=_scalar,
        source=_scalar_source,
        imports="import numpy as np",
    ),
)
register(
    "numpy.MaskedArray",
    Codec(
        parts=lambda masked: [np.asarray(masked.data), np.ma.getmaskarray(masked)],
        build=lambda data, mask: np.ma.array(array(data), mask=array(mask, "b")),
        source=lambda m, source: (
            f"np.ma.array({source(np.asarray(m.data))}, mask={source(np.ma.getmaskarray(m))})"
        ),
        imports="import numpy as np",
        plain=np.asarray,
        aspects=lambda m: {"mask": np.ma.getmaskarray(m), "values": m.compressed()},
    ),
)
register(
    " ".join(f"numpy.{type(np.dtype(code)).__name__}" for code in "?bhilqBHILQefdFDSUMm"),
    Codec(
        parts=lambda dtype: [dtype.str],
        build=raw_dtype,
        source=lambda dtype, _: f"np.{dtype!r}",
        imports="import numpy as np",
    ),
)
register(
    " ".join(f"scipy.{name}" for name in _SPARSE),
    Codec(
        parts=_sparse_parts,
        build=_sparse,
        source=_sparse_source,
        imports="import scipy.sparse",
        plain=_dense,
        aspects=_entries,
        take=lambda m, axis, kept: type(m)(m.tocsr()[:, kept] if axis else m.tocsr()[kept]),
        update=lambda old, new: vars(old).update(vars(new)),
    ),
)
