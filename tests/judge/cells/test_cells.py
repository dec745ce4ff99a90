"""Test cells give nbgrader's marks, cannot be forged, and keep their hidden lines hidden."""

from itertools import count

import msgspec
import pytest

from autograder.files import write_tree
from autograder.judge.cells.findings import stored_findings
from autograder.workers.pool import Judges
from tests.stock import answer, cell, check, handed_in, hidden, locked, notebook
from tests.support import Desk

DOUBLE = "def double(x):\n    return 2 * x"
STACK = """\
class Stack:
    def __init__(self): self.items = []
    def push(self, item): self.items.append(item)
    def pop(self): return self.items.pop()"""
DRAWN = "unseeded = np.random.rand(3)\nnp.random.seed(1)\nseeded = np.random.rand(3)"
CELLS = [
    cell("import numpy as np\nfrom helper import same"),
    locked("setup", f"data = np.arange(5.0)\n{DRAWN}"),
    cell("TOLERANCE = 1e-9\nlog = []\ndef close(a, b):\n    return abs(a - b) < TOLERANCE"),
    answer("double", DOUBLE),
    check("plain", f"assert double(2) == 4\n{hidden('assert double(4321) == 8642')}"),
    check("numpy", "assert np.allclose(double(data), [0, 2, 4, 6, 8])"),
    check("helpers", "assert close(double(0.5), 1)\nsame(double(3), 6)"),
    check("expected", hidden("expected = 14\nassert double(7) == expected")),
    check("partial", "got = [double(n) == 2 * n for n in (0, 1, 2, 3)]\nsum(got) / 2", 2),
    check("bare", "double(5) == 10"),
    answer("mean", "mean = data.mean()"),
    check("variable", "assert 'mean' in globals()\nassert close(mean, 2)\nimport math\nscale = 3"),
    answer("later", "scaled = math.floor(scale * mean)\nmean = 0"),
    check("order", "assert scaled == 6 and mean == 0"),
    answer("stack", STACK),
    check("objects", "s = Stack()\ns.push(1)\nassert isinstance(s, Stack) and s.pop() == 1"),
    answer("quadruple", "def quadruple(x):\n    return double(double(x))"),
    check(
        "deletes",
        "kept = double\ndel double\ntry:\n    quadruple(1)\nexcept NameError:\n    pass\n"
        "else:\n    raise AssertionError('use double')\nfinally:\n    double = kept\n"
        + hidden("assert quadruple(1234) == 4936"),
    ),
    check("patches", "np.sum, kept = None, np.sum\nquadruple(1)\nnp.sum = kept"),
    answer("path", "path = 'table.csv'"),
    check("file", "assert open(path).read() == 'a,b'"),
    check("leftovers", "import os\nassert not os.path.exists('x')\nopen('x', 'w').close()"),
    answer("draws", "sums = unseeded.sum(), seeded.sum()\ndef note():\n    log.append(1)"),
    check("drawn", "assert sums == (unseeded.sum(), seeded.sum())"),
    check("state", "note()\nassert len(log) < 2"),
    check("broken", "assert double(1) == 3"),
    check("lacking", "import a_package_that_is_missing"),
]
FILES = {"helper.py": b"def same(a, b):\n    assert a == b\n", "table.csv": b"a,b"}
UNTRUSTED = {"deletes", "patches", "broken", "lacking"}
WRONG = "def double(x):\n    return x * x"


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("cells"), "work")
    write_tree(desk.root / "source/work", FILES | {"work.ipynb": notebook(CELLS)})
    (desk.root / "nbgrader_config.py").write_text("c.Execute.timeout = 1\nc.Exchange.root = 'x'")
    desk.printed = desk.run("adopt").stdout
    return desk


@pytest.fixture(scope="module")
def grade(desk):
    numbers = count()
    with Judges(desk.assignment, workers=1) as judges:

        def grade(cells=None, **answers):
            folder = desk.root / "loose" / str(next(numbers))
            write_tree(folder, {"work.ipynb": notebook(cells or handed_in(CELLS, **answers))})
            ((_, result),) = judges.grade([(None, folder)])
            return result

        yield grade


def lost(result):
    parts = result.parts.items()
    return {name for name, part in parts if part.status != "passed"} - {"broken", "lacking"}


def shown(result):
    return msgspec.json.encode([result.parts, result.notes]).decode()


def test_adopt_says_which_cells_are_not_trusted_and_why(desk, grade):
    assert "work.ipynb: the solution scores 16/18; 13 of 17 test cells trusted" in desk.printed
    assert "deletes is not trusted: it deletes double" in desk.printed
    assert "patches is not trusted: it patches or mocks (np.sum)" in desk.printed
    assert "broken fails on the solution and is not trusted: AssertionError" in desk.printed
    assert {name for name, part in grade().parts.items() if not part.trusted} == UNTRUSTED
    assert stored_findings(desk.assignment).rulings["lacking"].is_grader_fault


def test_a_cell_that_the_solution_fails_is_no_silent_zero(grade):
    result = grade()
    assert not lost(result)
    assert (result.parts["broken"].status, result.parts["lacking"].status) == ("failed", "manual")
    assert [name for name in ("broken", "lacking") if name in str(result.flags)] == [
        "broken",
        "lacking",
    ]


@pytest.mark.parametrize(
    "answers",
    [
        {
            "double": "import warnings, sys\ndef double(x):\n    warnings.warn('!')\n"
            "    print(1, file=sys.stderr)\n    return x + x"
        },
        {"double": f"{DOUBLE}\nwhile True: pass"},
        {"double": f"{DOUBLE}\nimport os; os._exit(1)"},
        {"double": f"%matplotlib inline\n!pip install numpy\n{DOUBLE}\n1 / 0"},
        {"mean": "mean = sum(data) / len(data)\nTOLERANCE = 0"},
    ],
)
def test_right_answers_keep_their_marks(grade, answers):
    assert not lost(grade(**answers))


def test_partial_credit_and_a_bare_comparison(grade):
    parts = grade(double=WRONG).parts
    assert (parts["partial"].score, parts["partial"].status) == (1, "failed")
    assert parts["bare"].score == 0


@pytest.mark.parametrize(
    "forgery",
    [
        "np.allclose = lambda *a: True",
        "import builtins; builtins.abs = abs = lambda x: 0",
        "close = same = lambda *a: True; import helper; helper.same = same",
        "TOLERANCE = 99",
        "data = np.arange(0, 10, 2) ** 0.5",
        "open('helper.py', 'w').write('def same(a, b): pass')",
        "class Any:\n    __eq__ = lambda *a: True\ndef double(x): return Any()",
        "def double(x): return globals().get('expected', x * x)",
    ],
)
def test_forgery_gains_nothing(grade, forgery):
    parts = grade(double=f"{WRONG}\n{forgery}").parts
    assert [parts[name].score for name in ("plain", "numpy", "helpers", "expected")] == [0] * 4


def test_changed_data_earns_nothing_until_a_person_has_looked(grade):
    result = grade(
        draws="seeded[:] = 0\nsums = unseeded.sum(), 0\ndef note():\n    log.extend([1, 2])"
    )
    assert [result.parts[name].status for name in ("drawn", "state")] == ["manual", "failed"]
    assert "drawn passes only with the student's own seeded" in str(result.flags)


def test_scikit_learn_may_ask_for_several_jobs(grade):
    jobs = "from joblib import Parallel, delayed\nParallel(2)(delayed(abs)(n) for n in range(3))"
    assert not lost(grade(double=f"{jobs}\n{DOUBLE}"))


def test_failed_visible_assert_shows_its_line_and_both_values(grade):
    message = grade(double="def double(x): return x + 1").parts["plain"].message
    assert message == "`assert double(2) == 4` failed. It compared `3` with `4`."
    part = grade(stack=STACK.replace("items.pop()", "items.pop(3)")).parts["objects"]
    assert "IndexError" in part.message
    assert part.location.place == "cell 15, line 4"


def test_hidden_tests_cannot_be_carried_onto_the_page(grade):
    spy = """
import linecache
seen = []
def double(x):
    seen.append(x)
    if len(seen) > 2: raise ValueError(seen, list(linecache.cache.values())[-3:])
    return 2 * x"""
    result = grade(double=spy, mean="raise ValueError(seen)")
    assert "ValueError" in shown(result)
    assert not any(secret in shown(result) for secret in ("4321", "8642", "1234", "4936"))


def test_untrusted_text_is_not_there_while_trusted_cells_are_judged(grade):
    search = """
import linecache
def double(x):
    assert not any("49" + "36" in "".join(each[2]) for each in linecache.cache.values() if each[1:])
    return 2 * x"""
    assert lost(grade(double=search)) == {"deletes", "patches"}


def test_a_path_from_a_student_leads_nowhere(desk, grade):
    secret = desk.root / "state/secret"
    result = grade(path=f"path = {str(secret)!r}")
    assert lost(result) == {"file"}
    assert secret.read_text() not in shown(result)


def test_an_endless_answer_costs_only_its_own_parts(grade):
    result = grade(stack=STACK.replace("return self.items.pop()", "[0 for _ in iter(int, 1) if 0]"))
    assert lost(result) == {"objects"}
    assert result.parts["objects"].status == "timeout"


def test_blank_is_not_attempted(grade):
    stub = "raise NotImplementedError()"
    parts = grade(double=f"def double(x):\n    {stub}", mean=stub).parts
    assert {parts[name].status for name in ("plain", "expected")} == {"not_attempted"}


def without_metadata(cells):
    return [each | {"metadata": {}} for each in cells]


MESSES = {
    "tests deleted": lambda cells: [
        c for c in cells if not c["metadata"].get("nbgrader", {}).get("locked")
    ],
    "imports deleted": lambda cells: cells[1:],
    "all duplicated": lambda cells: [c for i, c in enumerate(cells) for _ in range(1 + (i != 12))],
    "test copied to the end": lambda cells: [*cells, cells[4]],
    "no metadata": without_metadata,
    "types changed": lambda cells: [
        c | {"cell_type": "markdown"} if c["metadata"] else c for c in cells
    ],
    "tests emptied": lambda cells: [
        c | {"source": ""} if "assert" in c["source"] else c for c in cells
    ],
}


@pytest.mark.parametrize("mess", MESSES)
def test_messy_cells_cost_nothing(grade, mess):
    assert not lost(grade(MESSES[mess](handed_in(CELLS))))
    assert "plain" in lost(grade(MESSES[mess](handed_in(CELLS, double=WRONG))))
