from itertools import combinations

import networkx as nx
import numpy as np
import pytest

from reference import bayes_nets


@pytest.mark.parametrize("seed", range(20))
def test_independence_agrees_with_d_separation(seed):
    rng = np.random.default_rng(seed)
    G = bayes_nets.edgeless(range(4))
    G.add_edges_from(
        edge for edge in combinations(rng.permutation(4).tolist(), 2) if rng.random() < 0.5
    )
    tables = {node: rng.dirichlet([1, 1], (2,) * G.in_degree(node)) for node in G}
    joint = bayes_nets.joint_table(G, tables)
    assert bayes_nets.free_parameters(G, dict.fromkeys(G, 2)) == sum(
        t.size // 2 for t in tables.values()
    )
    for x, y in combinations(G, 2):
        a, b = set(G) - {x, y}
        for given in (set(), {a}, {b}, {a, b}):
            separated = nx.is_d_separator(G, {x}, {y}, given)
            assert bayes_nets.is_independent(joint, {x}, {y}, given) == separated


def test_hmm_agrees_with_its_network():
    rng = np.random.default_rng(0)
    initial, transition, emission = (
        rng.dirichlet(np.ones(k), n) for k, n in [(3, None), (3, 3), (2, 3)]
    )
    G = bayes_nets.hidden_markov(["z1", "z2"], ["x1", "x2"])
    tables = {"z1": initial, "z2": transition, "x1": emission, "x2": emission}
    joint = bayes_nets.joint_table(G, tables)
    for index in np.ndindex(joint.shape):
        value = bayes_nets.hmm_joint(initial, transition, emission, index[2:], index[:2])
        assert value == pytest.approx(joint[index])
    tomorrow = joint[:, :, 1].sum(axis=(0, 2)) / initial[1]
    np.testing.assert_allclose(bayes_nets.forecast(transition, emission, 1, 1), tomorrow)
