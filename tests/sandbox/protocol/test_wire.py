from contextlib import suppress

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from msgspec import msgpack

from autograder.judge.diagnosis.literals import source
from autograder.judge.values import compare
from autograder.sandbox.protocol import wire

keys = st.none() | st.booleans() | st.integers() | st.text(max_size=5) | st.tuples(st.integers())
graphs = st.builds(nx.DiGraph, st.lists(st.tuples(st.integers(0, 5), st.text("ab", max_size=1))))
grids = arrays.arrays(
    st.sampled_from([float, int, bool, np.float32]),
    arrays.array_shapes(min_dims=0, min_side=0, max_side=3),
)
values = st.recursive(
    keys | st.floats() | st.sets(keys) | graphs | grids,
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(keys, inner),
    max_leaves=6,
)


@given(values)
def test_plain_data_arrives_unchanged(value):
    assert compare.identical(wire.unpack(wire.pack(value)), value)


@given(values)
def test_a_snippet_rebuilds_the_value(value):
    assert compare.identical(eval(source(value), {"np": np, "nx": nx}), value)


@given(values, values)
def test_any_value_can_be_compared_with_any_other(got, needed):
    assert compare.equal(needed, needed) is None
    for mismatch in (compare.equal(got, needed), compare.close(got, needed, 1e-7, 0, set())):
        assert mismatch is None or mismatch.message.startswith("returned")


trees = st.recursive(
    st.integers(-2, 12) | st.integers(0, 2**63) | st.sampled_from([None, "<f8", "|O", "0xff", 1.5]),
    st.lists,
    max_leaves=12,
)


@settings(max_examples=1500)
@given(trees, st.binary(max_size=64), st.binary(max_size=3), st.integers(0, 40))
def test_forged_bytes_give_plain_data_or_a_wire_error(tree, tail, damage, at):
    body = msgpack.encode(tree)
    whole = len(body).to_bytes(4) + body + tail
    for data in (whole, whole[:at] + damage + whole[at + len(damage) :]):
        with suppress(wire.WireError):
            value = wire.unpack(data)
            assert compare.identical(wire.unpack(wire.pack(value)), value)


@pytest.mark.parametrize(
    "tree",
    [
        [wire.ARRAY, "<f8", 10**9, 10**9],
        [wire.ARRAY, "<f8", 10**12, 0],
        [wire.ARRAY, "|O", 1],
        [wire.SET, *([wire.INT, hex(n * (2**61 - 1))] for n in range(1000))],
    ],
    ids=["huge", "huge and empty", "objects", "colliding keys"],
)
def test_costly_forgeries_are_refused(tree):
    body = msgpack.encode(tree)
    with pytest.raises(wire.WireError):
        wire.unpack(len(body).to_bytes(4) + body + bytes(8))
