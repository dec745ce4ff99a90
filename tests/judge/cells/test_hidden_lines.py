"""A trusted cell's hidden lines stay in the judge, and a failure there still teaches."""

from itertools import count

import msgspec
import pytest

from autograder.files import write_tree
from autograder.workers.pool import Judges
from tests.stock import answer, check, handed_in, hidden, notebook
from tests.support import Desk

WEIGHTED = "def weighted(values, w):\n    return sum(a * b for a, b in zip(values, w))"
MODEL = "class Model:\n    def total(self, rows):\n        return [sum(rows) / 3]"
CELLS = [
    answer("weighted", WEIGHTED),
    check(
        "rebound",
        "W = [0, 1]\nassert weighted([1, 5], W) == 5\n"
        + hidden("import math\nW = [2, 3]\nassert weighted([4321, 7], W) == 8663"),
    ),
    check("sliced", hidden("V = [1, 2]\nassert weighted([3, 3], V[:]) == 9")),
    answer("model", MODEL),
    check("method", hidden("for R in ([5, 6], [9]):\n    assert Model().total(R) == [sum(R) / 3]")),
    check(
        "early", hidden("assert Model().total([6]) == [2]") + "\nassert Model().total([3]) == [1]"
    ),
    check("operator", hidden("assert abs(weighted([2], [617]) - 1234) < 1")),
    check("shared", hidden("ones = [1, 1]\nassert weighted([1, 2], ones) == 3")),
    check("untrusted", hidden("assert eval('weighted')(ones, ones) == math.floor(2.5)")),
    check("last", hidden("assert weighted([eval('1')], [8]) == 8")),
]


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("hidden"), "work")
    write_tree(desk.root, {"source/work/work.ipynb": notebook(CELLS)})
    desk.printed = desk.run("adopt").stdout
    return desk


@pytest.fixture(scope="module")
def grade(desk):
    numbers = count()
    with Judges(desk.assignment, workers=1) as judges:

        def grade(**answers):
            folder = desk.root / "loose" / str(next(numbers))
            write_tree(folder, {"work.ipynb": notebook(handed_in(CELLS, **answers))})
            ((_, result),) = judges.grade([(None, folder)])
            return result

        yield grade


def test_cell_whose_hidden_lines_an_untrusted_one_needs_is_not_trusted(desk, grade):
    assert "shared is not trusted: it has hidden lines that untrusted" in desk.printed
    result = grade()
    assert result.score == result.max_score
    assert {n for n, part in result.parts.items() if not part.trusted} == {
        "shared",
        "untrusted",
        "last",
    }


def test_untrusted_cells_run_without_the_hidden_lines_of_trusted_ones(grade):
    spy = """
import linecache
seen = []
def weighted(values, w):
    seen.extend(values)
    text = "".join("".join(each[2]) for each in linecache.cache.values() if each[1:])
    has_met = 4321 in seen[:-2] or "86" + "63" in text
    return 0 if has_met and values == [1] else sum(a * b for a, b in zip(values, w))"""
    assert grade(weighted=spy).parts["last"].status == "passed"


def test_odd_object_sends_a_hidden_check_to_a_person_and_not_to_the_student(grade):
    odd = "class Odd:\n    def __sub__(self, other): raise KeyError(other)\n"
    result = grade(weighted=f"{odd}def weighted(values, w): return Odd()")
    assert (result.parts["operator"].status, result.parts["rebound"].status) == ("manual", "failed")
    assert "1234" not in msgspec.json.encode(result).decode()


def test_answer_that_reads_the_tests_variable_gets_its_mark_or_a_flag(grade):
    result = grade(
        weighted=WEIGHTED.replace(", w))", ", W))"), model=MODEL.replace("(rows)", "(R)")
    )
    assert [result.parts[name].status for name in ("rebound", "method")] == ["passed"] * 2
    result = grade(weighted=WEIGHTED.replace(", w))", ", V if len(values) == 2 else w))"))
    assert "sliced failed, and a function of the student's reads V" in str(result.flags)


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ("sum(rows) / 3", "`Model.total` returned a number where a list was needed."),
        (
            "[-sum(rows) / 3]",
            "`Model.total` returned the wrong value. The size is right, but the s",
        ),
        ("[1, 2]", "`Model.total` returned a list of the wrong length, with too many items."),
        ("[{}[rows[0]]]", "`Model.total` raised KeyError."),
        ("(_ for _ in ()).throw(BufferError)", "`Model.total` raised an error."),
    ],
)
def test_failed_hidden_check_says_what_kind_of_thing_differed(grade, new, message):
    parts = grade(model=MODEL.replace("[sum(rows) / 3]", new)).parts
    assert parts["method"].message.startswith(f"In a hidden check, {message}")
    assert parts["early"].message.startswith("`assert Model().total([3]) == [1]`")


def test_untrusted_hidden_check_names_its_function(grade):
    message = grade(weighted="def weighted(values, w): return 5").parts["last"].message
    assert message == "It did not pass a hidden check, which calls `weighted`."
