"""Building, releasing, collecting, grading and returning, with stock nbgrader as the student."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from ..support import RIGHT, UPPER

SOLUTION = "solutions/medians/medians.py"
SUITE = "tests/hidden/medians/test_medians.py"


def test_round_trip_with_the_stock_command_line(released, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    (home / "nbgrader_config.py").write_text(
        f"c.Exchange.root = {str(released.assignment.course.exchange)!r}\n"
        f"c.Exchange.cache = {str(home / 'cache')!r}\nc.CourseDirectory.course_id = 'stats'\n"
    )

    def nbgrader(command):
        arguments = [sys.executable, "-m", "nbgrader", command, "medians", "--student=ada"]
        subprocess.run(arguments, cwd=home, check=True, capture_output=True)

    nbgrader("fetch_assignment")
    assert "sorted" not in (home / "medians/medians.ipynb").read_text()
    (home / "medians/medians.ipynb").write_bytes(released.filled(UPPER))
    nbgrader("submit")
    released.round()
    nbgrader("fetch_feedback")
    (page,) = home.glob("medians/feedback/*/medians.html")
    assert "Upper middle" in page.read_text()
    with released.gradebook() as book:
        assert book.find_submission("medians", "ada").score == 1


def test_renamed_notebook_gets_its_feedback(released):
    released.submit("ada", {"hw (1).ipynb": released.filled(RIGHT)})
    released.round()
    assert "Graded hw (1).ipynb" in released.feedback("ada")


@pytest.mark.parametrize(
    "damage",
    [
        lambda desk: desk.edit(SOLUTION, "### END SOLUTION", ""),
        lambda desk: desk.edit(SOLUTION, " SOLUTION", " SOLUTON"),
        lambda desk: desk.edit(SOLUTION, "assert median", "import reference\nassert median"),
        lambda desk: (desk.root / "solutions/medians/mine.py").write_text(RIGHT),
        lambda desk: (desk.root / "solutions/medians/t.txt").symlink_to(desk.root / SUITE),
    ],
)
def test_build_refuses_a_leak_and_keeps_the_old_stubs(desk, damage):
    before = desk.assignment.handout.read_bytes()
    damage(desk)
    assert len(desk.run("build", code=1).stderr.splitlines()) == 1
    assert [path.read_bytes() for path in desk.assignment.handout.parent.iterdir()] == [before]


def test_stale_stubs_are_noticed(desk):
    desk.run("build", "--check")
    desk.edit(SOLUTION, "# # Medians", "# # The median")
    desk.run("build", "--check", code=1)


def test_data_file_is_released_and_cannot_be_swapped(desk):
    (desk.root / "solutions/medians/half.txt").write_text("2")
    desk.run("release", "medians", "--skip-audit")
    code = RIGHT.replace(") / 2", ") / int(open('half.txt').read())")
    desk.submit("ada", {"medians.ipynb": desk.filled(code), "half.txt": b"3"})
    desk.round()
    assert desk.marks() == {"ada": 3}


def huge(folder):
    with (folder / "big.bin").open("wb") as file:
        file.truncate(200 << 20)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda folder: (folder / "t.py").symlink_to(folder.parents[4] / SUITE), "symbolic link"),
        (lambda folder: (folder / "t.py").symlink_to("nowhere"), "symbolic link"),
        (lambda folder: os.link(folder.parents[4] / SUITE, folder / "t.py"), "hard link"),
        (lambda folder: os.mkfifo(folder / "pipe"), "FIFO"),
        (huge, "larger than 100 MB"),
    ],
)
def test_bad_entry_is_refused_for_that_student_alone(released, damage, cause):
    damage(released.submit("bad"))
    released.submit("good")
    (released.inbound / "stray").mkdir()
    (released.inbound / "odd+medians+whenever").mkdir()
    assert cause in released.round()
    assert released.marks() == {"good": 3}
    assert not (released.root / "state/attempts/medians/bad").exists()
    assert cause in released.feedback("bad")


def test_every_attempt_is_kept_and_the_latest_counts(released):
    released.submit("ada", RIGHT)
    released.submit("ada", UPPER)
    released.round()
    assert released.marks() == {"ada": 1}
    assert len(list((released.root / "state/attempts/medians/ada").iterdir())) == 2


def test_backdating_is_flagged(released):
    released.submit("ada", at="2020-01-01 10:00")
    assert "ada: backdated" in released.round()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_work_from_another_account_is_flagged_and_does_not_displace(released):
    released.submit("ada", RIGHT)
    folder = released.submit("ada", UPPER)
    for path in (folder, *folder.iterdir()):
        os.chown(path, 65534, 65534)
    assert "submitted from another account" in released.round()
    assert released.marks() == {"ada": 3}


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
    assert released.marks() == {"ada": 4, "bob": 3.5}
    assert "Well put." in released.feedback("ada")
    history = released.run("status", "medians", "--student", "ada").stdout
    assert all(why in history for why in ("first graded", "marked by hand", "the suite changed"))


def test_grader_error_is_no_zero(released):
    released.submit("ada")
    released.run("collect", "medians")
    released.edit("reference/medians.py", "statistics.median", "statistics.typo")
    assert "grader error" in released.run("grade", "medians", code=1).stderr
    assert released.export()["ada"]["score"] == ""
    assert "Held back" in released.run("return", "medians").stdout
    released.edit("reference/medians.py", "statistics.typo", "statistics.median")
    released.round()
    assert released.marks() == {"ada": 3}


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
    assert "Upper middle" in (released.root / "state/medians-report.html").read_text()


def test_stock_commands_go_through_our_judge(released):
    escape = released.root / "escaped"
    released.submit("ada", f"open({str(escape)!r}, 'w')\n{UPPER}")
    path = f"{Path(sys.executable).parent}:{os.defpath}"
    for command in ("collect", "autograde", "generate_feedback", "release_feedback"):
        arguments = [sys.executable, "-m", "nbgrader", command, "medians"]
        run = subprocess.run(arguments, cwd=released.root, capture_output=True, env={"PATH": path})
        assert run.returncode == 0, run.stderr.decode()
    assert not escape.exists()
    assert released.marks() == {"ada": 1}
    assert "Upper middle" in released.feedback("ada")


def test_watch_returns_feedback_and_keeps_to_the_daily_cap(released):
    released.configure("attempts_per_day: 1")
    with released.start("grade", "medians", "--watch") as watcher:
        try:
            released.submit("ada", UPPER)
            assert any("ada: 1/4" in line for line in watcher.stdout)
            assert "Upper middle" in released.feedback("ada")
            released.submit("ada", RIGHT)
            assert any("returned" in line for line in watcher.stdout)
            assert "the limit is 1 a day" in released.feedback("ada")
        finally:
            watcher.terminate()
    assert released.marks() == {"ada": 1}


def test_score_keeps_the_order_given(desk):
    paths = [f"{n}.py" for n in range(6)]
    for n, path in enumerate(paths):
        (desk.root / path).write_text(RIGHT if n % 2 else UPPER)
    results = json.loads(desk.run("score", "medians", *paths, "--json").stdout)
    assert [(r["submission"], r["score"]) for r in results] == list(
        zip(paths, [1, 3] * 3, strict=True)
    )
