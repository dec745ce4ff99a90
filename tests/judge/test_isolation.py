"""A mark does not depend on who was graded before, and every test ends."""

import pytest

from tests.judge.graded import course_with, lost, scores

SLOW = pytest.mark.slow
RIGHT = """
def buy(shop): return shop.take("tea")
def chain(Node): return Node(1).value
def double(n): return 2 * n
def log(write): write("line")
def first(file): return file.read(3)
"""
SUITE = """
import pathlib, random
import numpy as np, pytest
from hypothesis import given, strategies
{imports}

class Shop:
    def __init__(self): self.stock = {{"tea": 3}}
    def take(self, name): return self.stock.pop(name)
class Node:
    def __init__(self, value): self.value = value
SHOP, SOURCE = Shop(), open(__file__, "rb", buffering=0)

def test_object(student): assert student.buy(SHOP) == 3
def test_class(student): assert student.chain(Node) == 1
def test_open_file(student): assert student.first(SOURCE) == b"\\nim"
def test_written_file(student):
    with open("log.txt", "a") as file:
        student.log(file.write)
    assert pathlib.Path("log.txt").read_text() == "line"
def test_luck(student):
    for n in random.randrange(99), int(np.random.randint(99)):
        assert student.double(n) == 2 * n
@given(strategies.integers(0, 10**6))
def test_property(n): assert {module}.double(n) == 2 * n
"""
WORK = {
    "right": RIGHT,
    "vandal": RIGHT.replace("return Node(1).value", "Node.value = property(len); return 1"),
    "chatty": RIGHT.replace('write("line")', 'write("more")'),
    "lucky": RIGHT.replace("2 * n", "2 * n + n % 2"),
    "rare": RIGHT.replace("2 * n", "2 * n + (n % 97 == 50)"),
    "again": f"{RIGHT}\nPADDING = 1",
}


@pytest.mark.parametrize(
    "imports", ["", pytest.param("import work", marks=SLOW)], ids=["fixture", "import"]
)
def test_marks_do_not_depend_on_the_order_of_grading(tmp_path, imports):
    suite = SUITE.format(imports=imports, module="work")
    desk = course_with(tmp_path, RIGHT, suite if imports else suite.partition("@given")[0])
    forwards, backwards = (
        {name: (lost(result), result["flags"]) for name, result in scores(desk, **work).items()}
        for work in (WORK, dict(reversed(WORK.items())))
    )
    assert forwards == backwards
    assert forwards["right"] == forwards["again"] == ([], [])
    assert forwards["chatty"] == (["test_written_file"], [])


def test_solution_meets_the_suite_as_no_submission_has_left_it(tmp_path):
    suite = """
STOCK = [1, 2]
def test_take(student, rng): assert student.take(lambda: STOCK.pop()) == 2 + rng.integers(1)
"""
    desk = course_with(tmp_path, "def take(pop): return pop()", suite)
    (result,) = scores(desk, greedy="def take(pop): return pop() + pop()").values()
    assert result["parts"]["test_take"]["status"] == "failed"


ENDS = """
import time
def nap(seconds):
    time.sleep(seconds)
    return seconds
def test_callback(student): assert student.use(nap, lambda n: sum(range(n))) == 1
def test_items(student): assert sum(student.items()) == 1
def test_polling(student):
    while not student.is_ready():
        time.sleep(0.05)
def test_last(student): assert student.last() == 1
"""
PROMPT = """
def use(nap, add): return add(2)
def items(): yield 1
def is_ready(): return True
def last(): return 1
"""


@pytest.mark.parametrize(
    ("code", "test"),
    [
        ("def use(nap, add):\n    while nap(0.2): pass", "test_callback"),
        pytest.param("def use(nap, add): add(10**13)", "test_callback", marks=SLOW),
        pytest.param("def use(nap, add): nap(10**6)", "test_callback", marks=SLOW),
        pytest.param("def use(nap, add):\n    while add(2): pass", "test_callback", marks=SLOW),
        pytest.param("def items():\n    while True: yield 0", "test_items", marks=SLOW),
        pytest.param("def is_ready(): return False", "test_polling", marks=SLOW),
    ],
    ids=["slow callback", "compiled code", "one long sleep", "quick callback", "items", "polling"],
)
def test_endless_test_is_stopped_and_costs_only_itself(tmp_path, code, test):
    desk = course_with(tmp_path, PROMPT, ENDS, "limits: {test_seconds: 0.2}")
    results = scores(desk, endless=PROMPT + code, right=PROMPT)
    assert (lost(results["endless"]), lost(results["right"])) == ([test], [])
    assert results["endless"]["parts"][test]["status"] == "timeout"
