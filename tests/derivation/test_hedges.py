"""Hedged answers never pass, and explained ones do. The cells are model-written and -labelled."""

import pytest

from autograder.derivation.marking.steps import mark_step

from ..hidden.ridge_map.test_derivation import RIDGE

ANSWERS = {
    "likelihood": r"$$\log p(y|X,w) = -\frac{\|y - Xw\|^2}{2\sigma^2} + C$$",
    "lambda": r"$\lambda = \sigma^2/\tau^2$",
    "gradient": r"$$\nabla R = 2X^T(Xw - y) + 2\lambda w$$",
    "solution": r"$$\hat w = (X^TX + \lambda I)^{-1}X^Ty$$",
}


def mark(tag, text):
    """Mark a cell in which § stands for the step's right answer."""
    return mark_step(RIDGE, tag, {tag: text.replace("§", ANSWERS[tag])})


@pytest.mark.parametrize(
    ("tag", "text", "quoted"),
    [
        ("lambda", "§ or else tau/sigma", "`tau/sigma`"),
        ("lambda", "§\n\nPlan B: tau^2 / sigma^2", "`tau^2 / sigma^2`"),
        ("lambda", "§\n\nτ²/σ²", "`τ²/σ²`"),
        ("lambda", "§ `1/(2*tau**2)`", "`1/(2*tau**2)`"),
        ("lambda", "§\n```\nlam = tau**2 / sigma**2\n```", "`lam = tau**2 / sigma**2`"),
        ("lambda", "§ oder tau^2/sigma^2", "`tau^2/sigma^2`"),
        ("lambda", "tau^2/sigma^2 is one answer, and § is mine.", "`tau^2/sigma^2`"),
        ("lambda", "§ (the fraction might go upside down)", '"might"'),
        ("lambda", "Either the reciprocal or §", '"Either"'),
        ("lambda", "§ <!-- checked --> Is it inverted?", '"?"'),
        ("lambda", "§ and 1/(2 tau^2) is the answer", "`1/(2 tau^2)`"),
        ("lambda", "§ If not, turn it over.", '"If not"'),
        ("gradient", "§ Or leave out both 2s.", '"Or"'),
        ("gradient", r"§ The penalty can also give $-2\lambda$.", '"can also"'),
        ("gradient", "§ My other answer has no penalty term.", '"other answer"'),
        ("gradient", "§ I don't remember if the 2 belongs there.", "remember"),
        ("gradient", "The sign could be reversed in §", '"could"'),
        ("solution", "§ The plus may be a $-$.", '"may"'),
        ("solution", "§ As an alternative, skip the inversion.", '"alternative"'),
        ("solution", "§\n\n(X^T X)^-1 X^T y", "`(X^T X)^-1 X^T y`"),
        ("solution", "§ Actually, leave the transpose out.", '"Actually"'),
        ("likelihood", r"§ Below the line it could be just $\sigma$.", '"could"'),
    ],
)
def test_hedged_answer_waits_for_a_person_who_is_told_why(tag, text, quoted):
    marked = mark(tag, text)
    assert marked.outcome == "person"
    assert quoted in marked.message
    assert not marked.working.value  # the text decides, so it is not marked with others


@pytest.mark.parametrize(
    ("tag", "text"),
    [
        ("solution", "Setting the gradient to zero gives §"),
        ("solution", r"§ or equivalently $$\hat w = X^T(XX^T + \lambda I)^{-1}y$$"),
        ("solution", r"§ This could also be written as $$X^T(XX^T + \lambda I)^{-1}y$$"),
        ("solution", "§ since X^T X is symmetric."),
        ("solution", "The matrix X^T X + lambda I is positive-definite, so §"),
        ("solution", "§ This exists although X^T X may be singular."),
        ("solution", "§ It is unique whether or not the columns are independent."),
        ("solution", "§ This is the ridge estimator, not OLS. It is also called Tikhonov's."),
        ("solution", "§ In code: `np.linalg.solve(X.T @ X + lam * np.eye(d), X.T @ y)`"),
        ("solution", "§ Use `np.linalg.solve` instead of an explicit inverse."),
        ("solution", "§ ~~or without the inverse~~"),
        ("gradient", "The derivative of ||Xw - y||^2 comes from the chain rule: §"),
        ("solution", "The gradient should be zero. We invert X^T X + lambda I: §"),
        ("likelihood", "§ where $C$ does not depend on $w$ or $y$."),
        ("gradient", "What is the gradient? §"),
        ("gradient", "§ The L2-norm term pulls a d-dimensional w to 0 - a weight decay."),
        ("lambda", "Multiplying by 2 sigma^2 gives §"),
        ("lambda", "§, that is sigma^2/tau^2, the noise/prior trade-off."),
        ("likelihood", "The noise is i.i.d. and zero-mean. We may collect the constants: §"),
    ],
)
def test_explained_answer_passes(tag, text):
    marked = mark(tag, text)
    assert marked.outcome == "right", marked.message


@pytest.mark.parametrize("operator", [r"\arg\min", r"\arg\,\min", r"arg \min", r"\text{arg}\min"])
def test_arg_min_is_quoted_as_typed(operator):
    typed = rf"{operator}_w \|Xw - y\|^2/\sigma^2 + \|w\|^2/\tau^2"
    marked = mark_step(RIDGE, "objective", {"objective": rf"$$\hat w = {typed}$$"})
    assert marked.outcome == "right"
    assert marked.working.readings[-1].typed == typed


def test_hedged_follow_through_waits_for_a_person():
    earlier = {"lambda": r"$$\lambda = 2\sigma^2/\tau^2$$"}
    cell = r"$$w = (X^TX + \frac{2\sigma^2}{\tau^2} I)^{-1}X^Ty$$"
    plain = mark_step(RIDGE, "solution", earlier | {"solution": cell})
    hedged = mark_step(RIDGE, "solution", earlier | {"solution": f"{cell} Or with no inverse."})
    assert (plain.outcome, hedged.outcome) == ("follows", "person")
