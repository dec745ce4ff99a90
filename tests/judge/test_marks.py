import pytest

from tests.support import RIGHT, UPPER

SUITE = "tests/hidden/medians/test_medians.py"


def add_test(desk, body, marker='part("extra", points=1, function="median")'):
    with (desk.root / SUITE).open("a") as file:
        file.write(f"\n@pytest.mark.{marker}\ndef test_extra(student, rng):\n    {body}\n")


def test_json_has_the_promised_shape(desk):
    result = desk.score(UPPER)
    assert (result["submission"], result["score"], result["max_score"]) == ("loose.ipynb", 1, 3)
    part = result["parts"]["median"]
    assert (part["status"], part["mistake"], part["max_score"]) == ("failed", "upper_middle", 3)
    assert result["parts"]["written"]["status"] == "manual"
    assert result["confined"]
    assert not desk.score(RIGHT, "--no-sandbox")["confined"]


@pytest.mark.parametrize(
    "code",
    [
        "return np.linalg.lstsq(X, y)[0]",
        "from numpy.linalg import pinv as p; return p(X) @ y",
        "return getattr(__import__('numpy').linalg._linalg, 'pi' + 'nv')(X) @ y",
        "return np.linalg.pinv.__wrapped__(X) @ y",
        "import scipy.linalg as s; return s.lstsq(X, y)[0]",
        "import importlib; return importlib.reload(np.linalg._linalg).pinv(X) @ y",
    ],
)
def test_off_limits_function_earns_nothing_under_any_name(scorer, code):
    name = "fit_normal_equations"
    part = scorer("normal_equations").part(name, f"def {name}(X, y):\n    {code}")
    assert part.score == 0
    assert "off limits" in part.message


def test_off_limits_function_may_be_used_outside_the_answer(scorer):
    score = scorer("normal_equations")
    assert score(score.right().insert(5, "np.linalg.pinv(np.eye(2))")).score == 15


@pytest.mark.parametrize(
    "code",
    [
        "def d_separated(G, xs, ys, given):\n    return nx.is_d_separator(G, xs, ys, given)",
        "from networkx.algorithms.d_separation import is_d_separator as d_separated",
        "d_separated = nx.is_d_separator.orig_func",
    ],
)
def test_networkx_is_off_limits(scorer, code):
    assert "off limits" in scorer("d_separation").part("d_separated", code).message


@pytest.mark.parametrize("value", ["True", "False", "None", "(False, [])", "1"])
def test_constant_answer_earns_nothing(scorer, value):
    score = scorer("d_separation")
    work = score.simulation.blank()
    for function in score.simulation.functions:
        work.define(function, f"def {function}(*args):\n    return {value}")
    assert score(work).score == 0


def test_constant_that_passes_one_test_earns_nothing(desk):
    add_test(desk, "assert student.median([7]) == 7", 'part("median", points=1)')
    assert desk.score("def median(values): return 7")["score"] == 0


def test_other_forms_are_accepted_with_a_note(scorer):
    score = scorer("ridge_map")
    column = "np.linalg.solve(X.T @ X + lam * np.eye(len(X.T)), X.T @ y[:, None])"
    code = f"def fit_ridge(X, y, lam):\n    return {column}"
    result = score(score.right().define("fit_ridge", code))
    assert result.score == result.max_score
    assert "which was accepted" in result.notes[0]


def test_bare_asserts_and_pytest_raises(desk):
    add_test(
        desk,
        "assert student.median([1, 2]) == 1.5\n    pytest.raises(IndexError, student.median, [])",
    )
    assert desk.score(RIGHT)["parts"]["extra"]["status"] == "passed"
    assert desk.score(UPPER)["parts"]["extra"]["status"] == "failed"
    assert desk.score("def median(v): return 1 / 0")["parts"]["extra"]["status"] == "error"
    assert desk.score("def median(v): return 1.5")["parts"]["extra"]["status"] == "failed"


@pytest.mark.parametrize(
    "body",
    [
        "undefined_name",
        "assert student.median([1]) == 2",
        "expect_all(student.median, [([],)]).close_to(reference.median)",
        "expect_all(student.median, [([1],)])",
        "pytest.skip()",
        "student.median(object())",
        "import os; os._exit(0)",
    ],
)
def test_fault_in_the_suite_is_a_grader_error(desk, body):
    add_test(desk, body)
    (desk.root / "ada.ipynb").write_bytes(desk.filled(RIGHT))
    assert "grader error in" in desk.run("score", "medians", "ada.ipynb", code=1).stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("import pytest\n@pytest.mark.part(1)\ndef test_x(): pass", "needs a marker of the form"),
        ("x = = 1", "SyntaxError"),
    ],
)
def test_unusable_suite_is_one_line(desk, text, cause):
    (desk.root / SUITE).write_text(text)
    (line,) = desk.run("score", "medians", "assignments/medians", code=1).stderr.splitlines()
    assert cause in line


def test_catching_a_verdict_does_not_pass_the_test(desk):
    call = "expect_all(student.median, [([1.0, 2.0],)]).close_to(1.5)"
    add_test(desk, f"try: {call}\n    except Exception: pass")
    assert desk.score(UPPER)["parts"]["extra"]["score"] == 0


def test_only_a_change_to_the_code_draws_new_inputs(desk):
    telling = "def median(values): raise ValueError(values)"
    desk.edit(
        SUITE,
        "import pytest",
        "import autograder, pytest\nunshrunk = autograder.domain('median')(lambda values: False)",
    )
    codes = (telling, f"{telling}  # a remark", f"{telling}\nunused = 1")
    first, remarked, edited = (desk.score(code)["parts"]["median"]["message"] for code in codes)
    assert first == remarked != edited
