"""Which counterexamples are fair, and their pictures."""

from itertools import pairwise, product

from autograder import domain, picture
from reference import d_separation as reference

from ..diagrams import MOST_NODES, draw_dag


@domain("active_path")
def is_a_query(G, x, y, given):
    return x != y and not {x, y} & given and {x, y, *given} <= set(G)


@picture("triple_kind")
def triple(got, needed, G, a, b, c):
    return draw_dag(G, marked=[(a, b), (b, c)], meaning=f"the path: a {needed} at {b}")


@picture("path_is_blocked")
def judged_path(got, needed, G, path, given):
    meaning = "the path: active"
    for a, b, c in zip(path, path[1:], path[2:], strict=False):
        # Leaving out a and c changes nothing at b: if it is a collider, they are its parents.
        if reference.path_is_blocked(G, [a, b, c], given - {a, c}):
            meaning = f"the path: blocked by the {reference.triple_kind(G, a, b, c)} at {b}"
            break
    return draw_dag(
        G, observed=given, asked={path[0], path[-1]}, marked=pairwise(path), meaning=meaning
    )


@picture("d_separated")
def between_sets(got, needed, G, xs, ys, given):
    if len(G) > MOST_NODES:
        return None
    found = (reference.active_path(G, x, y, given) for x, y in product(sorted(xs), sorted(ys)))
    path = min(filter(None, found), key=len, default=[])
    return draw_dag(
        G,
        observed=given,
        asked=xs | ys,
        marked=pairwise(path),
        meaning="an active path",
        caption="" if path else "No path between them is active.",
    )


@picture("active_path")
def between_nodes(got, needed, G, x, y, given):
    return between_sets(got, needed, G, {x}, {y}, given)
