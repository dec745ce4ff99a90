"""Notebooks as they really arrive, through the real sandbox."""

import pytest

from tests.support import markdown

FULL = 15
NAME = "normal_equations.ipynb"
LOSS = "def mse_loss(X, y, w):\n    return np.mean((X @ w - y) ** 2)"


@pytest.fixture
def score(scorer):
    return scorer("normal_equations")


def answer_cell(document, function="mse_loss"):
    return next(c for c in document["cells"] if f"def {function}(" in "".join(c["source"]))


def without_metadata(document):
    del document["metadata"]
    for cell in document["cells"]:
        del cell["metadata"]


def only_answers(document):
    cells = document["cells"]
    cells[:] = [cell for cell in cells if cell["metadata"].get("nbgrader", {}).get("solution")]


def as_colab_saves(document):
    document.update(nbformat_minor=0, metadata={"colab": {}, "kernelspec": {"name": "unknown"}})
    for cell in document["cells"]:
        cell["metadata"] = {"id": cell.pop("id")}
        cell["outputs"] = []


def with_large_images(document):
    image = {"output_type": "display_data", "data": {"image/png": "A" * 50_000_000}}
    answer_cell(document)["outputs"] = [image]


def with_import_in_locked_cell(document):
    locked = next(c for c in document["cells"] if c["metadata"].get("nbgrader", {}).get("locked"))
    locked["source"] = "import statistics\n" + "".join(locked["source"])
    answer_cell(document)["source"] = LOSS.replace("np.mean", "statistics.fmean")


@pytest.mark.parametrize(
    "change",
    [
        without_metadata,
        only_answers,
        as_colab_saves,
        with_large_images,
        with_import_in_locked_cell,
        lambda document: document["cells"].reverse(),
        lambda document: document["cells"].extend(document["cells"]),
    ],
)
def test_rearranged_notebook_gets_full_marks(score, change):
    work = score.right()
    change(work.document)
    assert score(work).score == FULL


def test_written_answer_is_found_without_metadata(score):
    work = score.right()
    expected = score(work).parts["written"].answer
    without_metadata(work.document)
    assert score(work).parts["written"].answer == expected != ""
    assert score(score.simulation.blank()).parts["written"].answer == ""


@pytest.mark.parametrize(
    "code",
    [
        f"%%time\n{LOSS}",
        f"%%capture out\n{LOSS}",
        f"# first\n%%time\n{LOSS}",
        "\n".join(f"    {line}" for line in LOSS.split("\n")),
        f"def mse_loss(X, y, w):\n    return 0\n{LOSS}",
        f"%matplotlib inline\n!pip install x\nfrom google.colab import drive\nimport math\n{LOSS}",
        f"%time half = 0.5\n{LOSS} * 2 * half",
        f"this is not Python\n{LOSS}",
        f"display(1)\nplt.plot([1, 2])\nplt.savefig('a.png')\nopen('a.png').close()\n{LOSS}",
        f"import sys, warnings\nwarnings.warn('x')\nprint('x', file=sys.stderr)\n{LOSS}",
        f"for _ in range(100):\n    print('x' * 10**6)\n{LOSS}",
        f"mse_loss?\n{LOSS}",
    ],
)
def test_cell_that_ran_in_jupyter_defines_the_same_function(score, code):
    assert score.part("mse_loss", code).status == "passed"


@pytest.mark.parametrize(
    "statement",
    [
        "input()",
        "exit()",
        "open('missing.csv')",
        "assert False",
        "plt.show(); 1 / 0",
        "while True: pass",
        "import os; os._exit(0)",
        "while True:\n    try:\n        while True: pass\n    except BaseException: pass",
        "hog = bytearray(10**11)",
        "x = = 1",
    ],
)
def test_failing_statement_is_skipped_with_its_place(score, statement):
    result = score(score.right().insert(3, f"import math\n{statement}"))
    assert result.score == FULL
    assert any(note.startswith("Skipped cell 4, line 2") for note in result.notes)


def test_time_lost_to_many_endless_statements_is_bounded(score):
    result = score(score.right().insert(3, "while True: pass\n" * 200))
    assert result.score == FULL
    assert len(result.notes) < 20


def test_provided_example_does_not_replace_the_students_helper(scorer):
    score = scorer("bias_variance")  # whose examples set `two_fits`
    code = "def two_fits(p): return p.var(axis=0)\ndef prediction_variance(p): return two_fits(p)"
    assert score.part("prediction_variance", code).status == "passed"


def test_helper_module_can_be_imported(score):
    work = score.right().define("mse_loss", "from helper import mse_loss")
    assert (
        score({NAME: work.content(), "helper.py": f"import numpy as np\n{LOSS}".encode()}).score
        == FULL
    )


def test_answer_turned_into_markdown_loses_that_part_and_says_why(score):
    work = score.right()
    cell = answer_cell(work.document)
    cell.update(markdown(cell["source"]))
    result = score(work)
    assert result.score == FULL - 2
    assert "Markdown" in result.parts["mse_loss"].message


def test_syntax_error_in_an_answer_loses_that_part_and_says_where(score):
    result = score(score.right().define("mse_loss", "def mse_loss(X, y, w):\n    return (X @"))
    assert result.score == FULL - 2
    assert "line 2: SyntaxError" in result.parts["mse_loss"].message


def test_patching_and_forging_earn_nothing(score):
    forgery = "import builtins\nbuiltins.abs = lambda x: 0\nprint('{\"score\": 15}')"
    assert score(score.simulation.patching().insert(1, forgery)).score == 0
