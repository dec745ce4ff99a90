"""Feedback says only what is so. The wrong answers here are model-written and model-labelled."""

import io
import re
import textwrap
from contextlib import redirect_stdout

import numpy as np
import pytest

RIDGE = "np.linalg.solve(X.T @ X + lam * np.eye(X.shape[1]), X.T @ y)"
SVD = "U, s, Vt = np.linalg.svd(A, full_matrices=False)"
PATHS = "(p for p in nx.all_simple_paths(G.to_undirected(), x, y) if not path_is_blocked(G, p, Z))"
SIGNATURES = {
    "gram_is_invertible": ("pseudoinverse", "X"),
    "pseudoinverse": ("pseudoinverse", "A"),
    "fit_least_squares": ("pseudoinverse", "X, y"),
    "another_solution": ("pseudoinverse", "X, w"),
    "log_prior": ("ridge_map", "w, v"),
    "fit_ridge": ("ridge_map", "X, y, lam"),
    "fit_map": ("ridge_map", "X, y, a, b"),
    "triple_kind": ("d_separation", "G, a, b, c"),
    "d_separated": ("d_separation", "G, xs, ys, Z"),
    "active_path": ("d_separation", "G, x, y, Z"),
    "edgeless": ("bayes_nets", "nodes"),
    "bias_to_variance": ("bayes_nets", "networks, sizes"),
}
UNDERFLOWS = "return np.log(np.prod(np.exp(-w * w / 2 / v) / np.sqrt(2 * np.pi * v)))"


def code(function, body):
    return f"def {function}({SIGNATURES[function][1]}):\n{textwrap.indent(body, '    ')}"


@pytest.fixture
def graded(scorer):
    def grade(**bodies):
        score = scorer(SIGNATURES[next(iter(bodies))][0])
        work = score.right()
        for function, body in bodies.items():
            work.define(function, code(function, body))
        result = score(work)
        assert result.flags == []
        return result.parts

    return grade


def pasted(function, body, part):
    names = {"np": np}
    exec(code(function, body), names)
    with redirect_stdout(io.StringIO()) as printed, np.errstate(all="ignore"):
        exec(part.counterexample.snippet, names)
    return printed.getvalue()


@pytest.mark.parametrize(
    ("function", "body", "mistake"),
    [
        ("gram_is_invertible", "return np.linalg.det(X.T @ X) > 0", "exactly_singular"),
        ("gram_is_invertible", "return np.linalg.det(X.T @ X) > 1e-8", "fixed_threshold"),
        ("pseudoinverse", f"{SVD}\nreturn Vt.T @ np.linalg.inv(np.diag(s)) @ U.T", "no_cutoff"),
        (
            "pseudoinverse",
            f"{SVD}\nreturn Vt.T * np.where(s > 1e-5, 1 / s, 0) @ U.T",
            "absolute_cutoff",
        ),
        ("fit_least_squares", "return np.linalg.inv(X.T @ X) @ X.T @ y", "no_fallback"),
        ("fit_least_squares", "return pseudoinverse(X) @ y * gram_is_invertible(X)", None),
        ("another_solution", "return w - 3 * np.linalg.svd(X)[2][-1]", "never_none"),
        ("another_solution", "return None if gram_is_invertible(X) else w + 1", None),
        ("fit_ridge", "return np.linalg.inv(X.T @ X + lam) @ X.T @ y", "lambda_added_everywhere"),
        ("fit_ridge", f"return {RIDGE} / len(y)", "varying_factor"),
        ("fit_ridge", f"print('w =', {RIDGE})", "printed_not_returned"),
        ("fit_ridge", "print('fitting', len(y), 'examples')", "returns_nothing"),
        ("fit_map", "return fit_ridge(X, y, a)", "ignores_argument"),
        ("edgeless", "return nx.empty_graph(nodes)", "undirected"),
        ("bias_to_variance", "return sorted(networks)", None),
    ],
)
def test_mistake_is_known_by_its_behaviour(graded, function, body, mistake):
    part = graded(**{function: body})[function]
    assert (part.score < part.max_score, part.mistake) == (True, mistake)


@pytest.mark.parametrize(
    ("function", "body", "advised"),
    [
        ("fit_ridge", f"if len(y) < 3: return print('too few:', len(y))\nreturn {RIDGE}", False),
        ("active_path", f"print(next({PATHS}, None))", True),
        ("active_path", "print([x])", False),
    ],
)
def test_printing_is_blamed_only_for_a_printed_answer(graded, function, body, advised):
    part = graded(**{function: body})[function]
    assert "None" in part.message
    assert ("Printing" in part.message) == advised


@pytest.mark.parametrize(
    ("callee", "caller", "blamed"),
    [
        (f"return 2 * {RIDGE}", "return fit_ridge(X, y, a / b)", True),
        (f"return 2 * {RIDGE}", "return fit_ridge(X, y, a / misspelt)", False),
        (f"assert len(y) < 60\nreturn {RIDGE}", "return fit_ridge(X[:9], y[:9], b / a)", False),
    ],
)
def test_callee_is_blamed_only_if_it_can_be_the_cause(graded, callee, caller, blamed):
    part = graded(fit_ridge=callee, fit_map=caller)["fit_map"]
    assert (part.score, part.calls_broken) == (0, ["fit_ridge"] * blamed)


def test_own_time_out_blames_no_callee_and_its_snippet_warns(graded):
    paths = "list(nx.all_simple_paths(G.to_undirected(), min(xs), ys))"
    parts = graded(triple_kind="return 'fork'", d_separated=f"{paths}\nreturn not triple_kind")
    slow = parts["d_separated_at_scale"]
    assert (slow.status, slow.calls_broken) == ("timeout", [])
    assert slow.counterexample.snippet.startswith("# Warning")


@pytest.mark.parametrize(
    "change", ["G.add_node('new')", "G.graph['seen'] = 1", "G.nodes[b][1] = 1"]
)
def test_snippet_shows_the_change_to_a_graph(graded, change):
    body = f"{change}\nreturn ('fork', 'chain', 'collider')[G.has_edge(a, b) + G.has_edge(c, b)]"
    output = pasted("triple_kind", body, graded(triple_kind=body)["triple_kind"])
    before, after = re.findall(r"(?:before|after): (.*)", output)
    assert before != after


def test_snippet_shows_an_underflow_plainly(graded):
    part = graded(log_prior=UNDERFLOWS)["log_prior"]
    assert pasted("log_prior", UNDERFLOWS, part) == "-inf\n"


def test_snippet_gets_past_the_students_print_options(graded):
    body = f"np.set_printoptions(precision=1)\nreturn {RIDGE} * 1.00001"
    assert ".tolist()" in graded(fit_ridge=body)["fit_ridge"].counterexample.snippet


def test_snippet_that_would_look_right_is_not_shown(graded):
    body = f"return {RIDGE} * (1 if 'X' in globals() and X is globals()['X'] else 2)"
    part = graded(fit_ridge=body)["fit_ridge"]
    assert part.score == 0
    assert part.counterexample.snippet.startswith("# From the examples in the handout")


def test_tuples_earn_the_marks_of_lists(graded):
    path = f"return next(map(tuple, {PATHS}), None)"
    assert graded(active_path=path)["active_path"].status == "passed"
    order = "return tuple(sorted(networks, key=lambda n: free_parameters(networks[n], sizes)))"
    assert graded(bias_to_variance=order)["bias_to_variance"].status == "passed"
