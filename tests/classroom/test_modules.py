"""A round of an assignment that is one module, with large data and parts that are not shown."""

import json

import pytest

from autograder.classroom.inputs import course_inputs
from autograder.course import Course
from autograder.files import digest, digest_files, list_tree, write_tree
from autograder.notebook.layout import handout_layout, source_layout
from autograder.workers.bundle import bundle
from tests.support import Desk

MODULE = '''\
"""Sizes."""
import os

def size():
    ### BEGIN SOLUTION
    with open("data/big.bin", "rb") as file:
        return file.read(1)[0] + os.path.getsize(file.name)
    ### END SOLUTION

def about():
    return __name__, os.path.basename(__file__), __doc__

if __name__ == "__main__":
    del size
'''
SUITE = """\
import work

def visibility(when):
    return lambda test: setattr(test, "__visibility__", when) or test

def test_size(): assert work.size() == 7 + (9 << 20)
def test_about(): assert work.about() == ("work", "work.py", "Sizes.")
@visibility("hidden")
def test_never(): assert work.size() > 0
@visibility("after_due_date")
def test_later(): assert work.size() > 0
"""
VANDAL = """
while True: pass
open("data/big.bin", "r+b").write(b"0")
open(os.path.dirname(os.path.realpath("data/big.bin")) + "/../../../solutions/work/work.py")
"""
LIMITS = {"submission_mb": 1, "scratch_mb": 1, "statement_seconds": 0.2}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("modules"), "work")
    files = {"solutions/work/work.py": MODULE, "tests/hidden/work/test_work.py": SUITE}
    write_tree(desk.root, {name: text.encode() for name, text in files.items()})
    write_tree(desk.root, {"solutions/work/data/big.bin": b"\7" * (9 << 20)})
    desk.configure(due="2999-01-01", limits=LIMITS)
    assert not desk.run("release", "work", "--skip-audit").stderr
    cover = {"work.ipynb": desk.assignment.handout.read_bytes()}
    desk.submit("abe", cover | {"work.py": (MODULE + VANDAL).encode()})
    desk.submit("ada", cover | {"work.py": MODULE.encode()})
    desk.round()
    return desk


def test_a_module_is_graded_as_one_and_its_feedback_is_fetched(course):
    assert course.marks() == {"abe": 4, "ada": 4}
    assert "Skipped" not in course.feedback("ada")
    assert "work.py, line 16: it had not finished after 0.2 s" in course.feedback("abe")


def test_data_is_not_stored_again_and_cannot_be_changed(course):
    assert len(list(course.inbound.glob("*/data/big.bin"))) == 2
    assert not list(course.root.glob("state/attempts/**/big.bin"))
    assert course.feedback("abe").count("PermissionError") == 2
    assert set((course.assignment.released / "data/big.bin").read_bytes()[:9]) == {7}


def test_data_has_the_digest_that_stored_results_hold_and_a_change_is_noticed(course):
    files = list(list_tree(course.assignment.released).items())
    for some in (files, []):
        assert digest_files(some) == digest([(name, path.read_bytes()) for name, path in some])
    before = course_inputs(course.assignment)["handout"]
    for last in (b"\0", b"\7"):
        with (course.assignment.released / "data/big.bin").open("r+b") as file:
            file.seek(-1, 2)
            file.write(last)
        assert (course_inputs(course.assignment)["handout"] == before) == (last == b"\7")


def test_parts_are_shown_only_as_their_visibility_allows(course):
    page = course.feedback("ada")
    assert "Some parts are not shown" in page
    assert ("2<span> / 2" in page, "test_later" in page, "test_never" in page) == (1, 0, 0)
    course.configure(due="2000-01-01", limits=LIMITS)
    course.run("return", "work")
    page = course.feedback("ada")
    assert ("3<span> / 3" in page, "test_later" in page, "test_never" in page) == (1, 1, 0)


def test_loose_files_are_scored_and_a_hidden_part_gives_no_feedback(course):
    cells = [{"cell_type": "code", "source": MODULE.replace("del size", "pass")}]
    loose = {"work.py": MODULE.replace("return file", "return 0 * file").replace(" + os", " * os")}
    loose["old.ipynb"] = json.dumps({"cells": cells})
    write_tree(course.root, {name: text.encode() for name, text in loose.items()})
    module, notebook = json.loads(course.run("score", "work", *loose, "--json").stdout)
    assert (module["score"], module["max_score"], module["flags"]) == (1, 4, [])
    assert module["parts"]["test_size"]["message"]
    assert not module["parts"]["test_never"]["message"]
    assert notebook["score"] == 3


def test_a_handout_built_as_a_notebook_stays_one_until_it_is_built_again(tmp_path):
    files = {"solutions/work/work.py": MODULE.encode(), "assignments/work/work.ipynb": b"{}"}
    write_tree(tmp_path, files | {"assignments/work/notes.txt": b""})
    (desk := Desk(tmp_path, "work")).configure()
    assert source_layout(desk.assignment).main == "work.py"
    assert handout_layout(desk.assignment).is_one_notebook


def test_an_assignments_limits_complete_the_courses_and_reach_its_bundle(desk, tmp_path):
    desk.configure("limits: {memory_mb: 300, test_seconds: 9}")
    before = course_inputs(desk.assignment)
    desk.configure("limits: {memory_mb: 300}", limits={"test_seconds": 9})
    assert course_inputs(desk.assignment) == before
    write_tree(tmp_path / "away", bundle(desk.assignment))
    limits = Course.load(tmp_path / "away").assignment("medians").limits
    assert (limits.memory_mb, limits.test_seconds) == (300, 9)
