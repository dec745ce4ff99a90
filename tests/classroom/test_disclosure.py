"""What a student may know of short questions, and what staff are told of flaky tests."""

import re
from datetime import UTC, datetime
from unittest.mock import patch

import pytest
from bs4 import BeautifulSoup

from autograder import times
from tests.stock import cell, notebook
from tests.support import RIGHT, Desk, copies_of_the_guide, course_of

SOLUTION = (
    "".join(
        f"# %%\n{name} = None\n### BEGIN SOLUTION\n{name} = 'c'\n### END SOLUTION\n"
        for name in ("first", "second")
    )
    + "# %%\ndef double(x):\n    ### BEGIN SOLUTION\n    return 2 * x\n    ### END SOLUTION\n"
)
SUITE = """\
import pytest
@pytest.mark.part("first")
def test_first(student): assert student.first == "c"
@pytest.mark.part("second")
def test_second(student): assert student.second == "c"
@pytest.mark.part("double")
def test_double(student): assert student.double(2) == 4
"""
DOUBLE = "\ndef double(x):\n    return 2 * x\n"


@pytest.fixture
def quiz(tmp_path):
    desk = course_of(tmp_path, SOLUTION, {"test_work.py": SUITE})
    desk.run("release", "work", "--skip-audit")
    return desk


def text(desk, student):
    page = " ".join(BeautifulSoup(desk.feedback(student), "html.parser").get_text(" ").split())
    return re.sub(rf"{student}|Submitted [^.]*", "", page)


def at(clock):
    return patch.object(times, "now", lambda: datetime.fromisoformat(clock).replace(tzinfo=UTC))


def test_a_short_question_shows_only_that_it_is_answered_until_it_is_due(quiz):
    quiz.configure("late: {grace_minutes: 10}", due="2099-01-01 12:00")
    for student, choice in (("ada", "c"), ("bob", "a")):
        quiz.submit(student, {"work.ipynb": notebook([cell(f"first = {choice!r}{DOUBLE}")])})
    quiz.round()
    assert quiz.marks() == {"ada": 2, "bob": 1}
    assert text(quiz, "ada") == text(quiz, "bob")
    assert re.search(r"1 / 1.*Answered: first.*Not answered yet: second", text(quiz, "ada"))
    quiz.run("score", "work", "students/bob/work", "--feedback", "pages")
    assert "1<span> / 1" in (quiz.root / "pages/work.html").read_text()
    for clock, total in (("2099-01-01 12:10:59", "1 / 1"), ("2099-01-01 12:11:01", "2 / 3")):
        with at(clock):
            quiz.run("collect", "work")  # which brings all that is due up to date
        assert total in text(quiz, "ada")

    quiz.configure(due="2099-01-01 12:00", short_questions="at_once")
    quiz.run("return", "work")
    assert "1 / 3" in text(quiz, "bob")


def test_staff_are_told_of_a_mark_that_flips_on_unchanged_code(tmp_path):
    suite = (
        "import pytest\n@pytest.mark.part('double')\ndef test_double(student, rng):\n"
        "    x = rng.uniform(-1, 1)\n    assert student.double(x) == 2 * x\n"
    )
    desk = course_of(tmp_path, SOLUTION, {"test_work.py": suite})
    desk.run("release", "work", "--skip-audit")
    desk.configure(counts="best")
    for number in range(24):  # each draws another input, and half of all inputs show the fault
        code = f"first = {number}\ndef double(x):\n    return 2 * abs(x)\n"
        desk.submit("ada", {"work.py": code.encode()})
    for code in (DOUBLE.replace("2 *", "3 *"), DOUBLE):
        desk.submit("bob", {"work.py": code.encode()})
    desk.round()
    flags = desk.run("status", "work").stdout.partition("Flagged")[2]
    assert "the test of double may be flaky: the same code got 1 and 0" in flags
    assert flags.count("flaky") == 1


def test_a_held_mark_does_not_show_through_the_late_days_that_it_leaves(tmp_path):
    copies_of_the_guide(tmp_path, ["held", "open"])
    (tmp_path / "course.yml").write_text(
        "course_id: stats\nlate: {percent_per_day: 25}\nlate_days: 1\nassignments:\n"
        "  held: {due: 2024-03-01 12:00, marks_after: published}\n  open: {due: 2024-03-08 12:00}\n"
    )
    held, later = Desk(tmp_path, "held"), Desk(tmp_path, "open")
    for desk, day, bobs in ((held, "01", ""), (later, "08", RIGHT)):
        desk.run("release", desk.name, "--skip-audit")
        for student, code in (("ada", RIGHT), ("bob", bobs)):
            desk.submit(student, code, at=f"2024-03-{day} 13:00")
        desk.round()
    assert later.marks() == {"ada": 2, "bob": 3}
    assert text(later, "ada") == text(later, "bob")
    held.run("publish", "held")
    assert "3 / 4" in text(later, "bob")
