import numpy as np
import pytest

from autograder import expect_all
from reference import bayes_nets as reference

from .networks import distributions, labels, network, queries, tables

KINDS = [(2, str), (3, str), (1, str), (4, int), (3, tuple), (6, str)]


def check_joints(student, rng, plans):
    networks = [network(rng, *plan) for plan in plans]
    cases = [(G, tables(rng, G, sizes)) for G, sizes in networks]
    expect_all(student.joint_table, cases).close_to(reference.joint_table)


@pytest.mark.part("joint_table", points=1)
def test_joint_with_single_parents(student, rng):
    """Multiplies the tables of a chain, a fork, and nodes without edges."""
    plans = [("01", [2, 2]), ("01", [2, 3]), ("01 12", [2, 3, 2]), ("", [3]), ("", [2, 3])]
    check_joints(student, rng, [*plans, ("10 12", [2, 2, 3], int), ("01", [3, 2, 2], tuple)])


@pytest.mark.part("joint_table", points=2)
def test_joint_with_several_parents(student, rng):
    """Reads each table's axes as its parents in sorted order."""
    # Each graph comes twice, so that its parents cannot always be listed in sorted order.
    plans = [(edges, sizes) for sizes in ([2, 2, 2], [2, 3, 2]) for edges in ("02 12", "12 02")]
    check_joints(student, rng, [*plans, ("01 02 13 23 03", [2, 3, 2, 2])])


def weakly_dependent(rng):
    return 0.25 + rng.uniform(3e-4, 6e-4) * np.array([[1, -1], [-1, 1]])


def check_independence(student, cases):
    expect_all(student.is_independent, cases).equal_to(reference.is_independent)


@pytest.mark.part("is_independent", points=1.5)
def test_pairs(student, rng):
    """Decides for two variables, with the others given or summed out."""
    cases = queries(rng, "01 12", [2, 3, 2], ["0 2 -", "0 2 1", "0 1 2", "2 0 1"])
    cases += queries(rng, "01 21", [2, 2, 3], ["0 2 -", "0 2 1", "2 0 -"])
    cases += queries(rng, "01 21 13", [2, 2, 2, 2], ["0 2 3", "0 3 1", "0 2 -", "0 3 12"])
    check_independence(student, [*cases, (weakly_dependent(rng), {0}, {1}, set())])


@pytest.mark.part("is_independent", points=1.5)
def test_sets_and_zeros(student, rng):
    """Treats a set as one variable, and copes with values that cannot occur."""
    cases = queries(rng, "01 12 23", [2, 2, 2, 2], ["01 3 2", "0 23 1", "01 23 -", "02 3 -"])
    for _ in range(3):
        # Two coins and their parity: each pair is independent, and the three are not.
        parity = np.array([[[1, 0], [0, 1]], [[0, 1], [1, 0]]]) / 4
        a, b, c = rng.permutation(3).tolist()
        cases += [(parity, {a, b}, {c}, set()), (parity, {a}, {c}, set())]
        # Independent where the last variable is 0; it is never 1; and dependent where it is 2.
        joint = np.zeros((2, 2, 3))
        joint[..., 0] = np.outer(distributions(rng, 2), distributions(rng, 2))
        mixed = joint / 2
        mixed[..., 2] = np.diag(distributions(rng, 2)) / 2
        cases += [(joint, {0}, {1}, {2}), (mixed, {0}, {1}, {2})]
    weak = weakly_dependent(rng)
    diluted = weak[..., None] * np.full(300, 1 / 300)
    check_independence(student, cases + [(joint, {0}, {1}, set()) for joint in (weak, diluted)])


@pytest.mark.part("edgeless", points=0.5)
def test_edgeless(student, rng):
    """Has every node and no edge."""
    cases = [(labels(rng, *kind),) for kind in KINDS]
    expect_all(student.edgeless, cases).equal_to(reference.edgeless)


@pytest.mark.part("naive_bayes", points=1)
def test_naive_bayes(student, rng):
    """Makes the label the parent of each feature, however many there are."""
    cases = [(label, features) for label, *features in (labels(rng, *kind) for kind in KINDS)]
    expect_all(student.naive_bayes, cases).equal_to(reference.naive_bayes)


@pytest.mark.part("hidden_markov", points=1)
def test_hidden_markov(student, rng):
    """Joins each state to the next and to its own observation."""
    nodes = [labels(rng, 2 * count, kind) for count, kind in KINDS]
    cases = [(each[::2], each[1::2]) for each in nodes]
    expect_all(student.hidden_markov, cases).equal_to(reference.hidden_markov)


@pytest.mark.part("fully_connected", points=0.5)
def test_fully_connected(student, rng):
    """Joins each node to all that follow it in the list."""
    cases = [(labels(rng, *kind),) for kind in KINDS]
    expect_all(student.fully_connected, cases).equal_to(reference.fully_connected)


def hmm(rng, k, v):
    return distributions(rng, k, k), distributions(rng, k, v)


@pytest.mark.part("hmm_joint", points=2)
def test_hmm_joint(student, rng):
    """Multiplies one factor for each state and each observation."""
    cases = []
    for k, v, days in [(2, 2, 2), (2, 3, 2), (3, 2, 3), (2, 2, 1), (3, 3, 4), (4, 3, 50)]:
        states = ((np.arange(days) + rng.integers(k)) % k).tolist()
        seen = rng.integers(v, size=days).tolist()
        cases.append((distributions(rng, k), *hmm(rng, k, v), states, seen))
    cases.append((distributions(rng, 2), np.eye(2), distributions(rng, 2, 2), [0, 1], [1, 0]))
    expect_all(student.hmm_joint, cases).close_to(reference.hmm_joint)


@pytest.mark.part("forecast", points=2)
def test_forecast(student, rng):
    """Sums over the states in between, from 0 to 6 days ahead."""
    plans = [(2, 2, 0), (2, 2, 1), (2, 3, 2), (3, 2, 2), (3, 3, 3), (3, 2, 0), (3, 4, 6)]
    cases = [(*hmm(rng, k, v), n % k, steps) for n, (k, v, steps) in enumerate(plans)]
    expect_all(student.forecast, cases).close_to(reference.forecast)


@pytest.mark.part("free_parameters", points=2)
def test_free_parameters(student, rng):
    """Counts a distribution for each combination of a node's parents' values."""
    shapes = [("", 1), ("", 2), ("01", 2), ("02 12", 3), ("01 12", 4), ("03 13 23 34 01", 5)]
    cases = [network(rng, edges, (rng.permutation(5)[:n] + 3).tolist()) for edges, n in shapes]
    cases += [network(rng, "02 12", [1, 3, 2], int), network(rng, "01", [2, 1], tuple)]
    expect_all(student.free_parameters, cases).equal_to(reference.free_parameters)


def is_in_order(names, networks, sizes):
    needed = reference.bias_to_variance(networks, sizes)
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        return "A list of the networks' names is needed."
    if sorted(names) != sorted(needed):
        return "The list must hold each network's name once."
    costs = [reference.free_parameters(networks[name], sizes) for name in names]
    if costs == sorted(costs):
        return None
    return f"In this order the networks have {costs} free parameters. The fewest come first."


@pytest.mark.part("bias_to_variance", points=1)
def test_order(student, rng):
    """Orders networks by their free parameters, not by their edges, and keeps those that tie."""
    cases = []
    for sizes, shapes in [
        ([2, 2], ["01", ""]),
        ([2, 3], ["", "01"]),
        ([2, 2, 2], ["02 12", "", "01 12", "10 12"]),
        ([2, 2, 2, 2, 2], ["04 14 24", "01 12 23 34"]),
        ([2, 2, 2, 7, 6], ["34", "01 12"]),
        ([3, 3, 3, 3], ["03 13", "01 12 23", "01"]),
        ([3], [""]),
    ]:
        empty, values = network(rng, "", sizes)
        nodes, networks = list(empty), {}
        for name, edges in zip(labels(rng, len(shapes)), shapes, strict=True):
            networks[name.upper()] = G = empty.copy()
            G.add_edges_from((nodes[int(a)], nodes[int(b)]) for a, b in edges.split())
        cases.append((networks, values))
    expect_all(student.bias_to_variance, cases).satisfies(is_in_order)
