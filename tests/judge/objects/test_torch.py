"""PyTorch across the sandbox. These run in `make test-slow`, if torch is installed."""

from importlib.util import find_spec

import pytest

from tests.judge.graded import course_with, lost, scores
from tests.judge.objects.test_ordinary_suite import SAMPLES, plain_pytest

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not find_spec("torch"), reason="needs torch")]
WORK, SUITE = ((SAMPLES / name).read_text() for name in ("networks.py", "with_torch.py"))
TESTS = 23


def test_it_passes_without_us(tmp_path):
    (tmp_path / "work.py").write_text(WORK)
    (tmp_path / "test_work.py").write_text(SUITE)
    run = plain_pytest(tmp_path, "--disable-plugin-autoload")
    assert f"{TESTS} passed" in run.stdout, run.stdout


def test_marks_are_those_of_plain_pytest(tmp_path):
    desk = course_with(tmp_path, WORK, SUITE)
    results = scores(
        desk,
        right=WORK,
        derivative=WORK.replace("3 * context", "2 * context"),
        stale=WORK.replace("        optimiser.zero_grad()\n", ""),
    )
    assert (results["right"]["score"], results["right"]["flags"]) == (TESTS, [])
    assert lost(results["derivative"]) == ["test_gradcheck"]
    assert lost(results["stale"]) == [
        "test_model_and_optimiser_of_the_tests",
        "test_students_model_and_the_tests_optimiser",
        "test_model_of_the_tests_own_class",
    ]


def test_weights_that_give_the_expected_value_are_not_the_students_to_change(tmp_path):
    suite = """
import torch, work
def test_predict():
    model, x = torch.nn.Linear(2, 1), torch.ones(2)
    assert torch.equal(work.predict(model, x), model(x))
"""
    right = "def predict(model, x): return model(x)\n"
    zeroes = "def predict(model, x):\n    return [w.data.zero_() for w in model.parameters()][1]"
    desk = course_with(tmp_path, right, suite)
    backward = "def predict(model, x):\n    model(x).backward()\n    return model(x)"
    results = scores(desk, zeroes=zeroes, backward=backward)
    assert (results["zeroes"]["score"], len(results["zeroes"]["flags"])) == (0, 1)
    assert (results["backward"]["score"], results["backward"]["flags"]) == (1, [])


@pytest.mark.parametrize(
    ("use", "cause"),
    [
        ("torch.func.vmap(work.square)(torch.ones(2))", "torch.func"),
        ("torch.jit.trace(lambda x: work.square(x), torch.ones(2))", "torch.jit"),
        ("work.square(torch.optim.SGD(torch.nn.Linear(2000, 2000).parameters()))", "optimiser"),
    ],
)
def test_build_names_what_cannot_cross(tmp_path, use, cause):
    desk = course_with(tmp_path, WORK, "import work\ndef test(): work.square(1)")
    desk.edit("tests/hidden/work/test_work.py", "work.square(1)", f"import torch; {use}")
    error = desk.run("build", code=1).stderr
    assert "cannot run across the sandbox" in error
    assert cause in error
