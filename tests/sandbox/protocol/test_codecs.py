"""Every codec gives back what it was given, and survives forged parts."""

import collections
import datetime as dt
import random
import uuid
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from zoneinfo import ZoneInfo

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from msgspec import DecodeError, msgpack

from autograder.sandbox.host.lending import Lender
from autograder.sandbox.protocol import wire
from autograder.sandbox.protocol.messages import Parcel
from autograder.sandbox.protocol.peer import Peer

DAYS = pd.date_range("2020-01-01", periods=3, tz="Europe/Berlin", name="day")
FRAME = pd.DataFrame(
    {
        "float": [1.5, np.nan, 3],
        "small": np.array([1, 2, 3], "int8"),
        "text": ["a", None, "é"],
        "string": pd.array(["a", None, "c"], "string"),
        "objects": pd.array(["a", 1, (2,)], object),
        "words": pd.array(["a", "b", "c"], object),
        "category": pd.Categorical(["x", None, "y"], ["y", "x"], ordered=True),
        "nullable": pd.array([1, None, 3], "Int32"),
        "flag": pd.array([True, None, False], "boolean"),
        "zoned": DAYS,
        "span": pd.to_timedelta([1, 2, 3], "h"),
        "month": pd.period_range("2020-01", periods=3, freq="M"),
        "bin": pd.cut([1, 2, 3], 2),
    }
)
TABLES = [
    FRAME,
    FRAME.set_index(DAYS),
    FRAME.set_index(["small", "text"]),
    FRAME[["float", "float"]],
    FRAME.groupby("text")[["float"]].agg(["min", "max"]),
    FRAME.iloc[:0],
    pd.DataFrame(),
    FRAME.dtypes.astype(str),
    *(column for _, column in FRAME.items()),
]
GRID = np.array([[0, 1.5], [2, 0]])
ARRAYS = [
    np.array([["ab", "é"]]),
    np.array([b"x"]),
    np.array(["2020-01-01"], "M8[D]"),
    np.array([{"a": 1}, None]),
    np.array([(1, [2.0, 3.0])], [("n", "i4"), ("v", "f8", (2,))]),
    np.arange(3, dtype=">i2"),
    np.ma.array([1, 2], mask=[True, False]),
]
SPARSE = [
    getattr(scipy.sparse, f"{layout}_{kind}")(GRID)
    for layout in ("bsr", "coo", "csc", "csr", "dia", "dok", "lil")
    for kind in ("array", "matrix")
]
OTHERS = [
    Decimal("-1.10"),
    Fraction(2, 3),
    dt.date(2020, 1, 2),
    dt.time(1, 2, fold=1),
    dt.datetime(2020, 1, 2, 3, tzinfo=ZoneInfo("Asia/Tokyo")),
    dt.timedelta(1, 2),
    uuid.UUID(int=5),
    Path("a/b"),
    range(1, 9, 2),
    slice(None, 2),
    bytearray(b"a"),
    collections.OrderedDict(b=1, a=2),
    collections.Counter("aab"),
    collections.defaultdict(set, a={1}),
    collections.deque([1], 2),
    collections.ChainMap({"a": 1}, {}),
    np.int8(1),
    np.bool_(True),
    np.datetime64("2020-01-01"),
    np.dtype("float32"),
    DAYS[0],
    pd.Timestamp("2020-01-01 00:00:00.000000001"),
    pd.Timedelta(1, "ns"),
    pd.Period("2020-01"),
    pd.Interval(0, 1),
    pd.NaT,
    pd.NA,
]
GRAPH = nx.MultiDiGraph([(1, 2, "key", {"weight": 3})], name="g")


def copied(value):
    packed = wire.pack(value)
    assert not wire.objects_in(packed)
    back = wire.unpack(packed)
    assert type(back) is type(value)
    return back


def test_tables_keep_their_labels_and_dtypes():
    for table in TABLES:
        same = pd.testing.assert_frame_equal if table.ndim == 2 else pd.testing.assert_series_equal
        same(copied(table), table, check_index_type=True)


def test_other_values_come_back_equal():
    for value in [*ARRAYS, *OTHERS]:
        assert repr(copied(value)) == repr(value)
    for matrix in SPARSE:
        assert (copied(matrix).toarray() == GRID).all()
    assert nx.utils.graphs_equal(copied(GRAPH), GRAPH)


ODD = [None, True, -1, 0, 7, 10**7, 10**18, 1e308, "", "|O", "<U0", "9e999999", "../x", b"\xff" * 8]


def damaged(tree, chance, donors):
    """With one subtree, anywhere in it, dropped or replaced."""
    if not isinstance(tree, list) or not tree or chance.random() < 0.1:
        return chance.choice(ODD if chance.random() < 0.6 else donors)
    at = chance.randrange(len(tree))
    middle = [damaged(tree[at], chance, donors)] if chance.random() < 0.9 else []
    return [*tree[:at], *middle, *tree[at + 1 :]]


@pytest.mark.filterwarnings("ignore")
def test_forged_parts_give_a_usable_value_or_a_wire_error():
    chance, built = random.Random(0), 0
    packed = [wire.pack(value) for value in (*TABLES, *ARRAYS, *SPARSE, *OTHERS, GRAPH)]
    ends = [4 + int.from_bytes(data[:4]) for data in packed]
    trees = [msgpack.decode(data[4:end]) for data, end in zip(packed, ends, strict=True)]
    for _ in range(3000):
        at = chance.randrange(len(packed))
        body = msgpack.encode(damaged(trees[at], chance, trees))
        arrays = bytearray(packed[at][ends[at] :] + bytes(64))
        arrays[chance.randrange(len(arrays))] = chance.choice([0, 127, 255])
        with suppress(wire.WireError):
            value = wire.unpack(len(body).to_bytes(4) + body + arrays)
            built += 1
            if scipy.sparse.issparse(value):
                value.tocsr().check_format()
    assert 100 < built < 2900


def test_forged_references_give_objects_or_a_wire_error():
    class OwnError(np.linalg.LinAlgError):
        pass

    chance, built = random.Random(0), 0
    shared = [1]
    value = [OwnError("x"), KeyError(1), OwnError, int, iter([]), random.Random(), shared, shared]
    tree = msgpack.decode(msgpack.encode(Peer().wrap([value])))
    donors = [*tree[1], *tree[2], ["PickledRef", -1, b".", []], "subprocess", "Popen", "__del__"]
    for _ in range(2000):
        with suppress(wire.WireError, DecodeError):
            parcel = msgpack.decode(msgpack.encode(damaged(tree, chance, donors)), type=Parcel)
            Lender(None, None, "").unwrap(parcel)
            built += 1
    assert 50 < built < 1950
