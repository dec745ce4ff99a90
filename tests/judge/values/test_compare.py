import networkx as nx
import numpy as np
import pytest

from autograder.judge.values.compare import close, equal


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
    ],
)
def test_equal(got, needed):
    assert equal(got, needed) is None


def test_close_allows_for_roundoff_in_attributes():
    assert close(graph(0.1 + 0.2), graph(0.3), 1e-7, 0, set()) is None
    assert close(graph(0.31), graph(0.3), 1e-7, 0, set())
