"""Only student code is charged, and `build` says which limit the solution needs raised."""

import re

import pytest

from tests.judge.graded import course_with, lost, scores
from tests.judge.objects.test_ordinary_suite import SAMPLES

SPIN = """
import time
def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end: pass
"""
LIBRARY = f"{SPIN}spin(0.6)"


@pytest.mark.slow
def test_work_of_the_boundary_and_of_the_test_is_not_charged(tmp_path):
    right = """
TABLE = [(n, str(n)) for n in range(20_000)]
def table(): return TABLE[:]
def size(rows): return len(rows)
def twice(f): return f() + f()
"""
    suite = f"""{SPIN}
def test_packing(student):
    for _ in range(12): assert len(student.table()) == 20_000
def test_comparing(student):
    rows = student.TABLE
    for _ in range(600): assert student.size(rows) == 20_000
def test_waiting(student): assert student.twice(lambda: spin(0.2) or time.sleep(0.2) or 1) == 2
"""
    desk = course_with(tmp_path, right, suite, "limits: {test_seconds: 0.1}")
    slow = right.replace("return len(rows)", "return spin(0.001) or len(rows)") + SPIN
    results = scores(desk, right=right, slow=slow)
    assert (lost(results["right"]), lost(results["slow"])) == ([], ["test_comparing"])


def test_librarys_import_is_not_charged_but_the_students_own_is(tmp_path, monkeypatch):
    (library := tmp_path / "libraries").mkdir()
    (library / "heavy.py").write_text(LIBRARY)
    monkeypatch.syspath_prepend(library)
    right = "def answer():\n    import heavy\n    return 1"
    own = f"open('own.py', 'w').write({LIBRARY!r})\n{right.replace('heavy', 'own')}"
    suite = "def test_answer(student): assert student.answer() == 1"
    desk = course_with(tmp_path / "course", right, suite, "limits: {test_seconds: 0.2}")
    statuses = [
        desk.score(code, "--no-sandbox")["parts"]["test_answer"]["status"] for code in (right, own)
    ]
    assert statuses == ["passed", "timeout"]


def test_results_that_the_test_drops_do_not_add_up(tmp_path):
    suite = "def test_many(student): assert all(len(student.block()) for _ in range(30))"
    desk = course_with(tmp_path, right := "def block(): return bytes(250_000)", suite)
    assert lost(scores(desk, right=right)["right"]) == []


@pytest.mark.slow
def test_numerical_gradient_check_of_a_network(tmp_path):
    right, suite = ((SAMPLES / name).read_text() for name in ("two_layers.py", "gradients.py"))
    desk = course_with(tmp_path, right, suite)
    results = scores(desk, right=right, wrong=right.replace("self.decay * w2", "0"))
    assert (lost(results["right"]), results["right"]["flags"]) == ([], [])
    assert lost(results["wrong"]) == ["test_gradients-2"]


LOW = {"test_seconds": 0.2, "load_seconds": 0.2, "memory_mb": 64, "scratch_mb": 1}
SLOW = pytest.mark.slow


@pytest.mark.parametrize(
    ("top", "body", "key"),
    [
        ("pass", "spin(0.5)", "test_seconds"),
        pytest.param("DONE = spin(1)", "DONE", "load_seconds", marks=SLOW),
        pytest.param("pass", "bytearray(200 << 20)", "memory_mb", marks=SLOW),
        pytest.param("pass", "open('table', 'wb').write(bytes(3 << 20))", "scratch_mb", marks=SLOW),
    ],
)
def test_build_says_which_limit_to_raise_and_that_is_enough(tmp_path, top, body, key):
    suite = "def test_answer(student): assert student.answer() == 1"
    code = f"{SPIN}TOP = 0\ndef answer():\n    'BODY'\n    return 1"
    desk = course_with(tmp_path, code, suite, f"limits:\n  {key}: {LOW[key]}")
    desk.edit("solutions/work/work.py", "TOP = 0", top)
    desk.edit("solutions/work/work.py", "'BODY'", body)
    ((named, value),) = re.findall(r"limits\.(\w+) to (\d+)", desk.run("build").stderr)
    assert named == key
    desk.edit("course.yml", f"{key}: {LOW[key]}", f"{key}: {value}")
    assert not desk.run("build").stderr


@pytest.mark.slow
def test_build_names_a_tests_own_limit(tmp_path):
    suite = "import pytest\n@pytest.mark.part('f', seconds=0.1)\ndef test(student): student.f()"
    desk = course_with(tmp_path, f"{SPIN}def f(): pass", suite)
    desk.edit("solutions/work/work.py", "def f(): pass", "def f(): spin(0.4)")
    assert "Raise `seconds` to 1 in the test's `part` mark" in desk.run("build").stderr


@pytest.mark.slow
def test_build_names_the_limit_for_a_test_cell(tmp_path):
    suite = "def test(student): student.f()"
    desk = course_with(tmp_path, f"{SPIN}def f(n=0): spin(n)", suite, "limits: {cell_seconds: 0.3}")
    with (tmp_path / "solutions/work/work.py").open("a") as file:
        file.write('\n# %% nbgrader={"grade": true, "grade_id": "slow", "points": 1}\nf(0.7)\n')
    assert "Raise limits.cell_seconds to 2 in course.yml" in desk.run("build").stdout
