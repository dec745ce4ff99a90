from pathlib import Path

import numpy as np
import pytest

from autograder import Derivation, Step
from autograder.derivation.marking.steps import mark_step
from autograder.derivation.reading.markdown import tagged_equations

from ..hidden.normal_equations.test_derivation import LEAST_SQUARES
from ..hidden.ridge_map.test_derivation import RIDGE


def corpus(name):
    lines = (Path(__file__).parent / name).read_text().splitlines()
    entries = [line.split(": ", 1) for line in lines if not line.startswith("#")]
    return [(*head.split(), latex) for head, latex in entries]


def mark(tag, latex, derivation=RIDGE, seed=0, **earlier):
    cells = [rf"$$ {text} \tag{{{name}}} $$" for name, text in (earlier | {tag: latex}).items()]
    return mark_step(derivation, tag, tagged_equations(cells), np.random.default_rng(seed))


def test_corpus_has_a_hundred_of_each():
    assert min(len(set(corpus(name))) for name in ("right.txt", "wrong.txt")) >= 100


@pytest.mark.parametrize(("tag", "latex"), corpus("right.txt"))
def test_right_spelling_passes(tag, latex):
    for seed in range(3):
        marked = mark(tag, latex, seed=seed)
        assert marked.outcome == "right", marked.message


@pytest.mark.parametrize(("tag", "mistake", "latex"), corpus("wrong.txt"))
def test_wrong_step_fails_and_is_named(tag, mistake, latex):
    for seed in range(3):
        marked = mark(tag, latex, seed=seed)
        assert marked.outcome == "wrong", marked.message
        assert mistake in ("-", marked.mistake)


def test_first_wrong_link_is_named():
    marked = mark("lambda", r"\lambda = \frac{2\sigma^2}{2\tau^2} = 2\sigma^2/\tau^2 = \sigma")
    assert marked.working.wrong_link == 2
    assert marked.working.links[2] == r"2\sigma^2/\tau^2"
    assert marked.message.startswith("Link 2 of 3 does not follow")


def test_shapes_are_told_in_the_declared_sizes():
    marked = mark("solution", r"w = (X^T X + \lambda)^{-1} X^T y")
    assert marked.message == "Your answer adds a d×d matrix and a number."


HALVED = r"J = \frac{\|Xw-y\|^2}{2\sigma^2} + \frac{\|w\|^2}{\tau^2}"
DOUBLED = r"\lambda = 2\sigma^2/\tau^2"


@pytest.mark.parametrize(
    ("tag", "latex", "earlier"),
    [
        ("objective", HALVED, {"prior": r"p = -\|w\|^2/\tau^2 + C"}),
        ("lambda", DOUBLED, {"objective": HALVED}),
        ("gradient", r"g = 2X^T(Xw-y) + 4\frac{\sigma^2}{\tau^2}w", {"lambda": DOUBLED}),
        ("solution", r"w = (X^TX + \frac{2\sigma^2}{\tau^2} I)^{-1}X^Ty", {"lambda": DOUBLED}),
        ("solution", r"w = (X^TX + 2\lambda I)^{-1}X^Ty", {"objective": HALVED}),
        (
            "solution",
            r"w = (2X^TX + \lambda I)^{-1}2X^Ty",
            {"gradient": r"g = 2X^T(Xw-y)+\lambda w"},
        ),
        ("solution", r"w = (X^TX - \lambda I)^{-1}X^Ty", {"gradient": r"g = X^T(Xw-y)-\lambda w"}),
        ("solution", r"w = (X^TX)^{-1}X^Ty", {"gradient": r"g = 2X^T(Xw-y)"}),
    ],
)
def test_follow_through_is_earned_and_the_slip_is_not(tag, latex, earlier):
    ((slipped, slip),) = earlier.items()
    for seed in range(10):
        assert mark(tag, latex, seed=seed, **earlier).outcome == "follows"
    assert mark(tag, latex).outcome == "wrong"
    assert mark(slipped, slip).outcome == "wrong"


def test_follow_through_needs_a_real_attempt_and_a_right_inference():
    assert mark("solution", "w = 0 X^T y", gradient="g = w").outcome == "wrong"
    assert mark("lambda", r"\lambda = 3\sigma^2/\tau^2", objective=HALVED).outcome == "wrong"
    assert mark("lambda", r"\lambda = \sigma^2/\tau^2", objective=HALVED).outcome == "right"


def test_second_derivation_follows_through_too():
    slip = r"L = \frac{1}{2n}\|Xw-y\|^2"
    assert mark("gradient", r"g = X^T(Xw-y)/n", LEAST_SQUARES, loss=slip).outcome == "follows"
    assert mark("solution", r"w = X^+ y", LEAST_SQUARES).outcome == "right"


@pytest.mark.parametrize(
    ("latex", "at"),
    [
        (r"\lambda = \frac{\sigma^2}{\tau^2", r"{\tau"),
        (r"\lambda = \sigma^2 \oslash \tau^2", r"\oslash"),
        (r"\lambda = (\sigma/\tau^2", r"(\sigma"),
        (r"\lambda = \alpha^2/\tau^2", r"\alpha"),
        (r"\lambda = \sigma^{1000}", r"\sigma"),
        (r"\lambda = \sum_{i=1}^{1000000000} \sigma", "1000000000"),
        (r"\lambda = \sum_{i=1}^{400}\sum_{j=1}^{400} \sigma", r"\sum_{j"),
        (r"\lambda = " + "(" * 500 + "1" + ")" * 500, "("),
        (r"\lambda = " + "1+" * 5000 + "1", ""),
        (r"\lambda = __import__('os')", ""),
    ],
    ids=lambda text: text[:40],
)
def test_unreadable_text_waits_for_a_person(latex, at):
    marked = mark("lambda", latex)
    assert marked.outcome == "unreadable"
    assert marked.working.latex[marked.working.caret :].startswith(at)


def test_engine_serves_another_subject():
    rayleigh = Derivation(
        {"A": ("m", "m"), "v": ("m",)},
        [Step("slope", "(A + A^T) v"), Step("form", r"v^T A v", "up_to_constant", variable="v")],
    )
    assert mark("slope", r"g = \nabla_v (v'Av) = Av + A'v", rayleigh).outcome == "right"
    assert mark("slope", "g = 2Av", rayleigh).outcome == "wrong"
    assert mark("form", r"q = \sum_{i,j} A_{ij} v_i v_j + \det A", rayleigh).outcome == "right"


@pytest.mark.parametrize(
    "step",
    [
        Step("a", "v + 1"),
        Step("a", "u"),
        Step("a", "v", "up_to_constant"),
        Step("a", "v", forbids=["u"]),
        Step("a", "v", follows=[r"\ref{b}"]),
    ],
)
def test_unusable_declaration_is_refused(step):
    with pytest.raises(ValueError, match=r"\ba\b"):
        Derivation({"v": ("m",)}, [step])


@pytest.mark.parametrize(
    "text",
    [
        r"$$a = 1 \tag{x}$$",
        "Costs $5.\n\n$$\na = 1\n\\tag {X}\n$$",
        r"\[ a = 1 \tag*{\text{x}} \]",
        r"$a = 1 \tag{x}$",
        r"$$a = 1$$ \tag{x}",
        r"$$ a = 1 \tag{x} $",
        "$$ a = 2 \\tag{x} $$ or rather $$ a = 1 \\tag{x} $$ <!-- $$ a = 3 \\tag{x} $$ -->",
        "$$ a = 1 \\tag{x} $$\n```latex\n$$ a = 2 \\tag{x} $$\n```\nEnd with `\\tag{x}`.",
        r"\begin{align} b &= 2 \tag{y} \\ a &= 1 \tag{x} \\ c &= 3 \tag{z} \end{align}",
    ],
)
def test_equation_is_found_by_its_tag(text):
    derivation = Derivation({"a": ()}, [Step("x", "1")])
    marked = mark_step(derivation, "x", tagged_equations([text]), np.random.default_rng(0))
    assert marked.outcome == "right"
