"""Which answers the marking screen may mark together."""

import pytest

from autograder.derivation.marking.steps import mark_step

from ..hidden.bayes_nets.test_derivation import THREE_DAYS
from ..hidden.ridge_map.test_derivation import RIDGE

# The cells of one tuple state the same thing, and no two tuples of a step do.
GROUPS = {
    "lambda": [
        (r"$\lambda = \sigma^2/\tau^2$", r"So $$(\sigma/\tau)^2 = \lambda$$"),
        (r"$\lambda = \tau^2/\sigma^2$", r"$$\lambda = 2\tau^2/(2\sigma^2) = (\tau/\sigma)^2$$"),
        (r"$\lambda = 2\sigma^2/\tau^2$",),
        (r"$\lambda = 2.001\sigma^2/\tau^2$",),
        (r"$2/\lambda = 2\sigma^2/\tau^2$",),
        (r"$\lambda = 2\sigma^2/\tau^2 = \sigma^2/\tau^2$",),
        (r"$\lambda = 1$ or $\lambda = \sigma^2/\tau^2$",),
        (r"$\lambda = 2$ or $\lambda = \sigma^2/\tau^2$",),
    ],
    "prior": [
        (r"$\log p(w) = -w^Tw/2\tau^2$", r"$-\log p(w) = \frac{1}{2\tau^2} \sum_j w_j^2$"),
        (r"$-\log p(w) = -w^Tw/2\tau^2$", r"$\log p(w) = \|w\|^2/2\tau^2$"),
    ],
    "gradient": [
        (r"$\nabla R = X^T(Xw - y)$", r"Let $r = Xw - y$. $$g = \sum_i r_i x_i$$"),
        (r"$\nabla R = (Xw - y)^T X$",),
    ],
    "solution": [
        (r"$(X^TX + \lambda I) w = X^Ty$", r"$$X'Xw + \lambda w = X'y \tag{solution}$$"),
        (r"$(X^TX + \lambda I) w = X^Ty$, and invert the matrix",),
        (r"$X^Ty = X^Ty$",),
    ],
}


def value(tag, cell, derivation=RIDGE):
    return mark_step(derivation, tag, {tag: cell}).working.value


@pytest.mark.parametrize("tag", GROUPS)
def test_answers_share_a_value_just_when_they_state_the_same(tag):
    values = [{value(tag, cell) for cell in group} for group in GROUPS[tag]]
    assert [len(each) for each in values] == [1] * len(values)
    assert len(set().union(*values) - {""}) == len(values)


def test_value_is_the_same_in_every_process():
    assert value("lambda", r"$\lambda = \sigma/\tau$") == "84b773953d33811d"


@pytest.mark.parametrize(
    "cell",
    [
        r"$\nabla R = \oslash = 2X^T(Xw - y) + 2\lambda w$",
        r"$\nabla R = X^T(Xw - y) + \alpha w$",
        r"$\nabla R = X^T(Xw - y) + \lambda$",
        r"$\nabla R = X^T(Xw - y)$ ![the rest](attachment:a.png)",
        r"$\nabla R = 2X^T(Xw - y) + \nabla_w \lambda w^Tw$",
        "Twice the residual.",
    ],
)
def test_cell_that_is_not_wholly_worked_out_has_no_value(cell):
    assert value("gradient", cell) == ""


def test_unfinished_proof_has_no_value():
    cell = "$p(z_1, z_3 | z_2) = p(z_1 | z_2) p(z_3 | z_2)$"
    assert value("independence", cell, THREE_DAYS) == ""


def test_cell_with_an_unread_remark_stands_alone_when_a_person_must_decide():
    assert not value("lambda", r"Maybe $\lambda = \sigma^2/\tau^2$, from $(\sigma$.")
