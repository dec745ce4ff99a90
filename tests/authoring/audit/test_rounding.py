"""The audit finds a test that an equally right formula would fail by roundoff alone."""

import json
import math

import numpy as np
import pytest

from autograder.authoring.audit.rounding import rounded
from tests.support import course_of

SOLUTION = """\
# %%
import numpy as np


# %%
def sigmoid(z):
    ### BEGIN SOLUTION
    return 1 / (1 + np.exp(-z))
    ### END SOLUTION
"""
SUITE = """\
import numpy as np
import pytest

from autograder import expect_all

CASES = [(0.3,), (-2.0,), (-300.0,)]

def right(z):
    return 1 / (1 + np.exp(-z))

@pytest.mark.part("relative", function="sigmoid")
def test_relative(student):
    expect_all(student.sigmoid, CASES).close_to(right)

@pytest.mark.part("exact", function="sigmoid")
def test_exact(student):
    z = np.linspace(-1, 1, 9)
    assert np.array_equal(student.sigmoid(z), right(z))

@pytest.mark.part("seldom", function="sigmoid")
def test_seldom(student, rng):
    z = np.array([-300.0, 2.0 if rng.random() < 2 / 3 else -200.0])
    expect_all(student.sigmoid, [(z,)]).close_to(right)

@pytest.mark.part("fair", function="sigmoid")
def test_fair(student):
    expect_all(student.sigmoid, CASES).close_to(right, atol=1e-12)
    assert student.sigmoid(0.0) == 0.5

@pytest.mark.part("undecorated", function="sigmoid")
def test_undecorated(student):
    assert student.value("IS_PLAIN") and student.sigmoid(0.0) == 0.5
"""


def test_tolerance_that_roundoff_would_miss_is_a_gap_until_it_is_explained(tmp_path):
    solution = SOLUTION + '\nIS_PLAIN = not hasattr(sigmoid, "__wrapped__")\n'
    desk = course_of(tmp_path, solution, {"test_work.py": SUITE})
    printed = desk.run("audit", "--seeds", "1", code=1).stdout
    gaps = [line.partition(":")[0] for line in printed.splitlines() if line.startswith("Gap")]
    assert gaps == ["Gap in relative", "Gap in exact", "Gap in seldom"]
    assert "atol=1e-12" in printed
    entries = [
        {"function": part, "mutant": "roundoff", "reason": "It tests the last digits."}
        for part in ("relative", "exact", "seldom")
    ]
    (tmp_path / "tests/hidden/work/equivalent.yml").write_text(json.dumps(entries))
    desk.run("audit", "--seeds", "1")


@pytest.mark.parametrize("z", [-300, -30.0, np.array([-25.0, 0.4])])
def test_tiny_result_of_ordinary_input_loses_digits_as_by_cancellation(z):
    exact, got = 1 / (1 + np.exp(-z)), rounded(lambda z: 1 / (1 + np.exp(-z)))(z)
    assert np.allclose(got, exact, rtol=0, atol=2e-15)
    assert not np.allclose(got, exact, rtol=1e-7, atol=0)


@pytest.mark.parametrize(
    ("function", "argument"),
    [(math.prod, [1 / 3] * 60), (np.var, np.array([1e-12, 3e-12, 7e-12])), (np.reciprocal, 3e15)],
)
def test_result_that_is_tiny_by_its_scale_keeps_its_leading_digits(function, argument):
    assert rounded(function)(argument) == pytest.approx(function(argument), rel=4e-15, abs=0)


def test_copies_short_numbers_and_other_types_are_left_alone():
    values = [math.pi, -math.e]
    assert rounded(lambda v: v)(values) is values
    result = {"largest": math.pi, "size": math.e, "rounded": 3.14, "count": 2, "none": math.inf}
    assert rounded(lambda _: result)(values) is result


def test_methods_are_rounded_once_at_the_outermost_call():
    @rounded
    class Third:
        def of(self, x):
            return x / 3

        def both(self, x):
            return self.of(x) == x / 3, [self.of(x)]

    is_exact_inside, (outside,) = Third().both(1.0)
    assert is_exact_inside
    assert outside != 1 / 3
    assert outside == pytest.approx(1 / 3, rel=4e-15)
