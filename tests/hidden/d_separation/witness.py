"""What makes an answer to active_path right."""

from itertools import pairwise

import numpy as np

from reference import d_separation as reference


def is_active_path(path, G, x, y, given):
    """None if `path` is a right answer, and otherwise the reason."""
    example = reference.active_path(G, x, y, given)
    if path is None:
        return None if example is None else "It returned None, but there is an active path."
    if isinstance(path, np.ndarray):
        path = path.tolist()
    if not isinstance(path, list | tuple):
        return f"It returned a value of type {type(path).__name__}; a list or None is needed."
    if example is None:
        what = "a path" if path else "no nodes"
        return f"It returned {what}, but no path between x and y is active, so the answer is None."
    if not all(node in G for node in path):
        return "The list holds something that is not a node of the graph."
    if path and (path[0], path[-1]) == (y, x):
        return "The path runs from y to x. It must start with x and end with y."
    if not path or path[0] != x or path[-1] != y:
        return "The path must start with x and end with y."
    if len(set(path)) < len(path):
        return "The path visits a node twice."
    if not all(G.has_edge(a, b) or G.has_edge(b, a) for a, b in pairwise(path)):
        return "Two nodes that follow each other in the list are not joined by an edge."
    if reference.path_is_blocked(G, path, given):
        return "The path it returned is blocked, though another is active."
    return None
