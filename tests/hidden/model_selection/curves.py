"""Reads a validation curve from its Axes, however it was drawn."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D

WORDS = {"train_mse": "train", "validation_mse": "validation"}


def is_a_validation_curve(ax, table):
    if not isinstance(ax, Axes):
        return "It must return the Axes that it drew on."
    lines = [(line, line.get_xydata()) for line in ax.get_lines()]
    found = {}
    for column in WORDS:
        points = table[["lam", column]].to_numpy()
        found[column] = [line for line, drawn in lines if _same_points(drawn, points)]
        if not found[column]:
            return f"No line shows {column} against lam."
    if ax.get_xscale() != "log":
        return "The x-axis is not logarithmic."
    if not (ax.get_xlabel().strip() and ax.get_ylabel().strip()):
        return "An axis has no label."
    if not (entries := _legend(ax)):
        return "There is no legend."
    for column, word in WORDS.items():
        looks = {_look(line) for line in found[column]}
        if not any(word in text and look in (None, *looks) for look, text in entries):
            return f'The legend does not call the line of {column} "{word}".'
    return None


def _same_points(drawn, points):
    return drawn.shape == points.shape and np.allclose(drawn, points, rtol=1e-6, atol=0)


def _legend(ax):
    """Each entry's look and text. A line's own label may not be the one that is shown."""
    return [
        (_look(handle), text.get_text().lower())
        for legend in (ax.get_legend(), *ax.figure.legends)
        if legend is not None
        for handle, text in zip(legend.legend_handles, legend.get_texts(), strict=False)
    ]


def _look(line):
    """None for another kind of artist, such as error bars, which may stand for either line."""
    if not isinstance(line, Line2D):
        return None
    return to_rgba(line.get_color())[:3], line.get_linestyle()
