"""Random graphs rarely tell a nearly right answer from a right one, so the cases are built.

Each table maps a shape (see shapes.py) to queries on it. Every test holds cases with different
answers, so that a constant passes none.
"""

from functools import cache
from itertools import pairwise

import pytest

from autograder import expect_all
from reference import d_separation as reference

from .shapes import (
    both_orders,
    four_orders,
    ladder,
    numbered,
    odd_labels,
    once,
    one_order,
    scrambled,
    shuffled,
)
from .witness import is_active_path

pytestmark = pytest.mark.off_limits(
    "networkx.is_d_separator",
    "networkx.is_minimal_d_separator",
    "networkx.find_minimal_d_separator",
    "networkx.d_separated",
    "networkx.minimal_d_separator",
    "networkx.algorithms.d_separation",
)

# A query is "xs ys given", or "path given". A dash is the empty set.
SINGLE_PATHS = {
    "x>y q": ["x y -", "y x q", "x q -", "q y x"],  # neighbours, and a node without edges
    "x>m>y": ["x y -", "x y m", "y x m"],
    "x<m>y": ["x y -", "x y m"],
    "x>c<y": ["x y -", "x y c"],
    "x>a>c<f>y": ["x y c", "x y cf", "y x ac"],
}
# Every path of four nodes, but for its mirror image.
FOUR_NODES = ["x>a>b>y", "x>a>b<y", "x>a<b>y", "x<a>b>y"]
DESCENDANTS = {
    "x>c<y c>d": ["x y d"],
    "x>c<y p>c x>k p>s": ["x y p", "x y ks"],  # relatives that are not descendants
    "x>c<y c>d c>e<p": ["x y d", "y x e", "x y p"],
    "x>c<m>k<y c>d k>e": ["x y de", "x y d", "x y e"],  # each collider needs its own
    "x>m>y m>d": ["x y d"],  # a descendant does not close a chain
    "x>c<y c>d>e>f>g>h>i>j": ["x y e", "y x f", "x y j"],
}
SEVERAL_PATHS = {
    "x>a>y x<b<c>y": ["x y a", "x y b", "x y ac"],
    "x>c<y x<f>y": ["x y f", "x y cf"],
    "x<a>m<b>y m>x m>y": ["x y m", "x y ma"],  # m is a collider on one path only
    "x>m>y x>y": ["x y m"],
    "x>c<y z>c": ["x y cz", "y z cx", "z x cy"],  # every two of three parents
    "x>m>y p>m q>m": ["x y m"],  # m has several parents, but is a collider on no path to y
    "x>b>c>y x>c": ["x y c", "y x c"],  # both parents of c lie on a path on which it is a chain
    "x>m>y x>k<m": ["x y mk"],
    "x<a<b>c>d<e<f>g>h>y": ["x y d", "y x dg"],
    "x>a<y x>b<y a>b": ["x y -", "x y b"],
    "x<a>y x>b<y a>b q": ["x y a", "x q b"],
}
# A search must enter v twice, from above and from below, and only one of the two leads on.
SECOND_VISITS = {
    "v>x<a>v<y": ["x y v"],
    "y>v>b>c>x<a>v": ["x y -"],
    "x>v<y v>o x>o": ["x y o"],
    "x>a>v<y x>b>v v>o": ["x y ao"],
}
SETS = {
    "a>m>y b>n>z": ["ab yz mn", "a yz m", "ab z n"],
    "a>c<y b>c z>k<b": ["ab yz -", "ab yz k"],
    "a>b>m>y>z": ["ab yz m", "ab yz -"],
    "a b c y z a>m>y": ["abc yz m", "abc yz -"],
    "a>m>y a>n>z b>o>y b>p>z": ["ab yz nop", "ab yz mop", "ab yz mnp", "ab yz mno"],
}
ODD_LABELS = {"x<f>c<y c>d": ["x y d", "x y df"]}


def spelled(rng, table, wear):
    """For each query in each disguise, the graph and a list of labels for each word."""
    for shape, queries in table.items():
        for G, names in wear(rng, shape):
            for query in queries:
                yield G, [[names[node] for node in word.strip("-")] for word in query.split()]


def triples(rng, table, wear=once):
    return [(G, *path) for G, (path,) in spelled(rng, table, wear)]


def paths(rng, table, wear=once):
    return [(G, path, set(given)) for G, (path, given) in spelled(rng, table, wear)]


def set_queries(rng, table, wear=once):
    return [(G, *map(set, words)) for G, words in spelled(rng, table, wear)]


def pair_queries(rng, table, wear=once):
    return [(G, x, y, set(given)) for G, ([x], [y], given) in spelled(rng, table, wear)]


@pytest.mark.part("triple_kind", points=1)
def test_lone_triples(student, rng):
    """Tells chains, forks and colliders apart, read from either end."""
    table = {shape: ["abc", "cba"] for shape in ("a>b>c", "a<b>c", "a>b<c")}
    expect_all(student.triple_kind, triples(rng, table, both_orders)).equal_to(
        reference.triple_kind
    )


@pytest.mark.part("triple_kind", points=1)
def test_triples_among_other_edges(student, rng):
    """Looks only at the two edges of the path, whatever the other edges and the labels."""
    cases = triples(rng, {"a>b>c a>c": ["abc", "cba", "bac", "cab", "acb", "bca"]})
    cases += triples(rng, {"p>b<q r<b>s": ["pbr", "sbq", "pbq", "rbs"]})
    cases += triples(rng, {"a>b>c a>c": ["bac", "acb"]}, odd_labels)
    expect_all(student.triple_kind, cases).equal_to(reference.triple_kind)


@pytest.mark.part("path_is_blocked", points=1)
def test_short_paths(student, rng):
    """Handles a single edge, chain, fork or collider."""
    table = {
        "x>y q": ["xy -", "yx q"],
        "x>m>y": ["xmy -", "xmy m", "ymx -", "ymx m"],
        "x<m>y": ["xmy -", "xmy m"],
        "x>c<y": ["xcy -", "xcy c"],
    }
    expect_all(student.path_is_blocked, paths(rng, table)).equal_to(reference.path_is_blocked)


@pytest.mark.part("path_is_blocked", points=1)
def test_paths_opened_from_below(student, rng):
    """Opens a collider when a descendant is observed, however far down, and for no other node."""
    table = {
        "x>c<y c>d c>e<p": ["xcy d", "ycx e", "xcy p"],
        "x>c<y p>c x>k y>l": ["xcy p", "xcy kl", "xcy pk"],
        "x>m>y m>d": ["xmy d"],
        "x<m>y m>d": ["xmy d"],
        "x>c<m>k<y c>d k>e": ["xcmky de", "xcmky d", "xcmky e"],
        "x>c<y c>d>e>f>g>h>i>j>k>l>m>n>o": ["xcy e", "ycx f", "xcy o"],
    }
    expect_all(student.path_is_blocked, paths(rng, table)).equal_to(reference.path_is_blocked)


@pytest.mark.part("path_is_blocked", points=1)
def test_long_paths(student, rng):
    """Finds the one node that blocks a long path, wherever it lies."""
    table = {
        "x>a>c<f>y": ["xacfy c", "xacfy ac", "xacfy cf", "xacfy -", "yfcax c", "yfcax ac"],
        "x<a<b>c>d<e>y": ["xabcdey d", "xabcdey db", "xabcdey dc", "xabcdey de"],
    }
    table |= {shape: ["xaby -", "ybax a", "xaby b", "ybax ab"] for shape in FOUR_NODES}
    expect_all(student.path_is_blocked, paths(rng, table)).equal_to(reference.path_is_blocked)


@pytest.mark.part("path_is_blocked", points=1)
def test_paths_among_other_edges(student, rng):
    """Judges each node by its two edges on the path, whatever the other edges and the labels."""
    table = {
        "a>b>c>d a>c": ["abcd c", "abcd -", "dcba c", "bacd c", "acb -", "acb d"],
        "x>m>y p>m": ["xmy m", "xmy p"],
        "x>c<m>y c>y": ["xcmy -"],  # a descendant on the path, but not observed
        "x>c<m>k<y c>k": ["xcmky k"],  # a descendant on the path, and observed
    }
    cases = paths(rng, table) + paths(rng, {"x<f>c<y c>d": ["xfcy d", "xfcy df"]}, odd_labels)
    expect_all(student.path_is_blocked, cases).equal_to(reference.path_is_blocked)


@pytest.mark.part("d_separated", points=1)
def test_separation_on_one_path(student, rng):
    """Handles chains, forks, colliders, neighbours and nodes without edges."""
    cases = set_queries(rng, SINGLE_PATHS)
    cases += set_queries(rng, {shape: ["x y -", "y x a", "x y b"] for shape in FOUR_NODES})
    # With a collider, what is done at one observed node may change what is seen at the other.
    cases += set_queries(rng, {shape: ["x y ab"] for shape in FOUR_NODES[1:3]}, four_orders)
    cases += set_queries(rng, {shape: ["y x ab"] for shape in FOUR_NODES[::3]})
    expect_all(student.d_separated, cases).equal_to(reference.d_separated)


@pytest.mark.part("d_separated", points=1.5)
def test_separation_and_descendants(student, rng):
    """Opens a collider when a descendant is observed, however far down, and for no other node."""
    expect_all(student.d_separated, set_queries(rng, DESCENDANTS)).equal_to(reference.d_separated)


@pytest.mark.part("d_separated", points=1.5)
def test_separation_on_several_paths(student, rng):
    """Considers every path, also where paths cross."""
    cases = set_queries(rng, SEVERAL_PATHS) + set_queries(rng, SECOND_VISITS, both_orders)
    expect_all(student.d_separated, cases).equal_to(reference.d_separated)


@pytest.mark.part("d_separated", points=1)
def test_separation_of_sets(student, rng):
    """Separates two sets only when every pair of their nodes is separated."""
    expect_all(student.d_separated, set_queries(rng, SETS, one_order)).equal_to(
        reference.d_separated
    )


@pytest.mark.part("d_separated", points=1)
def test_separation_with_any_labels(student, rng):
    """Works with words, tuples and numbers as labels."""
    cases = set_queries(rng, ODD_LABELS, odd_labels)
    expect_all(student.d_separated, cases).equal_to(reference.d_separated)


@pytest.mark.part("active_path", points=1)
def test_only_path(student, rng):
    """Returns the only path when it is active, and None when it is blocked or there is none."""
    expect_all(student.active_path, pair_queries(rng, SINGLE_PATHS)).satisfies(is_active_path)


@pytest.mark.part("active_path", points=1)
def test_path_through_opened_collider(student, rng):
    """Passes a collider that a descendant has opened, without repeating a node."""
    expect_all(student.active_path, pair_queries(rng, DESCENDANTS)).satisfies(is_active_path)


@pytest.mark.part("active_path", points=1)
def test_path_among_several(student, rng):
    """Picks an active path from among blocked ones."""
    cases = pair_queries(rng, SEVERAL_PATHS) + pair_queries(rng, SECOND_VISITS, both_orders)
    expect_all(student.active_path, cases).satisfies(is_active_path)


@pytest.mark.part("active_path", points=1)
def test_path_with_any_labels(student, rng):
    """Works with words, tuples and numbers as labels."""
    cases = pair_queries(rng, ODD_LABELS, odd_labels)
    expect_all(student.active_path, cases).satisfies(is_active_path)


def large_queries(rng, shape, queries):
    G, names = numbered(rng, *shape)
    return [(G, *({names[node] for node in part} for part in query)) for query in queries]


@cache
def two_ladders():
    return scrambled([*ladder("x", "m", 15), ("m", "t"), ("y", "t"), *ladder("t", "o", 15)])


@cache
def hub():
    """Short arms around a hub keep a recursive search far from Python's recursion limit."""
    edges = [edge for source in "abcde" for edge in ladder(source, "h", 8)]
    edges += [edge for sink in "vwxyz" for edge in ladder("h", sink, 8)]
    return scrambled([*edges, *pairwise(["h", *range(30), "o"])])


# This comes first and has little time, because a time-out ends the part: listing paths costs the
# grader 0.2 seconds and no more.
@pytest.mark.part("d_separated_at_scale", function="d_separated", points=1, seconds=0.2)
def test_too_many_paths(student, rng):
    """Answers in 0.2 seconds on about 60 nodes, with far too many paths to list."""
    # Observing m and o opens every collider, so abandoning blocked paths early does not help.
    queries = [("x", "y", "mo"), *shuffled(rng, [("x", "y", "o"), ("y", "x", "")])]
    cases = large_queries(rng, two_ladders(), queries)
    expect_all(student.d_separated, cases).equal_to(reference.d_separated)


@pytest.mark.part("d_separated_at_scale", function="d_separated", points=1)
def test_hundreds_of_nodes(student, rng):
    """Answers rightly on a graph with hundreds of nodes."""
    cut = [("a", "h", 4, side) for side in "LR"]
    queries = [("ab", "cd", ""), ("a", "c", "o"), ("a", "cz", [*cut, "o"]), ("a", "yz", cut[:1])]
    cases = large_queries(rng, hub(), shuffled(rng, queries))
    expect_all(student.d_separated, cases).equal_to(reference.d_separated)
