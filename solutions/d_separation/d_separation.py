# %% [markdown]
# # D-separation
#
# You are late for a lecture. Was it the traffic, or did you oversleep? The two have nothing to do
# with each other, yet a friend who sees you come in late, and then hears that the roads were clear,
# has learnt something about your alarm clock. Observing one variable can *create* a dependence
# between two others, just as it can remove one.
#
# A **Bayesian network** draws variables as the nodes of a directed acyclic graph (DAG), and says
# that their joint distribution is a product with one factor for each node:
#
# $$ p(x_1, \dots, x_n) = \prod_{i=1}^n p\big(x_i \mid \mathrm{parents}(x_i)\big). $$
#
# In this assignment you will read independences off the graph alone, without a single probability.
#
# **Rules for every part**
#
# - `G` is a `networkx.DiGraph` with no directed cycle. It may have nodes without edges.
# - Labels are anything hashable and sortable, such as `"rain"`, `0` or `(2, "z")`. Their order says
#   nothing about the direction of the edges.
# - Return your answer (printing it is not enough), and leave the arguments unchanged.
# - networkx's own d-separation functions (`is_d_separator`, `is_minimal_d_separator`,
#   `find_minimal_d_separator` and all else in `networkx.algorithms.d_separation`, private helpers
#   included) are **off limits**. The rest of networkx is yours to use, and so are your answers to
#   earlier parts.
#
# Replace each `raise NotImplementedError()` with your code, then run the examples below it. Marks
# come from hidden tests on other inputs, which check what the docstring says.

# %%
import time
from collections.abc import Hashable
from itertools import combinations

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
from numpy.testing import assert_equal

Node = Hashable

# %% [markdown]
# Here is the morning of that lecture. We will use it throughout.

# %%
morning = nx.DiGraph(
    [
        ("rain", "umbrella"),
        ("rain", "traffic"),
        ("strike", "traffic"),
        ("traffic", "late"),
        ("overslept", "late"),
        ("late", "no seat"),
    ]
)


def draw_morning(ax, given=(), path=None):
    """Draw the network with observed nodes shaded and a path in orange."""
    places = {
        "rain": (1, 3),
        "strike": (3, 3),
        "umbrella": (0, 2),
        "traffic": (2, 2),
        "overslept": (4, 2),
        "late": (3, 1),
        "no seat": (3, 0),
    }
    on_path = nx.path_graph(path or [])
    nx.draw(
        morning,
        places,
        ax,
        with_labels=True,
        font_size=8,
        node_size=1800,
        edgecolors="black",
        node_color=["silver" if node in given else "white" for node in morning],
        edge_color=["darkorange" if on_path.has_edge(*e) else "gray" for e in morning.edges],
        width=[3 if on_path.has_edge(*e) else 1 for e in morning.edges],
    )
    ax.set(xlim=(-0.7, 4.7), ylim=(-0.5, 3.5))


draw_morning(plt.figure(figsize=(4.5, 4)).gca())
plt.show()

# %% [markdown]
# ## 1. Three nodes in a row
#
# A **path** is a list of distinct nodes in which each is joined to the next by an edge, *in either
# direction*. Two edges can meet at the middle node $b$ in three ways.
#
# | Kind | Edges | At $b$ | Example |
# |---|---|---|---|
# | chain | $a \to b \to c$ or $a \leftarrow b \leftarrow c$ | head to tail | a strike makes you late by way of traffic |
# | fork | $a \leftarrow b \to c$ | tail to tail | rain brings both umbrellas and traffic |
# | collider | $a \to b \leftarrow c$ | head to head | traffic and oversleeping both make you late |
#
# For a fork, the factorisation gives
#
# $$ p(a, c \mid b) = \frac{p(b)\, p(a \mid b)\, p(c \mid b)}{p(b)} = p(a \mid b)\, p(c \mid b), $$
#
# so $a$ and $c$ are independent once $b$ is observed. The same holds for a chain (try it). A
# collider is the other way round. With $b$ *unobserved*,
#
# $$ p(a, c) = p(a)\, p(c) \sum_b p(b \mid a, c) = p(a)\, p(c), $$
#
# but observing $b$ leaves the factor $p(b \mid a, c)$, which ties the two causes together. Either
# of them can **explain away** the other.


# %%
def triple_kind(G: nx.DiGraph, a: Node, b: Node, c: Node) -> str:
    """Return "chain", "fork" or "collider" for the path a-b-c.

    The three nodes are distinct, and b is joined to both a and c. G may have any other
    nodes and edges, even an edge between a and c.
    """
    ### BEGIN SOLUTION
    if G.has_edge(a, b) and G.has_edge(c, b):
        return "collider"
    if G.has_edge(b, a) and G.has_edge(b, c):
        return "fork"
    return "chain"
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "triple_kind"}
assert triple_kind(morning, "strike", "traffic", "late") == "chain"
assert triple_kind(morning, "late", "traffic", "strike") == "chain"
assert triple_kind(morning, "umbrella", "rain", "traffic") == "fork"
assert triple_kind(morning, "traffic", "late", "overslept") == "collider"

# %% [markdown]
# ## 2. Blocked paths
#
# Think of a path as a pipe with a valve at each inner node. Given a set of observed nodes,
#
# - a **chain or fork** is closed when its middle node is observed;
# - a **collider** is closed *unless* its middle node, or a descendant of that node, is observed.
#
# A descendant is any node you can reach by following arrows forwards. It counts because it is
# evidence about the collider: finding no seat suggests that you were late.
#
# One closed valve **blocks** the path. A path that is not blocked is **active**.


# %%
def path_is_blocked(G: nx.DiGraph, path: list[Node], given: set[Node]) -> bool:
    """Return True if observing the nodes in `given` blocks `path`, and False if not.

    `path` lists two or more distinct nodes, each joined to the next in either direction.
    `given` may be empty, and holds neither end of the path.
    """
    ### BEGIN SOLUTION
    for i in range(1, len(path) - 1):
        middle = path[i]
        if triple_kind(G, path[i - 1], middle, path[i + 1]) == "collider":
            if middle not in given and given.isdisjoint(nx.descendants(G, middle)):
                return True
        elif middle in given:
            return True
    return False
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "path_is_blocked"}
assert_equal(path_is_blocked(morning, ["strike", "traffic", "late"], {"traffic"}), True)
assert_equal(path_is_blocked(morning, ["strike", "traffic", "late"], set()), False)
assert_equal(path_is_blocked(morning, ["traffic", "late", "overslept"], set()), True)
assert_equal(path_is_blocked(morning, ["traffic", "late", "overslept"], {"no seat"}), False)
assert_equal(
    path_is_blocked(morning, ["umbrella", "rain", "traffic", "strike"], {"rain", "traffic"}), True
)

# %% [markdown]
# ## 3. D-separation
#
# A set $Z$ **d-separates** the sets $X$ and $Y$ when it blocks *every* path from *any* node of $X$
# to *any* node of $Y$. The reward is a theorem: in every distribution that factorises over the
# graph,
#
# $$ Z \text{ d-separates } X \text{ and } Y \quad\Longrightarrow\quad X \perp Y \mid Z. $$
#
# Where a path is active, almost every such distribution has a dependence.
#
# Get it right first, in any way you like. Part 5 comes back to speed.


# %%
def d_separated(G: nx.DiGraph, xs: set[Node], ys: set[Node], given: set[Node]) -> bool:
    """Return True if `given` d-separates `xs` from `ys`, and False if not.

    The three sets hold nodes of G and are disjoint. Only `given` may be empty.
    In part 3, G has at most 10 nodes; part 5 tries the same function on large graphs.
    Off limits: networkx's d-separation functions.
    """
    ### BEGIN SOLUTION
    # Bayes-ball. A ball that falls to an observed descendant bounces back up to the collider.
    balls = [(x, "up") for x in xs]
    seen = set()
    while balls:
        ball = balls.pop()
        if ball in seen:
            continue
        seen.add(ball)
        node, heading = ball
        if node in ys:
            return False
        if node not in given:
            balls.extend((child, "down") for child in G.successors(node))
        if heading == ("down" if node in given else "up"):
            balls.extend((parent, "up") for parent in G.predecessors(node))
    return True
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "d_separated"}
assert_equal(d_separated(morning, {"rain"}, {"strike"}, set()), True)
assert_equal(d_separated(morning, {"rain"}, {"strike"}, {"no seat"}), False)
assert_equal(d_separated(morning, {"rain", "strike"}, {"late", "overslept"}, {"traffic"}), True)
assert_equal(d_separated(morning, {"overslept", "umbrella"}, {"traffic"}, set()), False)

# %% [markdown]
# ## 4. Show the way
#
# "Not separated" is more convincing with a witness: a path along which the information flows.


# %%
def active_path(G: nx.DiGraph, x: Node, y: Node, given: set[Node]) -> list[Node] | None:
    """Return a path from x to y that `given` does not block, or None if there is none.

    The path is a list that starts with x, ends with y and repeats no node. Any active path
    will do. x and y differ, and neither is in `given`. G has at most 10 nodes.
    Off limits: networkx's d-separation functions.
    """
    ### BEGIN SOLUTION
    unfinished = [[x]]
    while unfinished:
        path = unfinished.pop()
        if path[-1] != y:
            for node in nx.all_neighbors(G, path[-1]):
                if node not in path:
                    unfinished.append([*path, node])
        elif not path_is_blocked(G, path, given):
            return path
    return None
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "active_path"}
assert active_path(morning, "rain", "strike", set()) is None
assert active_path(morning, "rain", "strike", {"late"}) == ["rain", "traffic", "strike"]
assert active_path(morning, "umbrella", "rain", set()) == ["umbrella", "rain"]

# %% [markdown]
# ## 5. Graphs with too many paths
#
# The ladder below has two nodes in each layer, and an edge from each to both nodes of the next.
# With 30 layers it has only 60 nodes, but hundreds of millions of paths from top to bottom, even
# before you count those that turn back. Real networks are larger still.
#
# There is no new function here. For these last points, **go back and make `d_separated` work
# without listing paths**. It gets 0.2 seconds for a few queries on about 60 nodes, and then meets
# graphs with hundreds. Any method whose time is polynomial in the size of the graph will do.
#
# *Something to think about:* when a path arrives at a node, how much of its history do you need to
# know to say where it may go next?


# %% nbgrader={"grade": true, "grade_id": "d_separated_at_scale"}
# The ladder grows a layer at a time, so that a slow answer stops with a message and does not hang.
for layers in range(3, 31):
    ladder = nx.DiGraph(((i, a), (i + 1, b)) for i in range(layers - 1) for a in "LR" for b in "LR")
    top, bottom = {(0, "L")}, {(layers - 1, "L")}
    started = time.process_time()
    assert d_separated(ladder, top, bottom, {(layers - 2, "L"), (layers - 2, "R")})
    assert not d_separated(ladder, top, bottom, {(layers - 2, "L")})
    assert time.process_time() - started < 0.4, f"too slow at {layers} layers"

# %% [markdown]
# ## 6. Experiment: does the data agree?
#
# Does an umbrella tell us anything about oversleeping? Your `active_path` answers for three states
# of knowledge.

# %%
figure, panels = plt.subplots(1, 3, figsize=(12, 4), layout="constrained")
for panel, known in zip(panels, [set(), {"no seat"}, {"no seat", "traffic"}], strict=True):
    witness = active_path(morning, "umbrella", "overslept", known)
    draw_morning(panel, known, witness)
    verdict = "an active path" if witness else "separated"
    panel.set_title(f"given {' and '.join(sorted(known)) or 'nothing'}: {verdict}")
plt.show()

# %% [markdown]
# Now simulate 100,000 mornings, in which each variable is the sum of its parents and some Gaussian
# noise. Two jointly Gaussian variables are independent given a set exactly when their **partial
# correlation** is zero: the correlation that remains after regressing both on that set.
#
# We measure it for every pair of nodes and every set of up to two others. Your `d_separated`, which
# never sees the data, sorts the measurements into two rows.

# %%
generator = np.random.default_rng(0)
samples = {}
for name in nx.topological_sort(morning):
    causes = sum(samples[cause] for cause in morning.predecessors(name))
    samples[name] = causes + generator.normal(size=100_000)

measured = {True: [], False: []}
for first, second in combinations(morning, 2):
    others = [name for name in morning if name not in (first, second)]
    for known in [subset for size in range(3) for subset in combinations(others, size)]:
        precision = np.linalg.inv(np.cov([samples[name] for name in (first, second, *known)]))
        correlation = -precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1])
        measured[bool(d_separated(morning, {first}, {second}, set(known)))].append(correlation)

plt.figure(figsize=(8, 3), layout="constrained")
for row, separated in enumerate([True, False]):
    jitter = generator.uniform(-0.3, 0.3, len(measured[separated]))
    plt.scatter(measured[separated], row + jitter, s=12, alpha=0.6)
plt.axvline(0, color="gray", linewidth=0.8, zorder=0)
plt.yticks([0, 1], ["d-separated", "not d-separated"])
plt.xlabel("partial correlation in the simulated data")
plt.show()

# %% [markdown]
# ## 7. Written question
#
# Every cause in the simulation *raises* its effects, yet some partial correlations are clearly
# negative. Name two variables and an observed set for which you expect this. Use the active path
# between them to explain, in three or four sentences, why they are dependent and why the sign is
# negative.

# %% [markdown] nbgrader={"grade": true, "solution": true, "grade_id": "written", "points": 2}
# Take rain and strike, given traffic. The path rain → traffic ← strike is blocked while nothing is
# observed, but observing its collider makes it active. Once the amount of traffic is known, more
# rain accounts for more of it and leaves less for a strike to explain, so the correlation is
# negative. Observing a descendant such as late does the same, more weakly.
