import shutil

import pytest

from tests.support import RIGHT, UPPER

# The clocks of Berlin went forward on 2024-03-31, so the first late day has 23 hours.
POLICY = "timezone: Europe/Berlin\nlate: {grace_minutes: 10, percent_per_day: 25, cutoff_days: 2}"
DUE = "2024-03-30 12:00"  # 11:00 UTC


def test_penalties_follow_the_local_clock_and_a_moved_date(released):
    released.configure(POLICY, due=DUE)
    times = {
        "grace": "2024-03-30 11:10",
        "late": "2024-03-30 11:11",
        "one_day": "2024-03-31 10:00",
        "two_days": "2024-03-31 10:01",
        "cut_off": "2024-04-01 10:01",
    }
    for student, time in times.items():
        released.submit(student, at=time)
    released.round()
    assert released.marks() == {"grace": 3, "late": 2, "one_day": 2, "two_days": 1, "cut_off": 0}
    assert "late penalty of 2" in released.feedback("two_days")
    released.configure(POLICY, due="2024-03-31 12:00")
    assert "the due date moved" in released.run("grade", "medians").stdout
    assert released.marks() == {"grace": 3, "late": 3, "one_day": 3, "two_days": 3, "cut_off": 1}
    with released.gradebook() as book:
        assert book.find_submission("medians", "cut_off").late_submission_penalty == 2


@pytest.mark.parametrize(("counts", "mark"), [("latest", 0), ("on_time", 1), ("best", 2)])
def test_which_attempt_counts(released, counts, mark):
    released.configure(f"{POLICY}\ncounts: {counts}", due=DUE)
    released.submit("ada", UPPER, at="2024-03-30 10:00")
    released.submit("ada", RIGHT, at="2024-03-30 15:00")
    released.submit("ada", UPPER, at="2024-03-30 16:00")
    released.round()
    assert released.marks() == {"ada": mark}


def test_extension_before_and_after_submitting(released):
    released.configure(f"{POLICY}\ncounts: on_time", due=DUE)
    released.run("extend", "medians", "ada", "2024-04-05", "09:00")
    for student in ("ada", "bob"):
        released.submit(student, UPPER, at="2024-03-30 10:00")
        released.submit(student, RIGHT, at="2024-03-31 09:00")
    released.round()
    assert released.marks() == {"ada": 3, "bob": 1}
    released.run("extend", "medians", "bob", "--days", "1")
    released.run("extend", "medians", "ada", "--remove")
    released.run("grade", "medians")
    assert released.marks() == {"ada": 1, "bob": 3}
    assert "not after" in released.run("extend", "medians", "ada", "2024-01-01", code=1).stderr


def test_a_due_minute_lasts_to_its_end_and_late_days_are_not_wasted(released):
    released.configure("late: {percent_per_day: 25}\nlate_days: 1", due="2024-03-01 12:00")
    for student, code, time in (
        ("ada", RIGHT, "12:00:59"),
        ("bob", RIGHT, "12:01:00"),
        ("cat", "", "12:01:00"),  # which earns nothing either way
    ):
        released.submit(student, code, at=f"2024-03-01 {time}")
    released.round()
    rows = released.export().values()
    assert [(r["days_late"], r["late_days_used"]) for r in rows] == [
        ("0", ""),
        ("1", "1"),
        ("1", ""),
    ]


def test_an_attempt_cannot_claim_a_time_at_which_it_was_not_there(released, tmp_path):
    released.configure("late: {percent_per_day: 25}", due="2024-03-01 12:00")
    for student in ("ada", "bob", "cat"):
        released.submit(student, at="2024-03-01 10:00")
    released.run("collect", "medians")
    released.submit("dan", at="2024-03-01 10:00")
    assert "it was not in the exchange at" in released.round()
    assert released.marks() == {"ada": 3, "bob": 3, "cat": 3, "dan": 0}

    released.submit("eve", at="2024-03-01 10:00")
    exchange = released.assignment.course.exchange
    shutil.copytree(exchange.rename(tmp_path / "old"), exchange)  # a copy proves nothing
    released.round()
    assert released.marks()["eve"] == 3


def test_work_after_a_make_up_does_not_add_to_it(released):
    released.configure(due="2024-03-01 12:00")
    released.submit("cat", UPPER, at="2024-03-01 10:00")  # which is not collected yet
    for student in ("ada", "bob", "cat"):
        released.run("adjust", "medians", student, "2")
    assert released.marks() == {"ada": 2, "bob": 2, "cat": 2}
    assert "more than all of" in released.run("adjust", "medians", "ada", "100", code=1).stderr
    released.submit("ada", UPPER)
    released.submit("bob", RIGHT)
    released.round()
    assert released.marks() == {"ada": 2, "bob": 3, "cat": 3}
