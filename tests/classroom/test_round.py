"""Collecting, grading and returning, with stock nbgrader as the student."""

import html

from tests.support import RIGHT, UPPER

SUITE = "tests/hidden/medians/test_medians.py"


def test_every_attempt_is_kept_and_the_latest_counts(released):
    released.submit("ada", RIGHT)
    released.submit("ada", UPPER)
    released.round()
    assert released.marks() == {"ada": 1}
    assert len(list((released.root / "state/attempts/medians/ada").iterdir())) == 2


def test_only_what_changed_is_graded_again(released):
    released.submit("ada", UPPER)
    released.submit("bob", RIGHT)
    released.round()
    assert "Graded 0 of 2" in released.run("grade", "medians").stdout
    released.submit("bob", RIGHT + "\n# again")
    assert "Graded 1 of 2" in released.round()
    released.edit("reference/medians.py", "import statistics", "import statistics  # edited")
    assert "Graded 2 of 2" in released.round()
    released.configure("limits: {test_seconds: 2}")
    assert "Graded 2 of 2" in released.round()


def test_regrade_shows_moves_and_keeps_hand_marks(released):
    released.submit("ada", UPPER, "With outliers.")
    released.submit("bob", UPPER)
    released.round()
    released.mark_by_hand("ada", "written", 1, "Well put.")
    released.mark_by_hand("bob", "median", 2.5)
    released.run("grade", "medians")
    released.edit(SUITE, '"median", points=1', '"median", points=2')
    with (released.root / SUITE).open("a") as file:
        file.write("@pytest.mark.part('one', function='median')\n")
        file.write("def test_one(student): assert student.median([4]) == 4\n")

    def state():
        return {p: p.read_bytes() for p in (released.root / "state").rglob("*") if p.is_file()}

    before = state()
    line = "ada: 2 → 4 (median 1 → 2, one none → 1): the suite changed"
    assert line in released.run("grade", "medians", "--dry-run").stdout
    assert state() == before
    assert line in released.round()
    assert released.marks() == {"ada": 4, "bob": 4.3333}  # bob's 2.5 of 3 is now of 4
    assert "Well put." in released.feedback("ada")
    history = released.run("status", "medians", "--student", "ada").stdout
    assert all(why in history for why in ("first graded", "marked by hand", "the suite changed"))


def test_grader_error_is_no_zero(desk):
    desk.edit("reference/medians.py", "statistics.median", "statistics.typo")
    desk.run("release", "medians", "--skip-audit")
    desk.submit("ada")
    desk.run("collect", "medians")
    assert "grader error" in desk.run("grade", "medians", code=1).stderr
    assert "A grader error in medians for ada, to be tried again" in desk.run("status").stderr
    assert desk.export()["ada"]["score"] == ""
    assert "Held back" in desk.run("return", "medians").stdout
    desk.edit("reference/medians.py", "statistics.typo", "statistics.median")
    desk.round()
    assert desk.marks() == {"ada": 3}


def test_students_text_stays_text(released):
    (released.root / "roster.csv").write_text('id,last_name,first_name\nada,"=1+1, Jr.",<b>A\n')
    released.run("roster", "roster.csv")
    released.submit("ada", "def median(v): raise ValueError('<script>')", "<script>x</script>")
    released.round()
    released.run("report", "medians", "-o", "report.html")
    for page in (released.feedback("ada"), (released.root / "report.html").read_text()):
        assert "<script" not in page
        assert "<b>A" not in page
    assert released.export()["ada"]["last_name"] == "'=1+1, Jr."


def test_status_and_report(released):
    (released.root / "roster.csv").write_text("id\nada\nbob\ncat\n")
    released.run("roster", "roster.csv")
    released.submit("ada", UPPER, "Outliers.")
    released.submit("bob", UPPER)
    released.submit("eve")
    released.round()
    status = released.run("status", "medians").stdout
    for line in (
        "Missing\n  cat",
        "eve: not on the roster",
        "Waiting for a person\n  ada: written",
    ):
        assert line in status
    released.run("report", "medians")
    assert "upper middle value" in (released.root / "state/medians-report.html").read_text()


def test_page_gives_the_rate_and_base_of_a_late_penalty(released):
    released.configure("late: {percent_per_day: 20, cutoff_days: 3}", due="2024-03-01 12:00")
    for student, code, day in (("ada", RIGHT, 3), ("bob", UPPER, 3), ("cat", RIGHT, 9)):
        released.submit(student, code, at=f"2024-03-0{day} 11:00")
    released.round()
    ada, bob, cat = (html.unescape(released.feedback(who)) for who in ("ada", "bob", "cat"))
    rule = "20% of the assignment's 4 points a day, for 2 days"
    assert f"You earned 3, less a late penalty of 1.6: {rule}." in ada
    assert f"penalty of 1: {rule}, but no more than you earned." in bob
    assert "penalty of 3: work that is more than 3 days late earns 0." in cat
