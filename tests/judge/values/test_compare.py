import datetime as dt
from collections import Counter, deque
from decimal import Decimal
from fractions import Fraction

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_array, csr_array

from autograder.judge.values.compare import close, equal

TABLE = pd.DataFrame({"n": [1.0, np.nan], "word": ["a", None]})


def graph(weight=5, colour="red", name="g", **extra):
    G = nx.Graph(name=name)
    G.add_node("a", colour=colour)
    G.add_edge("a", "b", weight=weight, **extra)
    return G


def parallel(*weights):
    return nx.MultiDiGraph([(0, 1, {"weight": weight}) for weight in weights])


@pytest.mark.parametrize(
    ("got", "needed", "words"),
    [
        (graph(weight=-99), graph(), "edge attributes"),
        (graph(), graph(length=1), "edge attributes"),
        (graph(colour="blue"), graph(), "node attributes"),
        (graph(name="h"), graph(), "graph attributes"),
        (parallel(1, 1), parallel(1, 2), "edge attributes"),
        (nx.MultiGraph([(0, 1), (0, 1), (1, 2)]), nx.MultiGraph([(0, 1), (1, 2), (1, 2)]), "edges"),
        (np.array([2**53]), np.array([2**53 + 1]), "wrong"),
        (np.array([2.0**53]), np.array([2**53 + 1]), "wrong"),
        ([[2**70, 0.0]], np.array([[2**70 + 1, 0]]), "wrong"),
        (TABLE[["word", "n"]], TABLE, "its columns in the wrong order"),
        (TABLE.rename(columns=str.upper), TABLE, "the wrong columns"),
        (TABLE[:1], TABLE, "number of rows"),
        (TABLE.set_axis([1, 2]), TABLE, "the wrong index"),
        (TABLE.fillna({"word": ""}), TABLE, "values in column 'word'"),
        (TABLE.fillna({"n": 0}).set_axis([0, 0], axis=1), TABLE.set_axis([0, 0], axis=1), "umn 1"),
        (TABLE["n"], TABLE, "a Series where a DataFrame was needed"),
        (csr_array(np.eye(2)), csr_array(np.ones((2, 2))), "wrong values"),
        (np.eye(2), csr_array(np.eye(2)), "an array where a csr_array was needed"),
        (np.array(["a", "b"]), np.array(["a", "c"]), "wrong answer"),
        (np.array([["a"]]), np.array(["a"]), "shape (1, 1)"),
        (Fraction(10**400), 1.0, "wrong"),
        (Decimal("0.10000000000000000001"), Decimal("0.1"), "wrong"),
        ("2020-01-01", dt.date(2020, 1, 1), "a string where a date was needed"),
        (Counter("aa"), Counter("ab"), "wrong keys"),
    ],
)
def test_unequal(got, needed, words):
    assert words in equal(got, needed).message


@pytest.mark.parametrize(
    ("got", "needed"),
    [
        (graph(weight=5.0, visited=True), graph()),
        (parallel(2, 1), parallel(1, 2)),
        ([2**53 + 1, 2.0], np.array([2**53 + 1, 2])),
        (np.array([[1.0], [np.nan]]), np.array([1, np.nan])),
        (TABLE.convert_dtypes(), TABLE),
        (coo_array(np.eye(2)), csr_array(np.eye(2))),
        (["a", "bc"], np.array(["a", "bc"])),
        (pd.Series(["a", "bc"]), np.array(["a", "bc"])),
        (np.array(["2020-01-01"], "M8[ns]"), np.array(["2020-01-01"], "M8[D]")),
        ([pd.NA], [pd.NA]),
        (deque([1, 2]), [1, 2]),
    ],
)
def test_equal(got, needed):
    assert equal(got, needed) is None


def test_close_allows_for_roundoff_in_attributes():
    assert close(graph(0.1 + 0.2), graph(0.3), 1e-7, 0, set()) is None
    assert close(graph(0.31), graph(0.3), 1e-7, 0, set())
