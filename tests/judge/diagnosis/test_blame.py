"""A call is blamed only if it made the test fail."""

import pytest

from tests.judge.graded import course_with, scores

SOLUTION = """
def mean(xs): return sum(xs) / len(xs)
def unique(xs): return sorted(set(xs))
def least(xs): return min(xs)
def evens(xs): return [x for x in xs if x % 2 == 0]
class Account:
    balance = 5
    def deposit(self, amount): self.balance += amount
    def get(self): return self.balance
"""
SUITE = """
from work import Account, evens, least, mean, unique

def test_harmless_difference():
    m, u = mean([3, 4]), unique([8, 5, 8, 3])
    assert len(u) == 3
    assert m == 3.5
def test_two_causes(): assert (mean([3, 4]), least([3, 4])) == (3.5, 3)
def test_evens(): assert list(evens([1, 2, 4])) == [2, 4]
def test_deposit():
    account = Account()
    account.deposit(4)
    assert account.get() == 9
"""


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    code = SOLUTION.replace(" / ", " // ").replace("sorted(set(xs))", "list(dict.fromkeys(xs))")
    code = code.replace("min(", "max(").replace("+=", "=")
    code = code.replace("[x for x in xs if x % 2 == 0]", "(x for x in xs if x % 2)")
    desk = course_with(tmp_path_factory.mktemp("blame"), SOLUTION, SUITE)
    return scores(desk, ada=code)["ada"]["parts"]


def test_later_harmless_difference_is_not_blamed(parts):
    assert parts["test_harmless_difference"]["message"] == "`mean` returned the wrong value."


def test_only_what_is_known_is_said_without_a_single_cause(parts):
    assert parts["test_two_causes"]["message"] == (
        "`least` behaves differently from the solution, and so does `mean`. "
        "That may not be why the check failed."
    )


def test_generator_is_compared_with_the_solutions_list(parts):
    assert parts["test_evens"]["message"] == "`evens` gave too few items."


def test_earlier_method_is_named(parts):
    assert parts["test_deposit"]["message"] == (
        "`Account.get` returned the wrong value. "
        "An earlier call, such as `Account.deposit`, may be at fault."
    )
