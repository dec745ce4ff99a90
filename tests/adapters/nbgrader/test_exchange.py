"""The exchange and nbgrader's own commands."""

import os

import pytest

from tests.support import RIGHT, UPPER

SUITE = "tests/hidden/medians/test_medians.py"


def test_round_trip_with_the_stock_command_line(released, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    (home / "nbgrader_config.py").write_text(
        f"c.Exchange.root = {str(released.assignment.course.exchange)!r}\n"
        f"c.Exchange.cache = {str(home / 'cache')!r}\nc.CourseDirectory.course_id = 'stats'\n"
    )

    def nbgrader(command):
        released.nbgrader(command, "--student=ada", cwd=home)

    nbgrader("fetch_assignment")
    assert "sorted" not in (home / "medians/medians.ipynb").read_text()
    (home / "medians/medians.ipynb").write_bytes(released.filled(UPPER))
    nbgrader("submit")
    released.round()
    nbgrader("fetch_feedback")
    (page,) = home.glob("medians/feedback/*/medians.html")
    assert "upper middle value" in page.read_text()
    with released.gradebook() as book:
        assert book.find_submission("medians", "ada").score == 1


def test_renamed_notebook_gets_its_feedback(released):
    released.submit("ada", {"hw (1).ipynb": released.filled(RIGHT)})
    released.round()
    assert "Graded hw (1).ipynb" in released.feedback("ada")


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


def test_stock_commands_go_through_our_judge(released):
    escape = released.root / "escaped"
    released.submit("ada", f"open({str(escape)!r}, 'w')\n{UPPER}")
    for command in ("collect", "autograde", "generate_feedback", "release_feedback"):
        released.nbgrader(command)
    assert not escape.exists()
    assert released.marks() == {"ada": 1}
    assert "upper middle value" in released.feedback("ada")


def test_watch_returns_feedback_and_keeps_to_the_daily_cap(released):
    released.configure("attempts_per_day: 1")
    with released.start("grade", "medians", "--watch") as watcher:
        try:
            released.submit("ada", UPPER)
            assert any("ada: 1/4" in line for line in watcher.stdout)
            assert "upper middle value" in released.feedback("ada")
            released.submit("ada", RIGHT)
            assert any("returned" in line for line in watcher.stdout)
            assert "the limit is 1 a day" in released.feedback("ada")
        finally:
            watcher.terminate()
    assert released.marks() == {"ada": 1}
