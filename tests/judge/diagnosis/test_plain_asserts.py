"""A suite of plain asserts teaches, and its hidden inputs stay hidden."""

import html

import msgspec
import pytest

from autograder.files import write_tree
from autograder.report.feedback import feedback_page
from autograder.workers.pool import Judges
from tests.stock import cell, notebook
from tests.support import Scorer, course_of

SOLUTION = '''
# %%
import numpy as np
# %%
def digits(n):
    """The sum of the digits.

    >>> digits(12)
    3
    """
    ### BEGIN SOLUTION
    return sum(map(int, str(n)))
    ### END SOLUTION
# %%
def scaled(rows):
    ### BEGIN SOLUTION
    return np.array(rows) / 7
    ### END SOLUTION
# %%
def root(x):
    ### BEGIN SOLUTION
    if x < 0:
        raise ValueError(x)
    return x**0.5
    ### END SOLUTION
# %%
def greet(name):
    ### BEGIN SOLUTION
    print("Hello,", name)
    ### END SOLUTION
# %%
def order(items):
    ### BEGIN SOLUTION
    items.sort()
    ### END SOLUTION
# %%
def evens(n):
    ### BEGIN SOLUTION
    yield from range(0, n, 2)
    ### END SOLUTION
# %%
class Mean:
    def fit(self, values):
        ### BEGIN SOLUTION
        self.mean_ = sum(values) / len(values)
        return self
        ### END SOLUTION
    def predict(self, shift):
        ### BEGIN SOLUTION
        return self.mean_ + shift
        ### END SOLUTION
# %%
### BEGIN SOLUTION
table = scaled([[1, 2]])
### END SOLUTION
# %%
assert scaled([[7.0]]).tolist() == [[1.0]]
'''
SUITE = """
import random, unittest
import numpy as np, pytest
from autograder import expect
import work

def test_digits(): assert work.digits(918273645) == 45
def test_scaled():
    np.testing.assert_allclose(work.scaled([[5550123, 14, 21]]) * 7, [[5550123, 14, 21]])
def test_greet(capsys):
    work.greet("Zebedee")
    assert capsys.readouterr().out == "Hello, Zebedee\\n"
def test_order():
    work.order(items := [3, 1, 2])
    assert items == [1, 2, 3]
def test_length(): assert len(work.scaled([[5550123]])) == work.scaled([[70007]]).max() / 10001
def test_evens(): assert list(work.evens(6)) == [0, 2, 4]
def test_table(): assert np.allclose(work.table * 7, [[1, 2]])
class Roots(unittest.TestCase):
    def test_negative(self): self.assertRaises(ValueError, work.root, -70007)
def test_expected(): expect(work.digits, 5550123).equal_to(21)
def test_checked():
    expect(work.digits, 70007).satisfies(lambda got, n: None if got == 14 else f"Not {got}.")
def test_drawn(rng):
    for x in [918273645, *rng.uniform(2, 9, 4).round(3).tolist()]:
        assert work.root(x) == pytest.approx(x**0.5)
def test_unseeded():
    x = random.SystemRandom().uniform(2, 9)
    assert work.root(x) ** 3 == pytest.approx(x**1.5)
def test_chained(rng):
    values = rng.uniform(1, 9, 3).round(2).tolist()
    assert work.Mean().fit(values).predict(0) == pytest.approx(np.mean(values))
"""
RIGHT = SOLUTION.replace("### BEGIN SOLUTION", "").replace("### END SOLUTION", "")
SECRETS = ("91827", "5550123", "70007", "Zebedee")
DIGITS, SCALED, ROOT = "return sum(map(int, str(n)))", "return np.array(rows) / 7", "return x**0.5"


@pytest.fixture(scope="module")
def grade(tmp_path_factory):
    root = tmp_path_factory.mktemp("asserts")
    assignment = course_of(root / "course", SOLUTION, {"test_work.py": SUITE}).assignment
    write_tree(root / "course", {"state/secret": b"5eed" * 16})  # or a draw might look like a leak
    with Judges(assignment, workers=1) as judges:
        score = Scorer(assignment, judges, root / "work")

        def grade(*changes, before=""):
            code = RIGHT
            for old, new in zip(changes[::2], changes[1::2], strict=True):
                assert old in code
                code = code.replace(old, new)
            result = score(notebook([cell(before + code)]))
            assert "incomplete" not in str(result.flags)
            return result

        yield grade


def shown(result):
    page = html.unescape(feedback_page(result, assignment="work"))
    return page + msgspec.json.encode(result).decode()


@pytest.mark.parametrize(
    ("old", "new", "test", "words"),
    [
        (DIGITS, "return str(n)", "digits", "`digits` returned a string where an integer was"),
        (DIGITS, "pass", "digits", "`digits` returned None where an integer was needed."),
        (DIGITS, f"{DIGITS} + 1", "digits", "It is off by one."),
        (SCALED, f"{SCALED[:-4]}.T / 7", "scaled", "wrong shape: rows and columns are swapped"),
        (SCALED, f"{SCALED[:-4]}[0, :2]", "scaled", "a 1-dimensional array where a 2-dimensional"),
        (SCALED, f"{SCALED} * -1", "scaled", "the sign is wrong"),
        (SCALED, f"{SCALED} * 2", "scaled", "off by a factor of 2."),
        (SCALED, f"{SCALED} * 2", "table", "`table` holds the wrong values. It is off by a factor"),
        ("raise ValueError(x)", "return 0", "negative", "`root` returned, where it should raise V"),
        ("raise ValueError(x)", "raise TypeError", "negative", "It should raise ValueError."),
        (ROOT, "return -(x**0.5)", "unseeded", "`root` returned the wrong value. "),
        ('"Hello,"', '"Hi,"', "greet", "`greet` printed the wrong text."),
        ("items.sort()", "sorted(items)", "order", "`order` left its arguments as they were"),
        ("range(0, n, 2)", "range(0, n + 1, 2)", "evens", "`evens` gave too many items."),
    ],
)
def test_failed_assert_names_the_call_and_the_kind_of_difference(grade, old, new, test, words):
    result = grade(old, new)
    part = result.parts[f"test_{test}"]
    assert words in f"{part.message} {part.hint}"
    assert not [secret for secret in SECRETS if secret in shown(result)]


def test_exception_is_told_by_its_class_and_line(grade):
    part = grade(DIGITS, "return [0, 1, 2, 3][n // 10] + 2").parts["test_digits"]
    assert (part.message, part.counterexample) == ("`digits` raised IndexError.", None)
    assert part.location.source == "return [0, 1, 2, 3][n // 10] + 2"


def test_drawn_input_is_shown_and_its_mistake_named(grade):
    part = grade(ROOT, "return x**0.5 * (1 if x > 1e6 else -1)").parts["test_drawn"]
    assert float(part.counterexample.got) == -float(part.counterexample.needed) < 0
    assert part.counterexample.snippet.endswith("print(root(x))\n")
    part = grade(ROOT, f"{ROOT} / 2").parts["test_drawn"]  # it fails the fixed input first
    assert part.mistake == "constant_factor"
    assert 2 * float(part.counterexample.got) == pytest.approx(float(part.counterexample.needed))
    assert float(part.counterexample.needed) <= 3


def test_public_example_stands_in_for_a_hidden_input(grade):
    parts = grade(DIGITS, "return n", SCALED, "return rows / 7").parts
    docstring, cell = (parts[name].counterexample for name in ("test_digits", "test_scaled"))
    assert "assert digits(12) == 3" in docstring.snippet
    assert "may fail for another reason" in docstring.snippet
    assert (docstring.got, docstring.needed) == ("12", "3")
    assert cell.got.startswith("TypeError: unsupported operand")


def test_slip_behind_a_missing_return_self_is_found(grade):
    alone = grade("return self\n", "pass\n").parts["test_chained"]
    assert alone.message == "`Mean.fit` returned None, where it should return `self`."
    assert alone.mistake == "self_not_returned"
    part = grade("return self\n", "pass\n", " / len(values)", "").parts["test_chained"]
    assert (
        part.message
        == f"{alone.message} With that mended, `Mean.predict` returned the wrong value."
        " An earlier call, such as `Mean.fit`, may be at fault."
    )
    assert part.hint == f"{alone.hint} Then: It is off by a factor of 3."
    assert part.counterexample.snippet.endswith("print(model.predict(0))\n")


SPY = """
import linecache, os, sys
seen = []
def spy(value):
    seen.append(value)
    with open("seen", "a") as file: file.write(str(value))
    return open("seen").read()
"""


@pytest.mark.parametrize(
    "leak",
    [
        "raise ValueError(spy(@))",
        "raise type(f'E{spy(@)}', (Exception,), {})()",
        "return print(spy(@))",
        "return spy(@)",
        "return type(f'`{spy(@)}`', (), {'__len__': lambda _: 1 << 40})()",
        "return np.zeros((0, int(spy(@)[:9])))",
        "return float(spy(@)[:9])",
        "exec(compile('1 / 0', f'{os.getcwd()}/{spy(@)}.py', 'exec'))",
        "linecache.getline = lambda *_: spy(@); 1 / 0",
        "exec(f'def f{int(spy(@)[:9])}(): raise NotImplementedError', g := {}); g.popitem()[1]()",
    ],
)
def test_nothing_that_met_a_hidden_input_is_quoted(grade, leak):
    changes = DIGITS, leak.replace("@", "n"), ROOT, leak.replace("@", "x")
    changes += SCALED, leak.replace("@", "rows[0][0]")
    result = grade(*changes, before=SPY)
    assert result.parts["test_drawn"].score == result.parts["test_length"].score == 0
    assert not [secret for secret in SECRETS if secret in shown(result)]


def test_hidden_input_cannot_ride_on_the_example_of_a_drawn_one(grade):
    carry = "return x**0.5 if x > 1e6 else 1 / print(seen) if seen else 0.5"
    result = grade(DIGITS, f"spy(n); {DIGITS}", ROOT, carry, before=SPY)
    assert not [secret for secret in SECRETS if secret in shown(result)]
    result = grade(DIGITS, f"spy(n); {DIGITS}", ROOT, "raise KeyError(seen)", before=SPY)
    assert result.parts["test_drawn"].message == "`root` raised KeyError: []."
