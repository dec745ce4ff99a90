"""Restatements and rival answers never pass. The cells are model-written and model-labelled."""

import pytest

from autograder import Derivation, Step
from autograder.derivation.marking.steps import mark_step

from ..hidden.ridge_map.test_derivation import RIDGE
from .test_declaring import GUIDE

SIGMOID = Derivation(
    {"z": ()},
    [Step("slope", r"\sigma(z)(1 - \sigma(z))"), Step("rest", r"1 - \sigma(z)")],
    domains={"z": "real"},
    functions={r"\sigma(t)": r"\frac{1}{1 + e^{-t}}"},
)
ALGEBRA = Derivation(
    {"X": ("n", "d"), "y": ("n",), "w": ("d",)},
    [
        Step("expand", "w^TX^TXw - 2y^TXw + y^Ty"),
        Step("matrix", r"\frac1n \|Xw - y\|^2"),
        Step("show", "2X^T(Xw - y)"),
        Step("solve", "(X^TX)^{-1}X^Ty", solves_for="w"),
        Step("fit", r"\frac1n w^T X^T y"),
    ],
    rows={"x": "X"},
    defined={"F": "y^T X w / n"},
)
MOMENTS = Derivation({"A": ()}, [Step("variance", "E[A^2] - E[A]^2")], random={"A": {}})
CHAIN = Derivation({}, [Step("markov", "P(c | b)")], network={"a": [], "b": ["a"], "c": ["b"]})
QUESTIONS = {
    "expand": r"Expand $\|Xw - y\|^2$.",
    "matrix": r"Write $L(w) = \frac1n \sum_{i=1}^n (x_i^\top w - y_i)^2$ without a sum.",
    "show": r"Show that $\nabla_w \|Xw - y\|^2 = 2X^T(Xw - y)$.",
    "solve": r"Show that $\hat w = (X^TX)^{-1}X^Ty$.",
    "lambda": r"Is it $1/(2\tau^2)$ or $\sigma^2/\tau^2$?",
}
SLOPE, OTHER = r"\sigma(z)(1 - \sigma(z))", r"\sigma(z)(1 + \sigma(z))"
GRADIENT = r"2X^T(Xw - y) + 2\lambda w"


def mark(tag, cell):
    derivations = SIGMOID, ALGEBRA, MOMENTS, CHAIN, RIDGE, GUIDE["GAUSSIAN"]
    derivation = next(each for each in derivations if tag in each.steps)
    return mark_step(derivation, tag, {tag: cell}, question=(QUESTIONS.get(tag, ""),))


@pytest.mark.parametrize(
    ("tag", "cell"),
    [
        ("slope", r"$$\sigma'(z)$$"),
        ("slope", r"$$\frac{d\sigma}{dz} = \sigma'(-z)$$"),
        ("slope", r"$$\sigma'(z) = \sigma(z) \frac{\sigma'(z)}{\sigma(z)}$$"),
        ("slope", r"Let $s = \sigma'(z)$. Then $$\sigma'(z) = s$$"),
        ("slope", r"$$g = \sigma^\prime(z)$$"),
        ("fit", "$$F = F$$"),
        ("variance", "$$Var(A) = Cov(A, A)$$"),
        ("variance", "$$Var(A) = E[(A - E[A])^2]$$"),
        ("markov", "$$P(c | a, b) = P(c | b, a)$$"),
        ("expand", r"$$L = 1 \cdot \lVert y - Xw \rVert_2^2$$"),
        ("expand", r"Let $r = Xw - y$. Then $$\|Xw - y\|^2 = \|r\|^2$$"),
        ("expand", r"$$(Xw - y)^T(Xw - y) = (Xw - y)'(Xw - y)$$"),
        ("matrix", r"$$L(w) = \sum_j (y_j - w^Tx_j)^2 / n$$"),
        ("show", r"Clearly $\nabla L = 2X^\top (-y + Xw)$."),
        ("solve", r"$$w = (X^TX)^{-1}X^Ty$$"),
    ],
)
def test_restatement_waits_for_a_person(tag, cell):
    marked = mark(tag, cell)
    assert marked.outcome == "person"
    assert "restate" in marked.message or "that it is to work out" in marked.message


@pytest.mark.parametrize(
    ("tag", "cell"),
    [
        ("slope", rf"$$A = {OTHER}$$ $$B = {SLOPE} \tag{{slope}}$$"),
        ("slope", rf"$$B = {SLOPE} \tag{{slope}}$$ $$A = {OTHER}$$"),
        ("slope", rf"Let $A = {OTHER}$ and $B = {SLOPE}$."),
        ("slope", rf"$$u = {SLOPE}, \quad v = {OTHER}$$"),
        ("slope", rf"Using one rule, $A = {OTHER}$. The other gives $$B = {SLOPE}$$"),
        ("slope", rf"$$a = {SLOPE}$$ but with a minus sign $b = -{SLOPE}$"),
        ("slope", rf"First try: $${OTHER}$$ Second try: $${SLOPE}$$"),
        ("slope", rf"$$\sigma'(z) = {SLOPE}$$ My friend got ${OTHER}$."),
        ("slope", rf"$$\sigma'(z) = {SLOPE}$$ (or the negative of that)"),
        ("slope", r"$$A = \sigma(z)^2 \\ B = \sigma(z) - A$$ It is either A or B."),
        ("lambda", r"$$\lambda = \sigma^2/\tau^2$$ $$\mu = \tau^2/\sigma^2$$"),
        ("lambda", r"$$\lambda' = \tau^2/\sigma^2$$ $$\lambda = \sigma^2/\tau^2$$"),
        ("lambda", r"$\lambda = \sigma^2/\tau^2$, but it might be $1/(2\tau^2)$."),
        ("gradient", rf"$$g = X^T(Xw - y) + \lambda w$$ $$h = {GRADIENT}$$ by convention"),
        ("gradient", rf"$$g = 2X^T(Xw - y) + \alpha w$$ $$h = {GRADIENT}$$"),
        ("solution", r"$$w_1 = (X^TX + \lambda I)^{-1}X^Ty$$ $$w_2 = X^Ty$$"),
        ("mean", r"$$m^* = \sum_i x_i$$ $$\hat\mu = \bar x$$"),
    ],
)
def test_rival_answers_wait_for_a_person(tag, cell):
    assert mark(tag, cell).outcome == "person"


@pytest.mark.parametrize(
    ("tag", "cell"),
    [
        ("slope", rf"$$\frac{{d}}{{dz}} \sigma(z) = \sigma'(z) = {SLOPE}$$"),
        ("slope", rf"$$\sigma^{{\prime}}(z) = {SLOPE}$$ where $u = e^{{-z}}$"),
        ("slope", rf"$${SLOPE} = \sigma'(z)$$"),
        ("slope", r"Let $s = \sigma(z)$. Then $$\sigma'(z) = s(1 - s)$$"),
        ("slope", rf"The inner function is $1 + e^{{-z}}$, so $$\sigma'(z) = {SLOPE}$$"),
        ("slope", rf"$$q = 1 - \sigma(z)$$ $$\sigma'(z) = {SLOPE}$$"),
        ("slope", rf"$$\sigma'(z) = {SLOPE}$$ Alternatively, $\sigma(z)\sigma(-z)$."),
        ("rest", r"$$\frac{\sigma'(z)}{\sigma(z)} = \sigma(-z)$$"),
        ("variance", "$$Var(A) = E[(A - E[A])^2] = E[A^2] - E[A]^2$$"),
        ("markov", "$$P(c | a, b) = P(c | b)$$"),
        ("expand", r"$$\|Xw\|^2 - 2y^TXw + \|y\|^2 = \|Xw - y\|^2$$"),
        ("matrix", r"$$L = \frac1n \sum_{i=1}^n (x_i^Tw - y_i)^2 = \frac1n \|Xw - y\|^2$$"),
        ("show", r"$$\nabla_w \|Xw - y\|^2 = 2X^TXw - 2X^Ty = 2X^T(Xw - y)$$"),
        ("solve", r"$$X^TXw = X^Ty \Rightarrow w = (X^TX)^{-1}X^Ty$$"),
        ("lambda", r"$$\lambda = \sigma^2/\tau^2$$"),
        ("gradient", r"$$g = 2X^T(Xw - y), \quad h = 2\lambda w$$ $$\nabla R = g + h$$"),
        ("gradient", rf"$$r = Xw - y$$ is the residual. $$\nabla R = {GRADIENT}$$"),
        ("objective", r"$$\ell = -\|Xw-y\|^2/2\sigma^2$$ $$J = -\ell + \|w\|^2/2\tau^2$$"),
    ],
)
def test_answer_with_working_of_its_own_passes(tag, cell):
    marked = mark(tag, cell)
    assert marked.outcome == "right", marked.message
