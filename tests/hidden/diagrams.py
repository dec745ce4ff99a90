"""A small directed acyclic graph as inline SVG, for feedback pages.

Nodes stand in rows and every arrow points down. An edge that skips a row gets a place of its own
in that row, and bends only between rows, so it never runs through a node.
"""

from collections import defaultdict
from html import escape
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

import networkx as nx

MOST_NODES = 24  # more would be unreadable on a phone
LONGEST_LABEL = 14
NODE_HEIGHT, ROW_HEIGHT, GAP, MARGIN, LEGEND_LINE, LETTER = 30, 66, 20, 14, 22, 8.5
INK, FAINT, SHADE, OUTLINE, HIGHLIGHT = "#1f2933", "#7b8794", "#c3cad3", "#1d5fb4", "#d9560b"


class Place(NamedTuple):
    """A place in a row: for a node, or for the edge from `node` to `towards` to pass through."""

    row: int
    node: object
    towards: object = None

    @property
    def is_node(self):
        return self.towards is None

    @property
    def label(self):
        text = str(self.node)
        return text if len(text) <= LONGEST_LABEL else text[: LONGEST_LABEL - 1] + "…"

    @property
    def width(self):
        return max(44, LETTER * len(self.label) + 18) if self.is_node else 0


def draw_dag(G, *, observed=(), asked=(), marked=(), meaning="", caption=""):
    """An <svg> of G, or None if G is empty, too large or has a cycle.

    `observed` nodes are shaded and `asked` nodes outlined. The `marked` edges, given in either
    direction, are highlighted, and the legend calls them `meaning`.
    """
    if not 0 < len(G) <= MOST_NODES or not nx.is_directed_acyclic_graph(G):
        return None
    marked = {frozenset(edge) for edge in marked}
    places, routes = _routes(G)
    x, span = _spread(_ordered_rows(places, routes))
    legend = _legend(observed, asked, meaning if marked else "", caption)
    width = max([span, *(36 + 7 * len(text) for _, text in legend)]) + 2 * MARGIN
    x = {place: offset + width / 2 for place, offset in x.items()}

    shapes = []
    for edge in sorted(routes, key=lambda edge: frozenset(edge) in marked):
        arriving = sorted(x[routes[parent, edge[1]][-2]] for parent in G.predecessors(edge[1]))
        shapes.append(_arrow(routes[edge], x, arriving, frozenset(edge) in marked))
    for place in places:
        left, top = x[place] - place.width / 2, _top(place)
        shaded, outlined = place.node in observed, place.node in asked
        shapes.append(_box(left, top, place.width, NODE_HEIGHT, shaded, outlined))
        shapes.append(_text(x[place], top + 20, place.label, 'text-anchor="middle" font-size="14"'))
    bottom = max(map(_top, places)) + NODE_HEIGHT + MARGIN
    for symbol, text in legend:
        shapes.append(f'<g transform="translate({MARGIN} {bottom})">{symbol}</g>')
        shapes.append(_text(MARGIN + (32 if symbol else 0), bottom + 12, text, 'font-size="13"'))
        bottom += LEGEND_LINE

    arrows = ", ".join(f"{a} to {b}" for a, b in G.edges) or "none"
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width:g} {bottom}" '
        f'width="{width:g}" style="max-width:100%;height:auto" font-family="sans-serif" role="img">'
        f"<title>{escape(f'A graph of {len(G)} nodes. Arrows: {arrows}.')}</title>"
        f'<rect width="100%" height="100%" rx="8" fill="#fff"/>{"".join(shapes)}</svg>'
    )


def _routes(G):
    """The places of the nodes, and for each edge the places it passes, one in each row."""
    row = {node: i for i, nodes in enumerate(nx.topological_generations(G)) for node in nodes}
    for node in reversed(list(row)):  # bring each parent down to just above its nearest child
        row[node] = min((row[child] - 1 for child in G.successors(node)), default=row[node])
    place = {node: Place(row[node], node) for node in G}
    routes = {
        (a, b): [place[a], *(Place(i, a, b) for i in range(row[a] + 1, row[b])), place[b]]
        for a, b in G.edges
    }
    return list(place.values()), routes


def _ordered_rows(places, routes):
    """Rows of places, each sorted by where its neighbours are, which undoes most crossings."""
    links = nx.DiGraph(link for route in routes.values() for link in pairwise(route))
    links.add_nodes_from(places)
    rows = defaultdict(list)
    for place in links:
        rows[place.row].append(place)
    rows = [rows[i] for i in sorted(rows)]
    rank = {place: i - len(row) / 2 for row in rows for i, place in enumerate(row)}
    for sweep, neighbours in [(rows, links.pred), (rows[::-1], links.succ)] * 2:
        for row in sweep:
            row.sort(key=lambda place: fmean(rank[p] for p in neighbours[place] or [place]))
            rank.update((place, i - len(row) / 2) for i, place in enumerate(row))
    return rows


def _spread(rows):
    """Each place's distance from the centre line, and the width of the widest row."""
    span = max(sum(place.width + GAP for place in row) for row in rows)
    x = {}
    for row in rows:
        gap = (span - sum(place.width for place in row)) / len(row)
        left = (gap - span) / 2
        for place in row:
            x[place] = left + place.width / 2
            left += place.width + gap
    return x, span


def _top(place):
    return MARGIN + place.row * ROW_HEIGHT


def _arrow(route, x, arriving, is_marked):
    """An edge. `arriving` says where all the arrows into its head come from, to keep them apart."""
    head = route[-1]
    spacing = min(14, (head.width - 14) / len(arriving))
    tip = x[head] + spacing * (arriving.index(x[route[-2]]) - (len(arriving) - 1) / 2)
    steps = []
    for upper, lower in pairwise(route):
        start = _top(upper) + NODE_HEIGHT
        across, end = (tip, _top(lower) - 8) if lower is head else (x[lower], _top(lower))
        bend = (start + end) / 2
        steps.append(
            f"{x[upper]:.1f} {start}C{x[upper]:.1f} {bend} {across:.1f} {bend} {across:.1f} {end}"
        )
    colour, thickness = (HIGHLIGHT, 3.5) if is_marked else (FAINT, 1.5)
    return (
        f'<path d="M{"L".join(steps)}" fill="none" stroke="{colour}" stroke-width="{thickness}"/>'
        f'<path d="M{tip:.1f} {_top(head)}l-5 -10h10z" fill="{colour}"/>'
    )


def _box(left, top, width, height, shaded, outlined):
    return (
        f'<rect x="{left:.1f}" y="{top}" width="{width:g}" height="{height}" rx="{height / 3:.0f}" '
        f'fill="{SHADE if shaded else "#fff"}" stroke="{OUTLINE if outlined else INK}" '
        f'stroke-width="{3 if outlined else 1}"/>'
    )


def _text(x, y, text, attributes):
    return f'<text x="{x:.1f}" y="{y}" fill="{INK}" {attributes}>{escape(text)}</text>'


def _legend(observed, asked, meaning, caption):
    """A (symbol, text) line for each thing that the picture uses."""
    lines = [
        (_box(0, 0, 24, 15, False, True), "asked about" if asked else ""),
        (_box(0, 0, 24, 15, True, False), "observed" if observed else ""),
        (f'<path d="M0 8h24" stroke="{HIGHLIGHT}" stroke-width="3.5"/>', meaning),
        ("", caption),
    ]
    return [(symbol, text) for symbol, text in lines if text]
