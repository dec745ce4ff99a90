import pytest

from autograder import Derivation, Step, expect_step

LEAST_SQUARES = Derivation(
    symbols={"X": ("n", "d"), "y": ("n",), "w": ("d",)},
    rows={"x": "X"},
    steps=[
        Step(
            "loss",
            r"\frac{1}{n} \|Xw - y\|^2",
            mistakes=[r"L = \|Xw - y\|^2", r"L = \frac{1}{2n} \|Xw - y\|^2"],
            alternatives=[r"L = (w^T X^T X w - 2 y^T X w + y^T y) / n"],
        ),
        Step(
            "gradient",
            r"\frac{2}{n} X^T (Xw - y)",
            follows=[r"\nabla_w \ref{loss}"],
            mistakes=[r"\nabla L = \frac{2}{n} X^T (y - Xw)", r"\nabla L = \frac{2}{n} X (Xw - y)"],
            alternatives=[r"\nabla L = -\frac{2}{n} \sum_{i=1}^n (y_i - x_i^T w) x_i"],
        ),
        Step(
            "solution",
            r"(X^T X)^{-1} X^T y",
            solves_for="w",
            follows=[r"\arg\min_w \|\ref{gradient}\|^2"],
            mistakes=[r"w = X^{-1} y", r"w = X^T X X^T y"],
            alternatives=[r"w = \left( \sum_i x_i x_i^T \right)^{-1} \sum_i y_i x_i"],
        ),
    ],
)


@pytest.mark.parametrize(
    "tag",
    [pytest.param(tag, marks=pytest.mark.part(f"derivation_{tag}")) for tag in LEAST_SQUARES.steps],
)
def test_step(student, tag):
    """Every link of the step is right."""
    expect_step(student, LEAST_SQUARES, tag)
