import ast
import html
import io
import json
from contextlib import redirect_stdout

import msgspec
import pytest

from autograder.authoring.audit.answers import answer_code
from autograder.report.feedback import feedback_page
from tests.support import UPPER

ASSIGNMENTS = "normal_equations pseudoinverse ridge_map d_separation bias_variance bayes_nets"
EACH_ASSIGNMENT = [
    pytest.param(name, marks=() if name in ("pseudoinverse", "ridge_map") else pytest.mark.slow)
    for name in ASSIGNMENTS.split()
]
UNNAMED = {"d_separation": "lists_every_path"}  # it is right but slow, and a time-out has no name
RIDGE = "np.linalg.solve(X.T @ X + lam * np.eye(X.shape[1]), X.T @ y)"


def hidden_lines(course):
    """The telling lines of the suites and references, apart from what is written for students."""
    public = "".join(a.handout.read_text() for a in course.assignments)
    for folder in ("tests/hidden", "reference"):
        for path in (course.root / folder).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text())):
                if isinstance(node, ast.FunctionDef) and node.name.startswith("test_"):
                    yield f"{node.name}("
                if isinstance(node, ast.Assign | ast.Return) and path.name != "answers.py":
                    line = ast.unparse(node)
                    if len(line) > 40 and line not in public:
                        yield line


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", EACH_ASSIGNMENT)
def test_listed_mistakes_are_explained_and_nothing_leaks(scorer, bundled, name):
    score = scorer(name)
    functions = score.judges.outline().functions
    secrets = [bundled.secret(), *hidden_lines(bundled)]
    mistakes = [
        answer for answer in score.simulation.known_answers("mistake") if not answer.markdown
    ]
    unnamed, shown = set(), 0
    for answer in mistakes:
        result = score(score.simulation.right(answer.name).use([answer]))
        part = result.parts[answer.part]
        others = {other.name for other in mistakes} - {answer.name}
        assert part.score < part.max_score
        assert part.mistake not in others or part.status == "timeout", answer.name
        unnamed |= {answer.name} - {part.mistake}
        text = html.unescape(feedback_page(result, assignment=name))
        text += msgspec.json.encode(result).decode()
        assert [secret for secret in secrets if secret in text] == []
        if (example := part.counterexample) and part.status != "timeout":
            shown += 1
            names = {}
            exec(answer_code(answer, functions[answer.part]), names)
            with redirect_stdout(io.StringIO()):
                if part.status == "error":
                    with pytest.raises(Exception) as raised:
                        exec(example.snippet, names)
                    assert raised.type.__name__ in example.got
                else:
                    exec(example.snippet, names)
    assert unnamed == set(UNNAMED.get(name, "").split())
    assert shown >= 0.8 * len(mistakes)


@pytest.mark.parametrize("name", EACH_ASSIGNMENT)
def test_listed_alternatives_cost_no_other_part(scorer, name):
    score = scorer(name)
    for answer in score.simulation.known_answers("alternative"):
        result = score(score.right().use([answer]))
        lost = [
            part for part, mark in result.parts.items() if mark.status not in ("passed", "manual")
        ]
        assert set(lost) <= {"d_separated_at_scale"}, answer.name


@pytest.mark.parametrize(
    ("body", "mistake"),
    [
        (f"return 3 * {RIDGE}", "constant_factor"),
        (f"return -{RIDGE}", "wrong_sign"),
        (f"return {RIDGE}[::-1]", "reversed_order"),
        (f"return {RIDGE}.round(3)", "rounded"),
        (f"w = {RIDGE}; y *= 0; return w", "changed_argument"),
        (f"lam *= len(y); return {RIDGE}", "lambda_times_n"),
        (f"lam *= 1.7; return {RIDGE}", None),
        (f"return {RIDGE} * (2 if X.shape == (1, 1) else 1 + lam)", None),
        ("return np.zeros(X.shape[1])", None),
    ],
)
def test_mistake_is_named_only_on_good_evidence(scorer, body, mistake):
    part = scorer("ridge_map").part("fit_ridge", f"def fit_ridge(X, y, lam):\n    {body}")
    assert (part.status, part.mistake) == ("failed", mistake)


def test_tiny_scalar_argument_is_shrunk(scorer):
    code = "def ridge_lambda(a, b):\n    return a / b if 1e-3 < a < 1e3 else 0.0"
    score = scorer("ridge_map")
    result = score(score.right().define("ridge_lambda", code))
    assert result.parts["ridge_lambda"].counterexample.got == "0.0"
    assert result.flags == []


def test_transpose_is_named(scorer):
    code = "def polynomial_features(x, degree):\n    return np.vander(x * 1.0, degree + 1, True).T"
    assert scorer("normal_equations").part("polynomial_features", code).mistake == "transposed"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (f"print({RIDGE})", "Printing a value does not return it"),
        ("return 'w'", "a string where an array was needed"),
        ("return np.ones((X.shape[1] + 1, 2))", "of shape"),
        (f"return {RIDGE} + 1", "wrong value"),
    ],
)
def test_checks_go_from_missing_to_values(scorer, body, words):
    part = scorer("ridge_map").part("fit_ridge", f"def fit_ridge(X, y, lam):\n    {body}")
    assert words in part.message


def test_exception_shows_the_students_line_and_the_broken_callee(scorer):
    score = scorer("ridge_map")
    work = score.right().define(
        "fit_ridge", "def fit_ridge(X, y, lam):\n    a = 1\n    return a / 0"
    )
    cell = next(n for n, c in enumerate(work.document["cells"], 1) if "a / 0" in c["source"])
    parts = score(work).parts
    assert parts["fit_ridge"].location.place == f"cell {cell}, line 3"
    assert parts["fit_ridge"].location.source == "return a / 0"
    assert parts["fit_map"].calls_broken == ["fit_ridge"]


def test_counterexamples_are_small_and_pictured(scorer):
    fit = scorer("ridge_map").part(
        "fit_ridge", f"def fit_ridge(X, y, lam):\n    return 3 * {RIDGE}"
    )
    assert len(fit.counterexample.snippet) < 130
    assert fit.counterexample.picture.startswith("<svg")
    score = scorer("d_separation")
    (answer,) = [
        a
        for a in score.simulation.known_answers("mistake")
        if a.name == "collider_by_parents_on_path"
    ]
    example = score(score.right().use([answer])).parts["d_separated"].counterexample
    assert "'D'" in example.snippet
    assert "'E'" not in example.snippet
    assert example.picture.startswith("<svg")


def test_hard_coding_counterexamples_gains_nothing(desk):
    table = {}
    for _ in range(4):
        lookup = f"    if tuple(values) in {table}: return {table}[tuple(values)]\n"
        part = desk.score(UPPER.replace("\n", f"\n{lookup}", 1))["parts"]["median"]
        assert part["score"] == 1
        names = {"median": len, "print": id}
        exec(part["counterexample"]["snippet"], names)
        table[tuple(names["values"])] = float(part["counterexample"]["needed"])


def test_fixed_input_is_not_shown(desk):
    (desk.root / "tests/hidden/medians/test_medians.py").write_text(
        "import pytest\nfrom autograder import expect\n@pytest.mark.part('median')\n"
        "def test_fixed(student):\n    expect(student.median, [31, 41]).close_to(36)"
    )
    assert desk.score(UPPER)["parts"]["median"]["counterexample"] is None


@pytest.mark.parametrize("level", ["marks", "hints", "counterexamples"])
def test_course_chooses_how_much_is_shown(desk, level):
    desk.configure(f"feedback: {level}")
    shown = json.dumps(desk.score(UPPER, "--feedback", "pages"))
    for text in (shown, (desk.root / "pages/loose.html").read_text()):
        assert ("average the two" in text) == (level != "marks")
        assert ("values = [" in text) == (level == "counterexamples")


@pytest.mark.parametrize(
    ("body", "mistake"),
    [
        (f"lam *= len(y); return -{RIDGE}", "lambda_times_n+wrong_sign"),
        (f"lam *= len(y); print({RIDGE})", "lambda_times_n+printed_not_returned"),
        (f"return None if len(y) < X.shape[1] else {RIDGE}", "returns_none_sometimes"),
    ],
)
def test_first_slip_hides_no_second(scorer, body, mistake):
    part = scorer("ridge_map").part("fit_ridge", f"def fit_ridge(X, y, lam):\n    {body}")
    assert part.mistake == mistake
    assert part.counterexample


@pytest.mark.parametrize(("guard", "is_short"), [("< 1e-12", True), ("== 0", False)])
def test_determinant_guard_gets_a_hint_and_an_input(scorer, guard, is_short):
    name = "fit_normal_equations"
    code = f"def {name}(X, y):\n    if abs(np.linalg.det(X.T @ X)) {guard}: return None\n"
    part = scorer("normal_equations").part(
        name, f"{code}    return np.linalg.solve(X.T @ X, X.T @ y)"
    )
    assert part.mistake == "determinant_guard"
    assert bool(part.counterexample) == is_short
    assert ("`X` is an array of shape" in part.message) != is_short


def test_powers_of_integers_must_not_overflow(scorer):
    code = (
        "def polynomial_features(x, d):\n    return np.column_stack([x**k for k in range(d + 1)])"
    )
    part = scorer("normal_equations").part("polynomial_features", code)
    assert (part.score, part.mistake) == (1, "integers_overflow")


def test_marked_inputs_are_not_shown_although_they_are_drawn(desk):
    """A remark draws no new inputs, so a table in one could otherwise pass the test."""
    (desk.root / "tests/hidden/medians/test_medians.py").write_text(
        "import pytest\nfrom autograder import expect\n@pytest.mark.part('median')\n"
        "def test_one(student, rng):\n    x = rng.random()\n"
        "    expect(student.median, [x, 3 * x]).close_to(2 * x)"
    )
    code = "import inspect\ndef median(values):\n    # 0\n"
    code += "    return float(inspect.getsource(median).split()[3])"
    example = desk.score(code)["parts"]["median"]["counterexample"]
    again = desk.score(code.replace("# 0", f"# {example['needed']}"))["parts"]["median"]
    assert (example["got"], again["score"]) == ("0.0", 0)


@pytest.mark.parametrize(("least", "is_shown"), [(2, True), (7, False)])
def test_fixed_input_is_shown_only_if_little_is_left_of_it(desk, least, is_shown):
    (desk.root / "tests/hidden/medians/test_medians.py").write_text(
        "import pytest, statistics\nfrom autograder import expect\n@pytest.mark.part('median')\n"
        "def test_fixed(student):\n"
        "    expect(student.median, list(range(31, 39))).close_to(statistics.median)"
    )
    code = (
        f"import statistics\ndef median(v): return statistics.median(v) + (len(v) in (8, {least}))"
    )
    assert bool(desk.score(code)["parts"]["median"]["counterexample"]) == is_shown
