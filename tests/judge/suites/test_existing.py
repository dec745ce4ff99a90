"""Suites that were written for plain pytest, unittest or Gradescope."""

import json
import subprocess
import sys

import pytest

from tests.support import course_of

SOLUTION = """\
# %%
### BEGIN SOLUTION
SIZES = [1, 2]
class Box:
    def __init__(self, size): self.size = size
def double(n): return 2 * n
def half(n): return n / 2
### END SOLUTION
"""
SUITE = {
    "conftest.py": "import pytest\nfrom work import Box\n@pytest.fixture\ndef box(): return Box(3)",
    "helpers.py": "from work import double\ndef quadruple(n): return double(double(n))",
    "sizes.txt": "4",
    "box_test.py": """
import pytest
from helpers import quadruple
from work import SIZES, half
def test_box(box): assert quadruple(box.size) == 12
@pytest.mark.parametrize("size", SIZES)
def test_size(size): assert half(size) * 2 == size
def test_same(): assert half(int(open("sizes.txt").read())) == 2
@pytest.mark.skip
def test_off(): assert False
""",
    "test_weights.py": """
import unittest
from gradescope_utils.autograder_utils.decorators import (
    leaderboard, partial_credit, visibility, weight)
import work
class Weighted(unittest.TestCase):
    @weight(2.5)
    @visibility("after_published")
    def test_same(self):
        '''Doubles zero.'''
        self.assertEqual(work.double(0), 0)
    @partial_credit(2)
    def test_some(self, set_score=None): set_score(sum(work.double(n) == 2 * n for n in (2, 3)))
    @leaderboard("size")
    def test_rank(self, set_leaderboard_value=None): set_leaderboard_value(work.double(4))
    @unittest.expectedFailure
    def test_known(self): self.fail()
""",
}
POINTS = {
    "test_box": 1,
    "test_size-1": 1,
    "test_size-2": 1,
    "box_test-test_same": 1,
    "Weighted-test_same": 2.5,
    "test_some": 2,
}


def test_each_test_is_a_part_and_each_submission_meets_a_fresh_suite(tmp_path):
    desk = course_of(tmp_path, SOLUTION, SUITE, "limits: {test_seconds: 0.3}")
    work = {
        "wrong": SOLUTION.replace("2 * n", "n + 2"),
        "missing": SOLUTION.replace("def half", "def halve"),
        "fewer": SOLUTION.replace("[1, 2]", "[1]"),
        "endless": SOLUTION.replace("self.size = size", "\n        while True: pass"),
        "right": SOLUTION,
    }
    for name, code in work.items():
        (tmp_path / f"{name}.py").write_text(code)
    results = json.loads(desk.run("score", "work", *(f"{n}.py" for n in work), "--json").stdout)
    lost = [[name for name, part in r["parts"].items() if not part["score"]] for r in results]
    assert lost == [
        ["test_box", "Weighted-test_same"],
        ["test_size-1", "test_size-2", "box_test-test_same"],
        ["test_size-2"],
        ["test_box"],
        [],
    ]
    assert {name: part["score"] for name, part in results[-1]["parts"].items()} == POINTS
    assert results[0]["parts"]["test_some"]["score"] == 1
    assert results[0]["parts"]["test_some"]["message"] == (
        "It earned 1 of the 2 points of this check. `double` returned the wrong value."
    )
    assert results[-1]["parts"]["Weighted-test_same"]["visibility"] == "after_published"
    assert results[1]["parts"]["test_size-1"]["message"] == "Nothing named `half` was found."

    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-k",
        "not test_same and not test_some and not test_rank",
        "tests/hidden/work",
    ]
    plain = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "3 passed" in plain.stdout, plain.stdout


def test_suite_that_is_a_package_of_the_same_name(tmp_path):
    test = "from . import N, helper\nimport work\ndef test(): assert work.double(N) == helper.M"
    desk = course_of(
        tmp_path, SOLUTION, {"__init__.py": "N = 1", "helper.py": "M = 2", "test_it.py": test}
    )
    assert desk.score("def double(n): return n + n")["score"] == 1


@pytest.mark.parametrize(
    ("argument", "cause"),
    [("__import__('threading').Lock()", "cannot be copied"), ("request", "cannot leave the judge")],
)
def test_value_that_cannot_cross_is_the_authors_error(desk, argument, cause):
    with (desk.root / "tests/hidden/medians/test_medians.py").open("a") as file:
        file.write(f"def test_odd_one(student, request): student.median({argument})")
    error = desk.run("build", code=1).stderr
    assert "test_odd_one cannot run across the sandbox" in error
    assert cause in error
