"""A snippet's source rebuilds its value, with nothing but its own imports."""

import datetime as dt
from collections import ChainMap, Counter, OrderedDict, defaultdict, deque
from pathlib import PurePosixPath
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from autograder.judge.diagnosis.literals import Writer
from autograder.judge.diagnosis.shrinking import Simplifier
from autograder.judge.values.compare import identical

DAYS = pd.date_range("2020-01-01", periods=3)
WORDS = st.text("a'], [é", max_size=5)
FLOATS = st.floats().map(lambda x: x if x == x else np.nan)
ZONES = st.sampled_from([None, dt.UTC, ZoneInfo("Asia/Tokyo")])
SCALARS = st.one_of(
    st.none(),
    st.integers(),
    FLOATS,
    st.builds(complex, FLOATS, FLOATS),
    WORDS,
    st.decimals(allow_nan=False, places=3),
    st.fractions(),
    st.dates(),
    st.datetimes(timezones=ZONES),
    st.timedeltas(),
    st.uuids(),
)
DTYPES = st.sampled_from(["f8", "f4", "i1", "?", "U4", "S2", "m8[s]", "i4,f8"]).map(np.dtype)
ARRAYS = arrays.arrays(DTYPES, arrays.array_shapes(min_dims=0, min_side=0, max_side=2))
VALUES = st.recursive(
    SCALARS | ARRAYS.filter(lambda a: not a.dtype.names or not np.isnan(a["f1"]).any()),
    lambda inner: st.one_of(
        st.lists(inner, max_size=3).flatmap(lambda x: st.sampled_from([x, (*x,), deque(x, 5)])),
        st.dictionaries(WORDS, inner, max_size=2).flatmap(
            lambda d: st.sampled_from([d, OrderedDict(d), defaultdict(Counter, d), ChainMap(d)])
        ),
    ),
    max_leaves=4,
)
COLUMNS = [
    pd.Series([1.5, np.nan, -np.inf]),
    pd.Series([1, 2, 3], dtype="int8"),
    pd.Series([1, None, 3], dtype="Int64"),
    pd.Series([True, False, True]),
    pd.Series([None, "a]", "b"]),
    pd.Series(["a", 1, None], dtype=object),
    pd.Series(["lo", None, "hi"], dtype=pd.CategoricalDtype(["lo", "hi"], ordered=True)),
    pd.Series(pd.cut([1, 5, 9], [0, 4, 10])),
    pd.Series([DAYS[0], pd.NaT, DAYS[2]]),
    pd.Series(DAYS.tz_localize("Asia/Tokyo")),
    pd.Series(DAYS - DAYS[0]),
    pd.Series(DAYS.to_period("D")),
]
INDEXES = [
    pd.RangeIndex(3),
    pd.RangeIndex(1, 7, 2, name="n"),
    pd.Index(["x", "x", "y"], name="key"),
    pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)], names=["k", None]),
    DAYS,
]


def refuse(value):
    raise AssertionError(f"{type(value)} is a value")


def rebuilt(value):
    writer, names = Writer(refuse), {}
    text = "\n".join(writer.assignment("value", value))
    exec("\n".join([*writer.imports(text), text]), names)
    return names["value"]


@given(VALUES)
def test_values(value):
    assert identical(rebuilt(value), value)


@settings(max_examples=80)
@given(
    st.lists(st.sampled_from(COLUMNS), max_size=3),
    st.sampled_from(INDEXES),
    st.sampled_from([pd.Index(["p", "q", "r"]), *INDEXES[:4]]),
    st.integers(0, 3),
)
def test_tables(columns, index, labels, rows):
    frame = pd.DataFrame(dict(enumerate(columns)), range(3)).set_axis(index)
    frame = frame.set_axis(labels[: len(columns)], axis=1)[:rows]
    pd.testing.assert_frame_equal(rebuilt(frame), frame)
    for _, column in frame.items():
        pd.testing.assert_series_equal(rebuilt(column), column)


@pytest.mark.parametrize(
    "value",
    [
        scipy.sparse.csr_matrix(np.eye(2, dtype="f4")),
        scipy.sparse.csc_array(([1], ([5], [7])), shape=(10**4, 10**4)),
        np.ma.array([1.0, 2.0], mask=[True, False]),
        np.array(["2020-01-01T01", "NaT"], "M8[ns]"),
        np.fromiter([[1], [2]], object),
        np.datetime64("2020-01-01"),
        np.dtype("f4"),
        pd.array([1, None]),
        pd.Categorical(["b", "a"]),
        [range(3), slice(1, None), PurePosixPath("a/b"), Counter("aab"), dt.time(1, fold=1)],
    ],
    ids=lambda value: type(value).__name__,
)
def test_rarer_values(value):
    assert identical(rebuilt(value), value)


@pytest.mark.parametrize(
    "value",
    [
        pd.DataFrame({"a": [1.26, 2.0, 3.0], "b": list("xyz")}),
        pd.Series(list("xyz"), index=DAYS),
        scipy.sparse.coo_array(np.eye(3) / 3),
        np.array(list("xyz")),
        Counter("abbc"),
        defaultdict(list, a=[1], b=[2], c=[]),
        deque("xyz", 4),
    ],
    ids=lambda value: type(value).__name__,
)
def test_simpler_values_keep_their_type_and_rows_stay_paired(value):
    args = value, np.arange(3)
    simpler = list(Simplifier(args, [args]).simpler(args))
    lengths = {(len(b), a.shape[0] if hasattr(a, "shape") else len(a)) for a, b in simpler}
    assert {type(a) for a, _ in simpler} == {type(value)}
    assert {(1, 1), (2, 2)} <= lengths <= {(1, 1), (2, 2), (3, 3)}
