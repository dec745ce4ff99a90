"""What a test hands to student code either works, or is explained in a whole sentence."""

from tests.judge.graded import course_with, lost, scores


def test_change_to_an_object_that_the_handout_does_not_name_is_told_in_full(tmp_path):
    suite = """
class Cart:
    rate = 2
def test_total(student): assert student.total(Cart()) == 2
"""
    desk = course_with(tmp_path, "def total(cart): return cart.rate", suite)
    result = scores(desk, ada="def total(cart): cart.rate = 3; return 2")["ada"]
    assert result["parts"]["test_total"]["message"] == (
        "Your code changed one of the test's own objects in a way that it should not."
    )


def test_file_of_a_shared_fixture_can_be_read_even_after_a_crash(tmp_path):
    suite = """
import pytest
@pytest.fixture(scope="session")
def path(tmp_path_factory):
    file = tmp_path_factory.mktemp("data") / "a.txt"
    file.write_text("ab")
    return str(file)
def test_before(student, path): assert student.size(path) == 2
def test_stop(student): assert student.stop() == 0
def test_after(student, path): assert student.size(path) == 2
"""
    right = "def size(path): return len(open(path).read())\ndef stop(): return 0"
    crashing = right.replace("return 0", "import os; os._exit(1)")
    results = scores(course_with(tmp_path, right, suite), ada=right, bob=crashing)
    assert (lost(results["ada"]), lost(results["bob"])) == ([], ["test_stop"])


def test_argument_that_is_too_large_is_told_the_limit_and_the_remedy(tmp_path):
    suite = "import numpy\ndef test_size(student): assert student.size(numpy.ones(5))"
    desk = course_with(tmp_path, "def size(values): return len(values)", suite)
    (desk.assignment.suite / "test_work.py").write_text(suite.replace("5", "5_000_000"))
    output = desk.run("build", code=1).output
    assert "at most 32 MB of arrays" in output
    assert "pass the file's path" in output
