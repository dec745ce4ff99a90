"""A simulated term with independently worked marks, and the same total on every screen."""

import csv
import io
import random
import re
from datetime import UTC, datetime, timedelta

import pytest
from bs4 import BeautifulSoup

from autograder.adapters.nbgrader.mirror import open_classroom
from autograder.classroom.actions import give_marks
from autograder.classroom.filing import file_attempts
from autograder.classroom.reconcile import catch_up
from autograder.classroom.releases import set_parts
from autograder.course import Course
from autograder.files import write_tree
from autograder.results import PartResult, Result
from autograder.store.hand_marks import Place
from autograder.store.records import Graded, HandMark, Incoming, Part
from tests.stock import answer, cell, check, handed_in, notebook
from tests.support import Desk

COURSE = """\
course_id: stats
late: {percent_per_day: 10}
late_days: 2
categories:
  homework: {weight: 60, drop_lowest: 1}
  project: {weight: 40%}
letters: {A: 90, B: 75, C: 60, F: 0}
assignments:
  hw1: {due: 2024-03-01 12:00, category: homework, sections: {Evening: 2024-03-03 12:00}}
  hw2: {due: 2024-03-08 12:00, category: homework}
  hw3: {due: 2024-03-15 12:00, category: homework}
  final: {due: 2024-04-01 12:00, category: project, groups: yes}
"""
ROSTER = """\
id;first_name;last_name;Group;Section
ada;Simulated;One;Team 01;Day
bob;Simulated;Two;team 1;Day
cat;Simulated;Three;Team 2;evening
dan;Simulated;Four;Team 2;Evening
"""
CELLS = [
    answer("x", "### BEGIN SOLUTION\nx = 2\n### END SOLUTION"),
    check("some", "assert x >= 1", 4),
    check("all", "assert x >= 2", 4),
    cell("Why?", kind="markdown"),
    cell("Because.", "why", "markdown", 2, grade=True, solution=True),
]
SUBMITTED = {  # x, and the day; every answer to `why` is marked 2, unless it is blank
    "hw1": {"ada": (2, "03-01"), "bob": (2, "03-04"), "cat": (1, "03-03"), "dan": (2, "03-04")},
    "hw2": {"ada": (1, "03-08"), "bob": (2, "03-09"), "cat": (2, "03-10")},
    "hw3": {"ada": (2, "03-15"), "bob": (1, "03-15"), "dan": (1, "03-17")},
    "final": {"ada": (1, "03-30"), "bob": (2, "03-31"), "dan": (1, "04-03")},
}
MARKS = {
    # bob: 3 days late, of which 2 are free; then a day with none left. cat: a later section, then
    # an extension. dan: a free day; then 2 days, of which 1 is free. Team 2 has cat's extension.
    "hw1": {"ada": 10, "bob": 9, "cat": 6, "dan": 10},
    "hw2": {"ada": 6, "bob": 9, "cat": 10},
    "hw3": {"ada": 10, "bob": 6, "dan": 5},
    "final": {"ada": 8.5, "bob": 10, "cat": 6, "dan": 6},
}
TOTALS = {
    "ada": ("94", "A"),  # .6 * 20/20 + .4 * 8.5/10
    "bob": ("94", "A"),  # .6 * 18/20 + .4 * 10/10
    "cat": ("84", "B"),  # hw3 is excused: .6 * 10/10 + .4 * 6/10
    "dan": ("69", "C"),  # the missing hw2 is dropped: .6 * 15/20 + .4 * 6/10
}


def screens(desk, student):
    """The mark and its maximum, as each screen gives them."""
    name, state = desk.name, desk.root / "state"
    row = desk.export()[student]
    status = re.search(r": (\S+) of (\S+)", desk.run("status", name, "--student", student).stdout)
    page = BeautifulSoup(
        (state / f"feedback/{student}/{name}/{name}.html").read_text(), "html.parser"
    )
    sheet = (state / f"autograded/{student}/{name}/{name}.ipynb").read_text()
    with desk.gradebook() as book:
        theirs = book.find_submission(name, student)
        net = round(theirs.score - theirs.late_submission_penalty, 6), theirs.max_score
    shown = [
        (row["score"], row["max_score"]),
        status.groups(),
        page.select_one(".total").text.split(" / "),
        re.search(r"Total (\S+) of ([\d.]*\d)", sheet).groups(),
        net,
    ]
    return {(float(mark), float(most)) for mark, most in shown}


def course_rows(desk):
    return {row["id"]: row for row in csv.DictReader(io.StringIO(desk.run("export").stdout))}


def test_a_term_adds_up(tmp_path):
    files = {f"solutions/{name}/{name}.ipynb": notebook(CELLS) for name in SUBMITTED}
    files["solutions/hw2/hw2.ipynb"] = notebook(CELLS).replace(b"x >= 1", b"x >= 1.5")  # a slip
    write_tree(tmp_path, files | {"course.yml": COURSE.encode(), "roster.csv": ROSTER.encode()})
    desks = {name: Desk(tmp_path, name) for name in SUBMITTED}
    run = desks["final"].run
    run("roster", "roster.csv")
    run("extend", "hw2", "cat", "--days", "2")
    run("extend", "final", "cat", "2024-04-03")
    for name, desk in desks.items():
        run("release", name, "--skip-audit")
        for student, (x, day) in SUBMITTED[name].items():
            work = notebook(handed_in(CELLS, x=f"x = {x}", why=f"I am {student}."))
            desk.submit(student, {f"{name}.ipynb": work}, at=f"2024-{day} 11:00")
        desk.round()
        for student in SUBMITTED[name].keys() - ({"bob"} if name == "final" else set()):
            desk.mark_by_hand(student, "why", 2)  # for the final, in ada's boxes, on bob's work
    run("excuse", "hw3", "cat")
    run("adjust", "final", "ada", "-1.5", "--reason", "Missed the talk")
    desks["hw2"].edit("solutions/hw2/hw2.ipynb", "x >= 1.5", "x >= 1")
    assert "ada: 2 → 6 (some 0 → 4): the source changed" in run("grade", "hw2").stdout

    rows = course_rows(desks["final"])
    for name, desk in desks.items():
        run("return", name)
        for student, mark in MARKS[name].items():
            assert screens(desk, student) == {(mark, 10)}, (name, student)
            assert float(rows[student][name]) == mark
    assert {who: (row["total_percent"], row["letter"]) for who, row in rows.items()} == TOTALS
    assert (rows["cat"]["hw3"], rows["dan"]["late_days_used"]) == ("excused", "2")
    working = run("status", "--student", "dan").stdout
    assert "hw2 0/10 (missing, dropped), hw3 5/10: (10 + 5) / (10 + 10) = 75%." in working
    assert "Total: (60 × 75% + 40 × 60%) / (60 + 40) = 69%, C." in working
    page = desks["final"].feedback("ada")  # she fetches her partner's later attempt's page
    assert "I am bob." in page
    assert "Missed the talk" in page
    assert "Missed the talk" not in desks["final"].feedback("bob")

    (tmp_path / "roster.csv").write_text(ROSTER.replace("team 1", "Team 2"))
    assert "final keeps the groups that handed it in" in run("roster", "roster.csv").stderr
    assert desks["final"].marks() == MARKS["final"]
    run("roster", "roster.csv", "--groups-for", "final")
    run("grade", "final")
    assert desks["final"].export()["ada"]["raw_score"] == "4"  # her own attempt, not yet marked


@pytest.mark.parametrize("seed", range(2))
def test_every_screen_shows_the_same_total(desk, seed):
    desk.configure("late: {percent_per_day: 15, cutoff_days: 3}", due="2024-03-01 12:00")
    assignment, chance, wanted = (
        Course.load(desk.root).assignment("medians"),
        random.Random(seed),
        {},
    )
    with open_classroom(assignment.course) as room:
        set_parts(room, assignment, {"median": Part(3), "written": Part(1, written=True)})
        for student in map(str, range(25)):
            days, automatic = chance.choice([0, 0, 1, 2, 4]), chance.choice([0, 1, 3])
            time = datetime(2024, 3, 1, 11, tzinfo=UTC) + timedelta(days)
            incoming = Incoming(
                student=student, files={"medians.ipynb": desk.filled("")}, submitted=time
            )
            (attempt,) = file_attempts(room, assignment, [incoming]).new
            parts = {
                "median": PartResult(score=automatic, max_score=3, status="failed"),
                "written": PartResult(score=0, max_score=1, status="manual", answer="So."),
            }
            earned = 0
            for name, part in parts.items():
                mark = HandMark(
                    chance.choice([None, None, 0, 0.5, 5]), chance.choice([0, 0, 0.25, 2])
                )
                give_marks(room, assignment, {Place(student, attempt.id, name): (mark, 0)})
                base = part.score if mark.score is None else min(mark.score, part.max_score)
                earned += base + mark.extra_credit
            room.store.overrides.change(
                assignment, student, adjustment=(more := chance.choice([0, 0, -1, 0.5]))
            )
            result = Result.total(student, parts, notes=[], flags=[], confined=True)
            with room.store.writing():
                room.store.marks.save_results(
                    assignment, {(student, attempt.id): Graded(result, {})}
                )
            wanted[student] = round(
                max(0, (0 if days > 3 else max(0, earned - 0.6 * days)) + more), 6
            )
        catch_up(room, assignment.course)

    for student, mark in wanted.items():
        assert screens(desk, student) == {(mark, 4)}
    assert {who: float(row["medians"]) for who, row in course_rows(desk).items()} == wanted
    desk.run("report", "medians", "-o", "report.html")
    report = " ".join(
        BeautifulSoup((desk.root / "report.html").read_text(), "html.parser").stripped_strings
    )
    assert "out of 4" in report
    for label, value in (("mean", sum(wanted.values()) / 25), ("highest", max(wanted.values()))):
        assert re.search(rf"{round(value, 2):g} {label}|{label} {round(value, 2):g}\b", report)
