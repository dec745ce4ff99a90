"""Generated formulas against NumPy, and arbitrary text against the parser."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.derivation.declaration import _read
from autograder.derivation.evaluating.evaluation import Evaluator
from autograder.derivation.marking.steps import mark_step
from autograder.derivation.reading.printing import to_latex
from autograder.derivation.reading.vocabulary import TOKENS
from autograder.report.markup import mathematics

from .test_marking import CELLS, RIDGE, corpus

RNG = np.random.default_rng(0)
X, Y, W, SIGMA = RNG.normal(size=(4, 3)), RNG.normal(size=(4, 1)), RNG.normal(size=(3, 1)), 1.3
POINT = {"X": X, "y": Y, "w": W, "σ": SIGMA, "n": 4.0, "d": 3.0}
LEAVES = {
    (1, 1): [(r"\sigma", SIGMA), ("2", 2), ("n", 4), ("w_2", W[1, 0]), ("X_{4,1}", X[3, 0])],
    (4, 1): [("y", Y), (r"\mathbf{y}", Y)],
    (3, 1): [("w", W), ("x_2", X[1:2].T), (r"\sum_{i=1}^n y_i x^{(i)}", X.T @ Y)],
    (4, 3): [("X", X)],
    (3, 3): [("I_d", np.eye(3)), (r"(X^TX + I)^{-1}", np.linalg.inv(X.T @ X + np.eye(3)))],
    (4, 4): [("I_n", np.eye(4))],
}


@st.composite
def formulas(draw, shape, depth):
    """LaTeX and its value, which is worked out by NumPy alone."""

    def part(shape):
        latex, value = draw(formulas(shape, depth - 1))
        return draw(st.sampled_from(["(%s)", r"\left(%s\right)", "[%s]"])) % latex, value

    forms = ["sum", "difference", "product", "quotient", "transpose", "leaf", "function"]
    form = draw(st.sampled_from(forms)) if depth > 0 else "leaf"
    if form in ("sum", "difference"):
        (a, u), (b, v) = part(shape), part(shape)
        return (f"{a} + {b}", u + v) if form == "sum" else (f"{a} - {b}", u - v)
    if form == "product":
        inner = draw(st.sampled_from([1, 3, 4]))
        (a, u), (b, v) = part((shape[0], inner)), part((inner, shape[1]))
        return a + draw(st.sampled_from(["", r"\,", " "])) + b, u @ v
    if form == "quotient":
        (a, u), (b, v) = part(shape), part((1, 1))
        return draw(st.sampled_from([r"\frac{%s}{1+%s^2}", "%s/(1+%s^2)"])) % (a, b), u / (1 + v**2)
    if form == "function" and shape == (1, 1):
        a, u = part((draw(st.sampled_from([3, 4])), 1))
        norm = np.linalg.norm(u, keepdims=True)
        options = [(rf"\|{a}\|", norm), (rf"\log(1 + ||{a}||^2)", np.log1p(norm**2))]
        options += [(rf"e^{{-\lVert {a} \rVert_2}}", np.exp(-norm)), (rf"{a} \cdot {a}", norm**2)]
        return draw(st.sampled_from(options))
    if form != "transpose" and shape in LEAVES:
        latex, value = draw(st.sampled_from(LEAVES[shape]))
        return latex, np.atleast_2d(value).astype(float)
    a, u = part(shape[::-1])
    prime = ["'"] if shape != (1, 1) else []  # on a number it may be a derivative
    return a + draw(st.sampled_from(["^T", r"^\top", r"^{\intercal}", *prime])), u.T


@given(st.tuples(*[st.sampled_from([1, 3, 4])] * 2).flatmap(lambda shape: formulas(shape, 4)))
def test_value_agrees_with_numpy_and_so_does_the_reading_that_is_shown(formula):
    latex, expected = formula
    notation = RIDGE.goals["prior"].notation
    tree = _read(latex, notation)
    for each in (tree, _read(to_latex(tree, latex), notation)):
        value = np.atleast_2d(Evaluator(RIDGE.space).value(each, POINT))
        np.testing.assert_allclose(value, expected, rtol=1e-8, atol=1e-8, strict=True)


PIECES = [*TOKENS, *"Xywxndij01Ce{}^_$`", r"\frac", r"\sqrt", r"\text{", r"\left", r"\hat", "p("]
PIECES += ["$$", "~~", "\n", "where", "or", r"\def\a", r"\a", r"\cancel", r"\tag", r"\underbrace"]
pieces = st.lists(st.sampled_from(PIECES) | st.characters(codec="utf-8"), max_size=8).map(" ".join)
WHOLE = [(tag, f"$$ {latex} $$") for tag, latex in corpus("right.txt")]
WHOLE += [(tag, cell) for tag, _, cell in CELLS]


@st.composite
def damaged(draw):
    tag, cell = draw(st.sampled_from(WHOLE))
    start = draw(st.integers(0, len(cell)))
    return tag, cell[:start] + draw(pieces) + cell[start + draw(st.integers(0, 8)) :]


@settings(max_examples=500)
@given(damaged())
def test_any_text_gets_a_mark_and_can_be_shown(step):
    tag, cell = step
    marked = mark_step(RIDGE, tag, {tag: cell})
    assert marked.outcome in ("right", "wrong", "person")
    assert bool(marked.message) == (marked.outcome != "right")
    if marked.working.caret is not None:
        assert marked.outcome == "person"
        assert 0 <= marked.working.caret < len(marked.working.latex)
    assert all("<script" not in mathematics(link.read) for link in marked.working.readings)


@settings(max_examples=100)
@given(st.sampled_from(corpus("wrong.txt")), st.sampled_from([r"\oslash", "{", r"\frac", "^", "q"]))
def test_wrong_answer_with_something_unreadable_in_it_is_not_marked_wrong(step, stray):
    tag, _, latex = step
    assert mark_step(RIDGE, tag, {tag: f"$$ {latex} {stray} $$"}).outcome == "person"
