"""What a student is told must be true. The cells are model-written and model-labelled."""

import pytest

from autograder import Derivation, Step
from autograder.derivation.marking.steps import mark_step

from ..hidden.bayes_nets.test_derivation import APART, GIVEN_TODAY, THREE_DAYS
from ..hidden.bias_variance.test_derivation import DECOMPOSITION, ERROR, THREE_TERMS, TWO_TERMS
from ..hidden.ridge_map.test_derivation import RIDGE

GRADIENT = r"2X^T(Xw - y) + 2\lambda w"
MEAN = Derivation({"x": ("n",)}, [Step("t", r"\frac1n \sum_i x_i")])
POWER = Derivation({"a": (), "b": ()}, [Step("t", "a + 3b^{-3}")])


def mark(derivation, tag, cell):
    return mark_step(derivation, tag, {tag: cell})


@pytest.mark.parametrize(
    ("derivation", "tag", "cell"),
    [
        (
            DECOMPOSITION,
            "noise",
            rf"${ERROR} = E[(f - \hat f + \varepsilon)^2]$, but because $E[\varepsilon] = 0$ "
            rf"it comes to $= {TWO_TERMS}$",
        ),
        (
            RIDGE,
            "gradient",
            r"$$\nabla R = \nabla (w^TX^TXw - 2y^TXw) + \nabla \lambda w^Tw$$ We know "
            rf"$\nabla w^Tw = 2w$. $$= 2X^TXw - 2X^Ty + 2\lambda w$$ $$= {GRADIENT}$$",
        ),
        (
            DECOMPOSITION,
            "noise",
            rf"$$(y - \hat f)^2 = \varepsilon^2 + (f - \hat f)^2 + 2 \text{{mixed product}}$$ "
            rf"$${ERROR} = {TWO_TERMS}$$",
        ),
        (
            DECOMPOSITION,
            "decomposition",
            rf"$${ERROR} = {THREE_TERMS} = \sigma^2 + \text{{squared bias}} + Var(\hat f)$$",
        ),
        (THREE_DAYS, "joint", r"$$P(Z_1) P(Z_2|Z_1) P(Z_3|Z_2) \prod_{k=1}^T P(X_k | Z_k)$$"),
        (
            THREE_DAYS,
            "joint",
            r"$$p(z_{1:T}, x_{1:T}) = \prod_{t=1}^T p(z_t | z_{1:t-1}) p(x_t | z_t)"
            r" = p(z_1) p(z_2|z_1) p(z_3|z_2) \prod_{t=1}^T p(x_t | z_t)$$",
        ),
        (
            THREE_DAYS,
            "independence",
            rf"$${GIVEN_TODAY} = p(z_1) p(z_2|z_1) \overbrace{{p(z_3|z_2)}}^{{h(z_3)}} / p(z_2)"
            rf" = p(z_1|z_2) h(z_3) = {APART}$$",
        ),
    ],
)
def test_right_answer_with_words_and_names_of_its_own_passes(derivation, tag, cell):
    marked = mark(derivation, tag, cell)
    assert marked.outcome == "right", marked.message


@pytest.mark.parametrize(
    "cell",
    [
        rf"$$\nabla R = {GRADIENT}$$ If the fit is perfect then $Xw = y$.",
        r"The derivative of $\|Xw - y\|^2 + \lambda \|w\|^2 = 0$.",
        r"$\nabla R = 2X^T(Xw - y)$ plus the slope of the penalty.",
        r"$$\nabla R = 2X^T(Xw - y) + \lambda \text{ penalty slope}$$",
        r"$\nabla R = \nabla (\|Xw - y\|^2 + \lambda w^Tw)$, whose second part is $= 2\lambda w$",
    ],
)
def test_line_that_may_be_true_is_not_called_false(cell):
    marked = mark(RIDGE, "gradient", cell)
    assert marked.outcome == "person"
    assert "could not be" in marked.message


def test_words_that_go_on_with_a_right_formula_keep_it_from_passing():
    assert mark(RIDGE, "lambda", r"$\lambda = \sigma^2/\tau^2$ times two").outcome == "person"
    assert mark(RIDGE, "prior", r"$\ell = -w^Tw/2\tau^2$ plus a constant").outcome == "right"


def test_line_that_is_only_proportional_is_not_called_true():
    assert "true" not in mark(RIDGE, "objective", r"$$w^Tw = 2\|w\|^2$$").message


def test_link_that_follows_from_a_false_one_is_not_said_not_to():
    cell = r"$$\lambda = \log(\sigma \tau) = \log\sigma + \log\tau$$"
    assert mark(RIDGE, "lambda", cell).message == "Link 2 of 2 is not right."


@pytest.mark.parametrize("size", [2, 3, 4])
def test_number_does_not_pass_for_a_size(size):
    assert mark(MEAN, "t", rf"$$ m = \sum_i x_i / {size} $$").outcome == "wrong"


def test_prime_on_a_formula_of_scalars_is_a_derivative():
    cube = Derivation({"x": ()}, [Step("t", "3x^2")])
    assert mark(cube, "t", "$$(x^3)' = 3x^2$$").outcome == "right"
    assert mark(cube, "t", "$$g = (x^3)'$$").outcome == "person"
    assert mark(cube, "t", "$$g = (3x^2)'$$").outcome == "wrong"
    ridge = r"$$\nabla R = (\|Xw - y\|^2 + \lambda \|w\|^2)'$$"
    assert mark(RIDGE, "gradient", ridge).outcome == "person"


@pytest.mark.parametrize(
    ("derivation", "tag", "latex", "hint"),
    [
        # Putting f for f̄ gives the right value, but only because a term then cancels.
        (DECOMPOSITION, "decomposition", r"\bar f - f + \sigma^2 + E(\hat f - \bar f)^2", ""),
        (
            DECOMPOSITION,
            "decomposition",
            r"(\bar f - f) + E[(\bar f - \hat f)^2] + \sigma^2",
            "A square is missing.",
        ),
        # Putting y for f, or λ for σ, would only restate the question.
        (DECOMPOSITION, "noise", r"E[(f - \hat f)^2]", "A term is missing. Where has σ gone?"),
        (RIDGE, "lambda", r"\lambda = \sigma", ""),
        # Squaring σ would leave two terms, where three are asked for.
        (DECOMPOSITION, "decomposition", r"\sigma + E[(f - \hat f)^2]", ""),
        (
            DECOMPOSITION,
            "decomposition",
            r"\sigma^2 + (f - \bar f)^2 + E[(\hat f - f)^2]",
            "In one place it has f where f̄ belongs.",
        ),
        (MEAN, "t", r"\frac{1}{n - 1} \sum_i x_i", "It has a term too many."),
        (POWER, "t", "a + 3b", ""),
        (POWER, "t", "a + 3b^3", "b has the wrong power."),
    ],
)
def test_hint_is_given_only_if_undoing_the_slip_gives_an_answer(derivation, tag, latex, hint):
    marked = mark(derivation, tag, f"$$ {latex} $$")
    assert (marked.outcome, marked.hint) == ("wrong", hint)
