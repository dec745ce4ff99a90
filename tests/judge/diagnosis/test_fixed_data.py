"""A call that is only partly drawn does not put its fixed part on the page."""

import json

import pytest

from tests.judge.graded import course_with, scores

SOLUTION = """
def total(xs, seed=0): return sum(xs)
def shout(text): return text.upper()
"""
SUITE = """
from autograder import expect
from work import shout, total

def test_shuffled(rng): assert total(rng.permutation([7311, 4127, 9001]).tolist()) == 20439
def test_small(rng): assert total(rng.permutation([3, 9]).tolist(), rng.random()) == 12
def test_seeded(rng): assert total([6002, 5113], int(rng.integers(10**6))) == 11115
def test_expected(rng): expect(total, [6002, 5113], int(rng.integers(10**6))).equal_to(11115)
def test_extended(rng):
    x = rng.random()
    assert total([6002, x]) == 6002 + x
def test_chosen(rng):
    text = str(rng.choice(["zebra", "ocelot", "dingo"])) + "!" * int(rng.integers(99))
    assert shout(text) == text.upper()
def test_drawn(rng):
    xs = rng.random(3).tolist()
    assert total(xs) == sum(xs)
"""


@pytest.mark.parametrize("body", ["return print(given)", "raise ValueError(given)"])
def test_only_a_wholly_drawn_call_is_shown(tmp_path, body):
    code = f"def total(*given): {body}\ndef shout(*given): {body}"
    parts = scores(course_with(tmp_path, SOLUTION, SUITE), ada=code)["ada"]["parts"]
    assert parts.pop("test_drawn")["counterexample"]
    assert [name for name, part in parts.items() if part.get("counterexample")] == []
    secrets = ("7311", "6002", "11115", "zebra", "ocelot", "dingo")
    assert [secret for secret in secrets if secret in json.dumps(parts)] == []
