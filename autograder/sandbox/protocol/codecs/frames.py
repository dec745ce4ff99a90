"""pandas: frames, series and indexes with their dtypes, and the scalars that they hold."""

import re
from datetime import tzinfo
from importlib import import_module
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, msgpack

from autograder.sandbox.protocol.codecs.arrays import array
from autograder.sandbox.protocol.codecs.base import (
    Codec,
    Source,
    UnsupportedError,
    register,
    require,
)

_MASKED = re.compile(r"boolean|Float(32|64)|U?Int(8|16|32|64)")
_TEXTS = msgpack.Decoder(Annotated[list[str | None], Meta(max_length=1 << 21)])
_MAX_COLUMNS = 20_000
_IMPORT = "import pandas as pd"


def _pd() -> Any:
    return import_module("pandas")


def _column(values: Any) -> Any:
    """Encode a series or index as an array, or as a tuple that starts with its kind."""
    pd, dtype, held = _pd(), values.dtype, values.array
    if isinstance(dtype, np.dtype):
        whole = np.asarray(values)
        all_text = dtype.kind == "O" and pd.api.types.infer_dtype(whole, skipna=False) == "string"
        return ("text", _packed_texts(whole), None, None) if all_text else whole
    if isinstance(dtype, pd.StringDtype):
        texts = _packed_texts(held.to_numpy(object, na_value=None))
        return "text", texts, dtype.storage, dtype.na_value is pd.NA
    if isinstance(dtype, pd.CategoricalDtype):
        return "category", np.asarray(held.codes), dtype.categories, bool(dtype.ordered)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return "zoned", np.asarray(held.tz_convert(None)), dtype.tz
    if isinstance(dtype, pd.PeriodDtype):
        return "period", held.asi8, dtype.name
    if isinstance(dtype, pd.IntervalDtype):
        return "interval", held.left, held.right, held.closed
    if _MASKED.fullmatch(dtype.name):
        return "masked", held.to_numpy(dtype.numpy_dtype, na_value=0), held.isna(), dtype.name
    raise UnsupportedError


def _packed_texts(texts: np.ndarray) -> np.ndarray:
    """Pack texts as an array, since a message has room for a long column only among its arrays."""
    try:
        return np.frombuffer(msgpack.encode(texts.tolist()), np.uint8)
    except TypeError:  # subclasses of str
        return np.frombuffer(msgpack.encode([t and str(t) for t in texts]), np.uint8)


def _values(column: Any) -> Any:
    pd = _pd()
    match column:
        case "text", packed, storage, uses_na:
            texts = np.array(_TEXTS.decode(array(packed, "u").data), dtype=object)
            if storage is None:
                return texts
            dtype = pd.StringDtype(storage) if uses_na else pd.StringDtype(storage, np.nan)
            return pd.array(texts, dtype=dtype)
        case "category", codes, categories, ordered:
            return pd.Categorical.from_codes(array(codes, "i"), _an_index(categories), ordered)
        case "zoned", moments, tzinfo() as zone:
            return pd.DatetimeIndex(array(moments, "M"), tz="UTC").tz_convert(zone).array
        case "period", ordinals, name:
            return pd.arrays.PeriodArray(array(ordinals, "i"), dtype=pd.PeriodDtype(name))
        case "interval", left, right, closed:
            return pd.arrays.IntervalArray.from_arrays(_an_index(left), _an_index(right), closed)
        case "masked", data, mask, name if _MASKED.fullmatch(name):
            values = pd.array(array(data, "biuf"), dtype=name)
            values[array(mask, "b")] = pd.NA
            return values
    require(array(column).ndim == 1)
    return column


def _an_index(index: Any) -> Any:
    require(isinstance(index, _pd().Index))
    return index


def _index_parts(index: Any) -> list[Any]:
    return [_column(index), index.name, getattr(index, "freqstr", None)]


def _index(column: Any, name: Any, frequency: str | None) -> Any:
    pd, values = _pd(), _values(column)
    index = pd.Index(values, dtype=values.dtype, name=name, tupleize_cols=False, copy=False)
    if frequency and isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex):
        index.freq = frequency
    return index


def _range_index(numbers: range, name: Any) -> Any:
    return _pd().RangeIndex.from_range(numbers, name)


def _multi_index(names: list[Any], *parts: Any) -> Any:
    levels, codes = map(_an_index, parts[::2]), (array(each, "i") for each in parts[1::2])
    return _pd().MultiIndex(list(levels), list(codes), names=names)


def _series(column: Any, index: Any = None, name: Any = None) -> Any:
    values = _values(column)
    require(index is None or len(_an_index(index)) == len(values))
    return _pd().Series(values, index, values.dtype, name, copy=False)


def _frame_parts(frame: Any) -> list[Any]:
    return [frame.index, frame.columns, *(_column(column) for _, column in frame.items())]


def _frame_snapshot(frame: Any) -> list[Any]:
    """Sum up a frame, with text by its addresses, which the iterator keeps from being reused."""
    parts: list[Any] = [frame.index, frame.columns]
    for _, column in frame.items():
        if getattr(column.dtype, "storage", None) == "python":
            texts = np.array(column.array)
            parts += [texts.tobytes(), iter(texts)]
        else:
            parts.append(_column(column))
    return parts


def _frame(index: Any, names: Any, *columns: Any) -> Any:
    require(len(columns) <= _MAX_COLUMNS)
    rows = _pd().RangeIndex(len(_an_index(index)))
    frame = _pd().DataFrame({n: _series(c, rows) for n, c in enumerate(columns)}, rows, copy=False)
    frame.index, frame.columns = index, _an_index(names)
    return frame


def _cells(values: Any) -> Any:
    """Return a column as a suite compares it: numbers as one array, whatever their dtype."""
    pd = _pd()
    if pd.api.types.is_numeric_dtype(values.dtype) and not pd.api.types.is_bool_dtype(values.dtype):
        if isinstance(values.dtype, np.dtype):
            return values.to_numpy()
        return values.to_numpy(float, na_value=np.nan)
    return [None if missing else item for item, missing in zip(values, values.isna(), strict=True)]


def _series_aspects(series: Any) -> dict[str, Any]:
    return {"number of rows": len(series), "index": series.index.tolist(), "values": _cells(series)}


def _frame_aspects(frame: Any) -> dict[str, Any]:
    labels = {
        "columns": frame.columns.tolist(),
        "number of rows": len(frame),
        "index": frame.index.tolist(),
    }
    names = map(repr, frame.columns) if frame.columns.is_unique else range(1, frame.shape[1] + 1)
    columns = zip(names, frame.items(), strict=True)
    return labels | {f"values in column {name}": _cells(column) for name, (_, column) in columns}


def _items_source(values: Any, source: Source) -> str:
    dtype = values.dtype
    if isinstance(dtype, _pd().CategoricalDtype):
        categories = _items_source(dtype.categories, source)
        categories = categories if categories.endswith("]") else f"pd.Index({categories})"
        return (
            f"{source(values.tolist())}, dtype=pd.CategoricalDtype({categories}, {dtype.ordered})"
        )
    usual = dtype.name in ("float64", "int64", "bool", "str") and not np.all(_pd().isna(values))
    return source(values.tolist()) + ("" if usual else f", dtype={dtype.name!r}")


def _option(keyword: str, value: Any, source: Source) -> str:
    is_default = value is None or (
        type(value).__name__ == "RangeIndex"
        and (value.start, value.step, value.name) == (0, 1, None)
    )
    return "" if is_default else f", {keyword}={source(value)}"


def _index_source(index: Any, source: Source) -> str:
    options = _option("name", index.name, source)
    if frequency := getattr(index, "freqstr", None) if index.dtype.kind in "Mm" else None:
        options += f", freq={frequency!r}"
    maker = type(index).__name__ if frequency else "Index"
    return f"pd.{maker}({_items_source(index, source)}{options})"


def _multi_index_source(index: Any, source: Source) -> str:
    levels = [index.get_level_values(level) for level in range(index.nlevels)]
    return f"pd.MultiIndex.from_arrays({source(levels)})"


def _series_source(series: Any, source: Source) -> str:
    options = _option("index", series.index, source) + _option("name", series.name, source)
    return f"pd.Series({_items_source(series, source)}{options})"


def _frame_source(frame: Any, source: Source) -> str:
    labels, index = frame.columns, _option("index", frame.index, source)
    are_words = labels.is_unique and labels.name is None and all(type(n) is str for n in labels)
    columns = []
    for at, (name, column) in enumerate(frame.items()):
        items = _items_source(column, source)
        items = items if items.endswith("]") else f"pd.Series({items}{index})"
        columns.append(f"{source(name if are_words else at)}: {items}")
    if not columns:
        return f"pd.DataFrame(index={source(frame.index)}, columns={source(labels)})"
    listing = "".join(f"\n    {column}," for column in columns)
    text = f"pd.DataFrame({{{listing}\n}}{index})"
    return text if are_words else f"{text}.set_axis({source(labels)}, axis=1)"


def _take(table: Any, axis: int, kept: list[int]) -> Any:
    """Return the `kept` rows. Columns all stay, since a function finds them by name."""
    if axis:
        return table
    is_numbered = not _option("index", table.index, repr)
    return table.iloc[kept].reset_index(drop=True) if is_numbered else table.iloc[kept]


def _update(old: Any, new: Any) -> None:
    old._update_inplace(new)
    if old.ndim == 1:
        old.name = new.name


def _scalar_source(value: Any, source: Source) -> str:
    match type(value).__name__:
        case "Interval":
            return f"pd.Interval({source(value.left)}, {source(value.right)}, {value.closed!r})"
        case "Timestamp" if value.tz:
            return f"pd.Timestamp({value.isoformat()!r}).tz_convert({source(value.tz)})"
    return f"pd.{value!r}".replace("<NA>", "NA")


def _scalar(parts: Any, build: Any) -> Codec:
    return Codec(parts=parts, build=build, source=_scalar_source, imports=_IMPORT)


def _timestamp(moment: Any, zone: Any) -> Any:
    require(isinstance(moment, np.datetime64) and isinstance(zone, tzinfo | None))
    return _pd().Timestamp(moment, tz="UTC").tz_convert(zone)


register(
    "pandas.DataFrame",
    Codec(
        parts=_frame_parts,
        build=_frame,
        snapshot=_frame_snapshot,
        source=_frame_source,
        imports=_IMPORT,
        plain=np.asarray,
        aspects=_frame_aspects,
        take=_take,
        update=_update,
    ),
)
register(
    "pandas.Series",
    Codec(
        parts=lambda series: [_column(series), series.index, series.name],
        build=_series,
        source=_series_source,
        imports=_IMPORT,
        plain=np.asarray,
        aspects=_series_aspects,
        take=_take,
        update=_update,
    ),
)
register(
    "pandas.Index pandas.CategoricalIndex pandas.DatetimeIndex pandas.IntervalIndex "
    "pandas.PeriodIndex pandas.TimedeltaIndex",
    Codec(parts=_index_parts, build=_index, source=_index_source, imports=_IMPORT, plain=list),
)
register(
    "pandas.RangeIndex",
    Codec(
        parts=lambda index: [range(index.start, index.stop, index.step), index.name],
        build=_range_index,
        source=lambda index, _: f"pd.{index!r}",
        imports=_IMPORT,
        plain=list,
    ),
)
register(
    "pandas.MultiIndex",
    Codec(
        parts=lambda index: [
            list(index.names),
            *(part for pair in zip(index.levels, index.codes, strict=True) for part in pair),
        ],
        build=_multi_index,
        source=_multi_index_source,
        imports=_IMPORT,
        plain=list,
    ),
)
register(
    "pandas.Categorical pandas.StringArray pandas.ArrowStringArray pandas.IntegerArray "
    "pandas.FloatingArray pandas.BooleanArray pandas.DatetimeArray pandas.PeriodArray",
    Codec(
        parts=lambda values: [_column(_pd().Series(values))],
        build=lambda column: _series(column).array,
        source=lambda values, source: f"pd.Series({_items_source(values, source)}).array",
        imports=_IMPORT,
        plain=np.asarray,
    ),
)
register("pandas.Timestamp", _scalar(lambda t: [t.asm8, t.tz], _timestamp))
register("pandas.Timedelta", _scalar(lambda t: [t.asm8], lambda span: _pd().Timedelta(span)))
register(
    "pandas.Period",
    _scalar(lambda p: [p.ordinal, p.freqstr], lambda n, f: _pd().Period(ordinal=n, freq=f)),
)
register(
    "pandas.Interval", _scalar(lambda i: [i.left, i.right, i.closed], lambda *p: _pd().Interval(*p))
)
register("pandas.NaTType", _scalar(lambda _: [], lambda: _pd().NaT))
register("pandas.NAType", _scalar(lambda _: [], lambda: _pd().NA))
