"""The wider mathematics, the guide's examples, and declarations that must be refused."""

import re

import numpy as np
import pytest

from autograder import Derivation, Step
from autograder.derivation.evaluating import probability
from autograder.derivation.marking.mutants import step_mutants
from tests.support import ROOT

from ..hidden.bayes_nets.test_derivation import STATES, THREE_DAYS
from ..hidden.bias_variance.test_derivation import DECOMPOSITION
from .test_marking import mark

GUIDE = {}
for block in re.findall(r"(?ms)^```python\n(.*?)^```", (ROOT / "docs/derivations.md").read_text()):
    if "Derivation(" in block:
        exec(block, GUIDE)

SPD = {"A": ("m", "m"), "v": ("m",)}
CLASSES = {"symbols": {"z": ("k",), "y": ("k",)}, "domains": {"y": "one_hot"}}
LAYER = {"symbols": {"W^{(1)}": ("m", "d"), "x": ("d",), r"\delta": ("m",)}}
PRIOR = {"symbols": {r"\mu_0": (), r"\mu": (), r"\bar x": ()}, "domains": {r"\mu_0": "real"}}
PAIR = {"symbols": {"A": (), "B": (), "Z": ()}, "random": {"A, B": {}, "Z": {}}}
NOISE = {
    "symbols": {"M": ("d", "n"), "u": ("n",), "s": ()},
    "random": {"u": {"mean": "0", "variance": "s^2"}},
}
COLLIDER = {"symbols": {}, "network": {"A": [], "B": [], "C": ["A", "B"]}}


@pytest.mark.parametrize("name", ["LOGISTIC", "GAUSSIAN"])
def test_guides_example_passes_its_audit(name):
    derivation = GUIDE[name]
    for tag, step in derivation.steps.items():
        assert {mark(tag, each, derivation).outcome for each in step.alternatives} == {"right"}
        assert {mark(tag, each, derivation).outcome for each in step.mistakes} == {"wrong"}
        mutants = step_mutants(derivation, tag).values()
        assert "right" not in {mark(tag, each, derivation).outcome for each in mutants}


@pytest.mark.parametrize(
    ("declared", "target", "right", "wrong"),
    [
        ({"symbols": {"x": ()}, "domains": {"x": "real"}}, "|x|", r"\sqrt{x^2}", "x"),
        ({"symbols": {"x": ()}, "domains": {"x": "positive"}}, "x", r"\sqrt{x^2}", "-x"),
        ({"symbols": {"p": ()}, "domains": {"p": "probability"}}, "1 - p", "|1 - p|", "|p|"),
        ({"symbols": {"y": ()}, "domains": {"y": "binary"}}, "y", "y^2", "1"),
        ({"symbols": {"q": ("k",)}, "domains": {"q": "simplex"}}, r"\sum_i q_i", "1", "q^T q"),
        ({"symbols": SPD, "domains": {"A": "positive_definite"}}, r"\nabla_v v'Av", "2Av", "Av"),
        ({"symbols": SPD, "domains": {"A": "symmetric"}}, "A v", "A^T v", "A A v"),
        (
            CLASSES,
            r"-\nabla_z \sum_i y_i \log \operatorname{softmax}(z)_i",
            r"\frac{e^z}{\mathbf 1^T e^z} - y",
            r"y - \text{softmax}(z)",
        ),
        (
            LAYER,
            r"\nabla_x \delta^T \tanh(W^{(1)} x)",
            r"W^{(1)T} \delta \odot (1 - \tanh(W^{(1)} x) \odot \tanh(W^{(1)} x))",
            r"(W^{(1)})^T (\delta \odot \tanh(W^{(1)} x))",
        ),
        (
            LAYER,
            r"\delta \odot (1 - \tanh(W^{(1)} x) \odot \tanh(W^{(1)} x))",
            r"\delta \circ (1 - \tanh^2(W^{(1)} x))",
            r"\delta \circ (1 + \tanh^2(W^{(1)} x))",
        ),
        (CLASSES, r"\text{sigmoid}(z)", r"\frac{1}{1 + e^{-z}}", r"\frac{1}{1 + e^z}"),
        (CLASSES, r"z \odot z \odot y", r"z^2 \odot y", r"z^3 \odot y"),
        ({"symbols": {"z": ()}}, r"\text{sigmoid}(z)", r"(1 + \tanh(z/2))/2", r"\tanh z"),
        (PRIOR, r"\mu_0 + \bar x^2", r"\overline{x}^2 + \mu_{0}", r"\mu + \bar x^2"),
        (PAIR, r"\text{Var}(A + B)", "Var(A) + Var(B) + 2 Cov(A, B)", "Var(A) + Var(B)"),
        (PAIR, r"\text{Var}(A - Z)", "Var(A) + Var(Z)", "Var(A) - Var(Z)"),
        (PAIR, r"\text{Var}(A)", r"E[A^2] - (E A)^2", "E[A]^2 - E[A]^2"),
        (PAIR, "E[A Z]", "E_Z[Z E_A[A]]", "E[A B]"),
        (NOISE, r"\text{Cov}(M u)", "s^2 M M^T", "s M M^T"),
        (COLLIDER, "P(A, B)", "P(a) P(b)", r"P(A \mid C) P(B \mid C)"),
        (COLLIDER, "P(C)", r"\sum_{a, b} P(C | a, b) P(a) P(b)", r"\sum_a P(C | a)"),
        (
            COLLIDER,
            "P(A | C)",
            r"\frac{P(C | A) P(A)}{\sum_{a'} P(C | A = a') P(a')}",
            r"\frac{P(C | A) P(A)}{\sum_{a'} P(C | a) P(a')}",
        ),
        (COLLIDER, "P(A = 1)", "1 - P(A = 0)", "P(A = 0)"),
    ],
)
def test_right_spelling_passes_and_a_near_miss_fails(declared, target, right, wrong):
    derivation = Derivation(steps=[Step("t", target)], **declared)
    marks = [mark("t", f"Q = {latex}", derivation) for latex in (right, wrong)]
    assert [each.outcome for each in marks] == ["right", "wrong"], marks


def test_scalar_without_a_domain_is_not_taken_to_be_positive_unseen():
    marked = mark("t", r"Q = \sqrt{x^2}", Derivation({"x": ()}, [Step("t", "x")]))
    assert marked.message == "This is right only if x is positive. A person will mark it."
    logarithm = Derivation({"x": ()}, [Step("t", r"\log x^2")])
    assert mark("t", r"Q = 2 \log x", logarithm).outcome == "right"


def test_loose_spellings_of_the_guides_examples_pass():
    hessian = r"H = X^T \text{diag}(\hat y (1 - \hat y)) X"
    assert mark("hessian", hessian, GUIDE["LOGISTIC"]).outcome == "right"
    for mean in (r"\mu", r"\mu_{ML}"):  # which the step before has solved for
        variance = rf"\widehat{{\sigma^2}} = \frac1n \sum (x_i - {mean})^2"
        assert mark("variance", variance, GUIDE["GAUSSIAN"]).outcome == "right"


def test_true_formula_in_another_form_waits_for_a_person():
    chain_rule = "p(z_1) p(z_2 | z_1) p(z_3 | z_1, z_2) p(x_1 | z_1) p(x_2 | z_2) p(x_3 | z_3)"
    assert mark("joint", chain_rule, THREE_DAYS).outcome == "person"
    assert mark("joint", chain_rule.replace("z_1, ", ""), THREE_DAYS).outcome == "right"
    two_terms = r"E[(y - \hat f)^2] = \sigma^2 + E[(f - \hat f)^2]"
    assert mark("decomposition", two_terms, DECOMPOSITION).outcome == "person"


def test_proof_needs_its_working_and_all_of_it_read():
    def outcome(*links):
        chain = ["p(z_1, z_3 | z_2)", *links, "p(z_1 | z_2) p(z_3 | z_2)"]
        return mark("independence", " = ".join(chain), THREE_DAYS).outcome

    assert outcome(f"{STATES} / p(z_2)") == "right"
    assert outcome() == outcome(f"{STATES} / p(z_2)", r"\oslash") == "person"


def test_probabilities_agree_with_the_tables_they_come_from():
    joint = probability.joint({"a": (), "b": ("a",), "c": ("b",)}, np.random.default_rng(1))
    assert joint.sum() == pytest.approx(1)
    given_b = probability.conditional(joint, [(2, 1)], [(1, 0)])
    assert given_b == pytest.approx(joint[:, 0, 1].sum() / joint[:, 0].sum())
    assert given_b == pytest.approx(probability.conditional(joint, [(2, 1)], [(1, 0), (0, 1)]))
    assert given_b != pytest.approx(probability.conditional(joint, [(2, 1)], [(0, 1)]))


@pytest.mark.parametrize(
    "step",
    [
        Step("a", "v + 2"),
        Step("a", "u"),
        Step("a", "v", "up_to_constant"),
        Step("a", "v^T v", "up_to_constant", variable="m"),
        Step("a", "v", forbids=["u"]),
        Step("a", "v", shows=["u"]),
        Step("a", "v", follows=[r"\ref{b}"]),
    ],
)
def test_unusable_step_is_refused(step):
    with pytest.raises(ValueError, match=r"\ba\b"):
        Derivation({"v": ("m",)}, [step])


@pytest.mark.parametrize(
    ("declared", "complaint"),
    [
        ({"defined": {"s": "2"}}, "s is declared twice"),
        ({"defined": {"m": "2"}}, "m is declared twice"),
        ({"functions": {"s(z)": "z"}}, "s is declared twice"),
        ({"names": {r"\sigma(v^T v)": "s"}}, "under functions"),
        ({"functions": {"f(z)": "z + u"}}, "u is not one of the symbols"),
        ({"functions": {"f(2z)": "z"}}, r"form f\(z\)"),
        ({"defined": {"a": "b", "b": "a"}}, "b is not one of the symbols"),
        ({"domains": {"s": "whole"}}, "one of real"),
        ({"domains": {"v": "symmetric"}}, "shape"),
        ({"domains": {"s": "one_hot"}}, "shape"),
        ({"random": {"u": {}}}, "not among the symbols"),
        ({"random": {"s": {"median": "0"}}}, "a mean and a variance"),
        ({"random": {"s": {"variance": "-1"}}}, "positive definite"),
        ({"network": {"a": ["b"]}}, "each parent"),
        ({"network": {"a": ["b"], "b": ["a"]}}, "cycle"),
        ({"rows": {"x": "v"}}, "matrix"),
    ],
)
def test_unusable_declaration_is_refused(declared, complaint):
    with pytest.raises(ValueError, match=complaint):
        Derivation({"v": ("m",), "s": ()}, [Step("t", "v")], **declared)


def test_mutants_cover_each_kind_and_spare_what_the_relation_overlooks():
    steps = [Step("a", "A^T v - v"), Step("b", r"v^T v + \det A", "same_objective", variable="v")]
    derivation = Derivation(SPD, steps)
    assert set(step_mutants(derivation, "a").values()) >= {
        r"A\,v - v",
        r"A^{\top}\,v + v",
        r"A^{\top}\,v",
        r"2\,\left(A^{\top}\,v - v\right)",
        "0",
    }
    outcomes = {
        mark("b", each, derivation).outcome for each in step_mutants(derivation, "b").values()
    }
    assert "right" not in outcomes
