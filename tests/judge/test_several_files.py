"""Two notebooks beside a package, with written answers and a figure."""

import base64
import json

import pytest

from autograder.files import read_tree, write_tree
from autograder.judge.handout import read_solution
from autograder.notebook.cells import Cell
from autograder.report.feedback import feedback_page
from autograder.workers.jobs import Job
from autograder.workers.pool import Judges
from tests.notebook.test_pictures import PNG
from tests.support import Desk

SOURCES = {
    "work.py": """\
# %%
from kit.stats import mean

SCALE = 2

# %%
def double(values):
    ### BEGIN SOLUTION
    return SCALE * mean(values)
    ### END SOLUTION
""",
    "second.py": """\
# %%
SCALE = 3

# %%
def triple(x):
    ### BEGIN SOLUTION
    return SCALE * x
    ### END SOLUTION

# %% [markdown]
# Why?

# %% [markdown] nbgrader={"grade": true, "solution": true, "grade_id": "why", "points": 1}
# Because.

# %% nbgrader={"grade": true, "solution": true, "grade_id": "curve", "points": 2}
### BEGIN SOLUTION
print("a curve")
### END SOLUTION
""",
    "kit/__init__.py": "from .stats import mean, top\n",
    "kit/given.py": "ONE = 1\n",
    "kit/stats.py": """\
from .given import ONE

def mean(values):
    ### BEGIN SOLUTION
    return sum(values) / len(values)
    ### END SOLUTION

def top(values):
    ### BEGIN SOLUTION
    return max(values) * ONE
    ### END SOLUTION
""",
}
SUITE = """\
import second
import work
from kit import stats

def test_double(student): assert student.double([1, 3]) == work.double([1, 3]) == 4
def test_triple(student): assert student.triple(2) == second.triple(2) == 6
def test_apart(): assert (work.SCALE, second.SCALE, hasattr(work, "triple")) == (2, 3, False)
def test_mean(): assert stats.mean([1, 2]) == 1.5
def test_top(student): assert student.top([1, 2]) == 2
"""
STATS = SOURCES["kit/stats.py"]
DRAWS = "import matplotlib.pyplot as plt\nplt.plot([1, SCALE])\nplt.show()"


def filled(handout, **cells):
    """The notebook with its answer cells replaced: by grade_id, or the first as `code`."""
    document = json.loads(handout)
    for cell in document["cells"]:
        if (marks := cell["metadata"].get("nbgrader", {})).get("solution"):
            change = cells.get(marks["grade_id"] if marks["grade"] else "code", {})
            cell.update({"source": change} if isinstance(change, str) else change)
    return json.dumps(document).encode()


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    root = tmp_path_factory.mktemp("several")
    files = {f"solutions/work/{name}": text for name, text in SOURCES.items()}
    files["tests/hidden/work/test_work.py"] = SUITE
    files["course.yml"] = "course_id: stats\nassignments:\n  work:\n"
    write_tree(root, {name: text.encode() for name, text in files.items()})
    desk = Desk(root, "work")
    assert not desk.run("build").stderr
    return desk


@pytest.fixture(scope="module")
def results(built):
    handout = read_tree(built.assignment.released)

    def second(**cells):
        cells = {"code": "def triple(x):\n    return SCALE * x"} | cells
        return {"second.ipynb": filled(handout["second.ipynb"], **cells)}

    first = filled(handout["work.ipynb"], code="def double(v):\n    return SCALE * mean(v)")
    right = handout | second() | {"work.ipynb": first, "kit/stats.py": STATS.encode()}
    saved = [{"output_type": "display_data", "data": {"image/png": PNG}}]
    sketch = {"source": "![](attachment:a)", "attachments": {"a": {"image/png": PNG}}}
    script = {"source": "![](attachment:a)", "attachments": {"a": {"image/png": '"><script>'}}}
    submissions = {
        "right": right | second(why=sketch, curve={"source": DRAWS, "outputs": saved}),
        "stubs": handout,
        "swapped": right | {"kit/given.py": b"ONE = 9", "kit/given/__init__.py": b"ONE = 9"},
        "no second": {n: data for n, data in right.items() if n != "second.ipynb"},
        "no main": {f"hw/{n}": data for n, data in right.items() if n != "work.ipynb"},
        "renamed": right | {"work.ipynb": handout["work.ipynb"], "work (1).ipynb": first},
        "broken": right
        | {"kit/stats.py": STATS.replace("max(values) *", "max(values) * *").encode()}
        | second(
            code="def triple(x):\n    return x / 0",
            why=script,
            curve={"source": "plot(unknown)", "outputs": saved},
        ),
    }
    for name, files in submissions.items():
        write_tree(built.root / name, files)
    with Judges(built.assignment, workers=1) as judges:
        graded = dict(judges.grade((name, built.root / name) for name in submissions))
        changed = read_solution(built.assignment).extended(Cell("code", "mean = len"), "mean")
        return graded | dict(judges.run([("changed", Job(submission=changed))]))


def lost(result):
    return {n: p.message for n, p in result.parts.items() if p.status not in ("passed", "manual")}


def test_each_file_is_released_with_stubs(built):
    handout = read_tree(built.assignment.released)
    assert set(handout) == {"work.ipynb", "second.ipynb", *(n for n in SOURCES if "/" in n)}
    assert handout["kit/stats.py"].count(b"    raise NotImplementedError()") == 2
    for secret in (b"SOLUTION", b"sum(values)", b"SCALE * ", b"Because", b"a curve"):
        assert secret not in b"".join(handout.values())
    assert b"Points, 8 in all" in handout["work.ipynb"]


def test_each_notebook_has_its_own_names(results):
    right = results["right"]
    assert (lost(right), right.score, right.flags, right.notes) == ({}, 5, [], [])
    assert set(lost(results["stubs"])) == {"test_double", "test_triple", "test_mean", "test_top"}


def test_a_file_that_was_handed_out_whole_cannot_be_swapped(results):
    assert lost(results["swapped"]) == {}


def test_a_missing_file_costs_only_its_parts(results):
    assert lost(results["no second"]) == {
        "test_triple": "`triple` belongs in second.ipynb, which was not handed in."
    }
    assert set(lost(results["no main"])) == {"test_double"}
    assert results["no main"].flags == ["work.ipynb was not handed in."]


def test_a_copy_is_graded_in_place_of_an_untouched_file(results):
    assert lost(results["renamed"]) == {}
    assert results["renamed"].flags == ["Graded work (1).ipynb in place of work.ipynb."]


def test_a_function_of_the_solution_can_be_replaced_in_its_own_file(results):
    assert set(lost(results["changed"])) == {"test_mean"}


def test_errors_name_their_file(results):
    broken = results["broken"]
    assert set(lost(broken)) == {"test_triple", "test_top"}
    assert "kit/stats.py, line 10: SyntaxError" in lost(broken)["test_top"]
    assert broken.parts["test_triple"].location.place == "second.ipynb, cell 2, line 2"


def test_a_figure_is_drawn_or_else_taken_as_saved(results):
    (drawn,) = results["right"].parts["curve"].pictures
    assert len(base64.b64decode(drawn.removeprefix("data:image/png;base64,"))) > 2000
    assert results["broken"].parts["curve"].pictures == [f"data:image/png;base64,{PNG}"]
    assert results["stubs"].parts["curve"].pictures == []
    assert f'<img src="{drawn}"' in feedback_page(results["right"].shown("marks"), assignment="w")


def test_only_a_real_picture_is_taken_from_a_written_answer(results):
    assert results["right"].parts["why"].pictures == [f"data:image/png;base64,{PNG}"]
    assert results["broken"].parts["why"].pictures == []
    assert any("a picture in why is not shown" in flag for flag in results["broken"].flags)
