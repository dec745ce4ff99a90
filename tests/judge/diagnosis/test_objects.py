"""Feedback on classes, callbacks, tables, plots and variables."""

import html
import io
from contextlib import redirect_stdout
from itertools import zip_longest

import msgspec
import pytest

from autograder.report.feedback import feedback_page
from autograder.workers.pool import Judges
from tests.judge.diagnosis.test_feedback import hidden_lines
from tests.support import Scorer, course_of

SOLUTION = """
# %%
class Stack:
    def __init__(self):
        ### BEGIN SOLUTION
        self.items = []
        ### END SOLUTION
    def push(self, item):
        self.items.append(item)
    def pop(self):
        return self.items.pop()
# %%
def double(value):
    ### BEGIN SOLUTION
    return 2 * value
    ### END SOLUTION
# %%
def apply(function, value):
    ### BEGIN SOLUTION
    return function(value)
    ### END SOLUTION
# %%
### BEGIN SOLUTION
word = "heteroscedastic"
### END SOLUTION
# %%
number = ...
### BEGIN SOLUTION
number = 0.731528
### END SOLUTION
"""
SUITE = """
from fractions import Fraction
import pandas as pd, pytest, scipy.sparse
from autograder import expect
from autograder import expect_all

def pops_last(student, items):
    unrelated, stack = student.Stack(), student.Stack()
    unrelated.push(0)
    for item in items:
        stack.push(item)
    expect(stack.pop).equal_to(items[-1])

@pytest.mark.part("drawn", function="Stack")
def test_drawn(student, rng):
    pops_last(student, rng.permutation(10**4)[:2].tolist())

@pytest.mark.part("fixed", function="Stack")
def test_fixed(student, rng):
    pops_last(student, [31, 41])

@pytest.mark.part("fixed_data", function="Stack")
def test_fixed_data(student, rng):
    pops_last(student, [[31, 41], rng.random()])

def doubles(student, make):
    expect_all(student.double, [(make(n),) for n in (3, 4, 5)]).close_to(lambda value: 2 * value)

@pytest.mark.part("series", function="double")
def test_series(student, rng):
    doubles(student, lambda n: pd.Series(rng.uniform(1, 9, n), index=list("vwxyz"[:n])))

@pytest.mark.part("sparse", function="double")
def test_sparse(student, rng):
    doubles(student, lambda n: scipy.sparse.csr_array(rng.uniform(1, 9, (n, 2))))

@pytest.mark.part("fraction", function="double")
def test_fraction(student, rng):
    doubles(student, lambda n: Fraction(int(rng.integers(100, 10**4)), 7 * n))

@pytest.mark.part("apply")
def test_apply(student, rng):
    expect(student.apply, lambda secret: secret + 17, rng.random()).close_to(lambda f, x: f(x))

@pytest.mark.part("word")
def test_word(student):
    assert student.word.lower() == "heteroscedastic", "it is heteroscedastic"

@pytest.mark.part("number")
def test_number(student):
    assert student.number == pytest.approx(0.731528)
"""
QUEUE = "class Stack(list):\n    push = list.append\n    def pop(self): return super().pop(0)"
AWKWARD = """
class Odd:
    def fail(self, *args): raise KeyError
    __repr__ = __str__ = __iter__ = __eq__ = __getattr__ = fail
"""


@pytest.fixture(scope="module")
def score(tmp_path_factory):
    root = tmp_path_factory.mktemp("objects")
    assignment = course_of(root / "course", SOLUTION, {"test_work.py": SUITE}).assignment
    with Judges(assignment, workers=1) as judges:
        yield Scorer(assignment, judges, root / "work")


def shown(result):
    page = html.unescape(feedback_page(result, assignment="work"))
    return page + msgspec.json.encode(result).decode()


def output(code, snippet):
    with redirect_stdout(io.StringIO()) as printed:
        exec(f"{code}\n{snippet}", {})
    return printed.getvalue().strip()


def test_calls_are_replayed_unless_every_submission_meets_them(score):
    parts = score(score.right().define("Stack", QUEUE)).parts
    example = parts["drawn"].counterexample
    assert example.snippet == (
        f"my_stack = Stack()\nmy_stack.push({example.got})\n"
        f"my_stack.push({example.needed})\nprint(my_stack.pop())\n"
    )
    assert output(QUEUE, example.snippet) == example.got
    for name in ("fixed", "fixed_data"):
        assert (parts[name].status, parts[name].counterexample) == ("failed", None)


@pytest.mark.parametrize("name", ["series", "sparse", "fraction"])
def test_typed_values_are_named_shrunk_and_shown(score, name):
    code = "def double(value):\n    return -2 * value"
    part = score(score.right().define("double", code)).parts[name]
    assert part.mistake == "wrong_sign"
    assert len(part.counterexample.snippet) < 130
    assert output(code, part.counterexample.snippet) == part.counterexample.got


def test_right_numbers_under_wrong_labels_are_no_slip_of_arithmetic(score):
    code = "def double(value):\n    return 2 * value.reset_index(drop=True)"
    part = score(score.right().define("double", code)).parts["series"]
    assert (part.message, part.mistake) == (
        "`double` returned a Series with the wrong index.",
        None,
    )


def test_callback_that_only_the_suite_can_write_has_no_snippet(score):
    result = score(score.right().define("apply", "def apply(function, value):\n    return value"))
    assert (result.parts["apply"].status, result.parts["apply"].counterexample) == ("failed", None)
    assert "secret" not in shown(result)


@pytest.mark.parametrize("made", ["Odd()", "[Odd(), 1]", "{'a': Odd()}", "(x for x in [1])", "Odd"])
def test_feedback_is_complete_whatever_objects_come_back(score, made):
    work = score.right().insert(0, AWKWARD)
    for function in ("double", "apply"):
        work.define(function, f"def {function}(*args):\n    return {made}")
    work.define("Stack", f"class Stack(list):\n    push = list.append\n    pop = lambda _: {made}")
    result = score(work.define("word", f"word = {made}"))
    assert (result.score, result.flags) == (1, [])


def test_short_questions_reveal_nothing(score):
    wrong = score(score.right().define("word", "word = 'noisy'").define("number", "number = 0.7"))
    mistyped = score(score.right().define("word", "word = 3").define("number", "number = [1, 2]"))
    blank = score(score.simulation.blank())
    for result, status in ((wrong, "failed"), (mistyped, "failed"), (blank, "not_attempted")):
        assert [result.parts[name].status for name in ("word", "number")] == [status] * 2
    for text in (*map(shown, (wrong, mistyped, blank)), score.assignment.handout.read_text()):
        assert "heterosc" not in text
        assert "0.73" not in text


@pytest.mark.slow
def test_listed_mistakes_of_model_selection_are_named_and_shown(scorer, bundled):
    score = scorer("model_selection")
    by_part = {name: [] for name in score.judges.outline().points}
    for answer in score.simulation.known_answers("mistake"):
        by_part[answer.part].append(answer)
    # Several at once, but for the table, which would inherit the faults of what it calls.
    batches = [[answer] for answer in by_part.pop("validation_table")]
    batches += [list(filter(None, batch)) for batch in zip_longest(*by_part.values())]
    secrets, unshown = list(hidden_lines(bundled)), set()
    for batch in batches:
        result = score(score.right().use(batch))
        assert [result.parts[each.part].mistake for each in batch] == [a.name for a in batch]
        assert result.flags == []
        text = shown(result)
        assert [secret for secret in secrets if secret in text] == []
        unshown |= {each.name for each in batch if not result.parts[each.part].counterexample}
    assert unshown == {"reuses_the_model", "chose_a", "chose_b", "chose_d"}


def test_unlisted_mistakes_take_no_listed_name(scorer):
    score = scorer("model_selection")
    work = score.right().content().replace(b"self.lam * np", b"1.7 * self.lam * np")
    parts = score(work.replace(b"return ax", b"return _, ax")).parts
    for name in ("Ridge", "plot_validation_curve"):
        assert (parts[name].status, parts[name].mistake) == ("failed", None)
    assert parts["Ridge"].counterexample.snippet.endswith("model.fit(X, y)\nprint(model.coef_)\n")


def test_a_plot_in_the_current_figure_is_not_one_in_a_new_figure(scorer):
    score = scorer("model_selection")
    code = "def plot_validation_curve(table):\n"
    code += "    return table.plot(x='lam', logx=True, ylabel='error', ax=plt.gca())"
    part = score(score.right().define("plot_validation_curve", code)).parts["plot_validation_curve"]
    assert part.score == 0
    assert "same figure" in part.message


def test_two_slips_in_a_class_are_both_named(scorer):
    score = scorer("model_selection")
    work = score.right().content().replace(b"self.lam * np", b"len(y) * self.lam * np")
    part = score(work.replace(b"return self\\n", b"pass\\n")).parts["Ridge"]
    assert part.mistake == "FitReturnsNothing+LambdaTimesN"
    assert "return self" in part.hint
    assert "nλ" in part.hint
