"""Writes into a stub what each part is worth.

It all goes into one cell, because submissions are compared with the stub's cells, and those made
from an earlier stub should still match the rest.
"""

from collections.abc import Mapping, Sequence

from nbformat import NotebookNode

from autograder.report import wording


def show_worth(
    cells: Sequence[NotebookNode], automatic: Mapping[str, float], elsewhere: Mapping[str, float]
) -> None:
    """`automatic` holds the suite's parts, and `elsewhere` those of the other notebooks."""
    marks = [cell.metadata.get("nbgrader", {}) for cell in cells]
    placed = {mark["grade_id"]: mark["points"] for mark in marks if mark.get("points")}
    parts = {**placed, **elsewhere, **automatic}  # in the notebook's order
    rows = [
        (name, "" if name in automatic else " (marked by a person)", wording.points(worth))
        for name, worth in parts.items()
    ]
    total = wording.points(sum(parts.values()))

    # A written answer is found by its own cell and the question above it, so both stay as they are.
    by_hand = [mark.get("task") or (mark.get("grade") and mark.get("solution")) for mark in marks]
    usable = [
        (bool(by_hand[at]), any(by_hand[at + 1 : at + 2]), at)
        for at, cell in enumerate(cells)
        if cell.cell_type != "raw" and not cell.source.lstrip().startswith("%%")
    ]
    if not usable:
        return
    cell = cells[min(usable)[-1]]
    if cell.cell_type == "markdown":
        lines = ["| Part | Points |", "|:--|--:|"]
        lines += [f"| `{name}`{who} | {worth} |" for name, who, worth in rows]
        lines.append(f"| **Total** | **{total}** |")
    else:
        lines = [f"# Points, {total} in all:"]
        lines += [f"#   {name}{who}: {worth}" for name, who, worth in rows]
    cell.source = "\n".join([cell.source.rstrip(), "", *lines]).lstrip("\n")
