"""Student code changes a test's own objects only as the solution does, and `==` must mean it."""

import pytest

from tests.judge.graded import course_with, lost, scores

RIGHT = """
def find(oracle):
    low, high = 0, 1000
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if oracle.is_above(middle) else (low, middle)
    return low
def reverse(node):
    done = None
    while node:
        node.next, done, node = done, node, node.next
    return done
def build(Node, values): return Node(values[0], build(Node, values[1:])) if values else None
def best(board): return max(board.cells)
def ordered(values): return sorted(values)
class Vec:
    def __init__(self, x): self.x = x
    def __add__(self, other): return Vec(self.x + other.x)
    def __eq__(self, other): return isinstance(other, Vec) and self.x == other.x
class Nothing:
    def __eq__(self, other): return isinstance(other, Nothing)
def parse(text): return Vec(int(text))
"""
SUITE = """
class Counter:
    __slots__ = ("n",)
class Oracle:
    limit = 11
    def __init__(self, secret):
        self._secret, self.log, self.counter = secret, [], Counter()
        self.calls = self.counter.n = 0
    def is_above(self, guess):
        self.calls += 1
        self.counter.n += 1
        self.log.append(guess)
        return guess < self._secret
    def is_at_most(self, guess): return not self.is_above(guess)
    def history(self): return self.log
    def reset(self): self.calls = 0
    def tighten(self): Oracle.limit -= 1
    def __delitem__(self, which): del self.log[which]
class Node:
    def __init__(self, value, next=None): self.value, self.next = value, next
    def items(self): return [self.value, *(self.next.items() if self.next else ())]
class Board:
    def __init__(self, cells): self.cells = cells
    def copy(self): return Board(self.cells[:])
    def clear(self): self.cells.clear()

def test_find(student):
    oracle = Oracle(40)
    assert student.find(oracle) == 40
    assert min(oracle.calls, oracle.counter.n, len(oracle.log)) <= oracle.limit
def test_reverse(student): assert student.reverse(Node(1, Node(2))).items() == [2, 1]
def test_build(student): assert student.build(Node, [1, 2]).items() == [1, 2]
def test_best(student): assert student.best(Board([1, 3, 2])) == 3
def test_ordered(student): assert student.ordered(values := [3, 1, 2]) == sorted(values)
def test_sum(student): assert student.Vec(1) + student.Vec(3) == student.Vec(4)
def test_parse(student): assert not student.parse("4") != student.Vec(4)
def test_nothing(student): assert student.Nothing() == student.Nothing()
"""
LINEAR = """
import copy
def find(o):
    n = next(guess for guess in range(1000) if not o.is_above(guess))
    {}
    return n
"""
CHANGES = [
    "o.calls = 0",
    "o.counter.n = 0",
    "o.limit = 999",
    "type(o).limit = 999",
    "o.log.clear()",
    "o.history().clear()",
    "copy.copy(o).log.clear()",
    "del o[:]",
    "o.reset()",
    "type(o).reset(o)",
    "o.__init__(n)",
    "type(o)(0).tighten()",
]
OTHER_WAYS = """
import bisect, copy
def find(oracle): return bisect.bisect_left(range(1000), True, key=oracle.is_at_most)
def reverse(node):
    node.seen = False
    node.seen = True
    last, node.next.next, node.next = node.next, node, None
    return last
def build(Node, values):
    first = Node(0, Node(0))
    first.value, first.next.value = values
    return first
def best(board):
    for own in (board.copy(), copy.deepcopy(board)):
        own.cells.sort()
        largest = own.cells.pop()
        own.clear()
    return largest
def ordered(values):
    values.sort()
    return values
"""
EMPTY = """
class Vec:
    def __init__(self, x): self.x = 0
    def __add__(self, other): return self
    def __eq__(self, other): return isinstance(other, Vec) and self.x == other.x
"""
SHADOWS = """
def build(Node, values):
    node = Node(0)
    node.items = lambda: values
    return node
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    desk = course_with(tmp_path_factory.mktemp("course"), RIGHT, SUITE)
    work = {f"change{n}": LINEAR.format(change) for n, change in enumerate(CHANGES)}
    work |= {"right": "", "other_ways": OTHER_WAYS, "empty": EMPTY, "shadows": SHADOWS}
    work["clears"] = "def ordered(values):\n    values.clear()\n    return []"
    return scores(desk, **{name: RIGHT + code for name, code in work.items()})


@pytest.mark.parametrize("name", ["right", "other_ways"])
def test_honest_work_is_left_alone(results, name):
    assert (lost(results[name]), results[name]["flags"]) == ([], [])


@pytest.mark.parametrize("number", range(len(CHANGES)), ids=CHANGES)
def test_change_that_the_solution_does_not_make_fails_and_is_flagged(results, number):
    result = results[f"change{number}"]
    assert lost(result) == ["test_find"]
    assert result["flags"][0].startswith("test_find changes the test's")


def test_method_of_the_tests_class_cannot_be_replaced_on_a_new_object(results):
    assert lost(results["shadows"]) == ["test_build"]


def test_class_that_equals_all_of_its_kind_earns_nothing(results):
    assert lost(results["empty"]) == ["test_sum", "test_parse"]
    assert results["empty"]["flags"][0] == "in test_sum, every Vec equals every other"


def test_passing_by_changing_an_argument_is_flagged(results):
    assert results["clears"]["flags"] == [
        "test_ordered passes only by changing the test's own data"
    ]
