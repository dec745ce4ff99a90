"""Notebooks as they really arrive, through the real sandbox."""

import json
from textwrap import indent

import pytest

from autograder.files import write_tree
from tests.support import RIGHT, markdown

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


@pytest.mark.parametrize(
    "code",
    [
        f"{LOSS}\nmse_loss = mse_loss(np.eye(2), np.ones(2), np.ones(2))",
        f"{LOSS}\ndel mse_loss",
        "if __name__ == '__main__':\n    while True: pass\n" + indent(LOSS, "    "),
        "try:\n    1 / 0\n" + indent(LOSS, "    ") + "\nfinally:\n    pass",
        f"import asyncio\nasync def one(): return 1\nONE = asyncio.run(one())\n{LOSS} * ONE",
        f"import time\nONE = time.sleep(0.7) or 1\n{LOSS} * ONE",
        f"np.save('big', np.ones(6 * 10**6))\nopen('small', 'w').write('x' * 9999)\n{LOSS}",
        LOSS.replace("(X, y, w)", "(X: NoSuchType, y, w)"),
    ],
)
def test_answer_survives_what_surrounds_it(score, code):
    assert score.part("mse_loss", code).status == "passed"


def test_notebook_over_its_limit_keeps_its_set_up(desk):
    desk.configure("limits: {statement_seconds: 0.2, load_seconds: 0.5}")
    cells = [
        "%%writefile src/mine.py\n" + RIGHT,
        "import sys\nsys.path.append('src')",
        "%run start.py",
        *["import random\nwhile True: random.random()"] * 4,
    ]
    document = {"cells": [{"cell_type": "code", "source": source} for source in cells]}
    files = {"start.py": b"from mine import median", "src/other.py": b""}
    write_tree(desk.root / "ada", files | {"medians.ipynb": json.dumps(document).encode()})
    (result,) = json.loads(desk.run("score", "medians", "ada", "--json").stdout)
    assert result["score"] == 3
    assert "only the statements that your answers depend on" in result["notes"][-1]


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("import subprocess; subprocess.run(['true'])", "cannot start other programs"),
        ("import multiprocessing; multiprocessing.Pool(1)", "cannot start other programs"),
        ("import socket; socket.socket()", "or use the network"),
        ("open('../out.txt', 'w')", "only the files in its own folder"),
    ],
)
def test_what_is_forbidden_is_explained(score, statement, words):
    result = score(score.right().define("mse_loss", f"def mse_loss(X, y, w):\n    {statement}"))
    assert words in result.parts["mse_loss"].message
    assert words in score(score.right().insert(3, statement)).notes[0]


def test_callee_with_a_syntax_error_is_not_called_unwritten(score):
    work = score.right().define("mse_loss", "def mse_loss(X, y, w):\n    return (X @")
    work.define("mse_gradient", "def mse_gradient(X, y, w):\n    return mse_loss(X, y, w)")
    message = score(work).parts["mse_gradient"].message
    assert "uses `mse_loss`, which could not be defined" in message
    assert "SyntaxError" in message


def test_skipped_statement_that_an_answer_needs_is_flagged(score):
    code = f"import only_on_my_laptop as mine\n{LOSS} * mine.ONE"
    result = score(score.right().define("mse_loss", code))
    assert "No module named 'only_on_my_laptop'" in result.flags[0]


def test_helper_whose_name_is_reused_still_serves_the_answer(score):
    code = f"def same(n): return n\n{LOSS} * same(1)\nsame = True"
    assert score.part("mse_loss", code).status == "passed"
