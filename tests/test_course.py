import pytest

from autograder.course import Course, Late
from autograder.errors import AutograderError
from autograder.times import parse_time

BASE = "course_id: 007\nassignments:\n  hw:\n"


def load(folder, text):
    (folder / "course.yml").write_text(text)
    return Course.load(folder)


def test_ids_stay_text_and_the_course_is_found_from_below(tmp_path):
    load(tmp_path, "\ufeff" + BASE.replace("\n", "\r\n"))
    assert Course.find(tmp_path / "a" / "b").settings.course_id == "007"


@pytest.mark.parametrize(
    "due",
    ["2027-02-01 21:00", "2027/2/1 9:00 pm", "1 Feb 2027 21:00", "2027-02-01T22:00+01:00"],
)
def test_time_and_choice_as_people_type_them(tmp_path, due):
    course = load(tmp_path, f"{BASE}    due: {due}\nfeedback: Hints")
    assert course.settings.feedback == "hints"
    moment = parse_time(course.assignment("hw").settings.due, course.zone)
    assert moment.isoformat() == "2027-02-01T21:00:00+00:00"


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("assignments: {}", "course_id is missing"),
        (f"{BASE}limits: {{memory: 1}}", "limits.memory "),
        (f"{BASE}limits: {{test_seconds: soon}}", "limits.test_seconds"),
        (f"{BASE}limits: {{test_seconds: 0}}", "test_seconds must be a plain number, above 0"),
        (
            f"{BASE}    late: {{cutoff_days: 1.5}}",
            "assignments.hw.late.cutoff_days must be a plain w",
        ),
        (f"{BASE}late: 3", "late must hold lines"),
        (f"{BASE}    due: 01/02/2027", "assignments.hw.due"),
        (f"{BASE}    due: 2027-03-28 02:30\ntimezone: Europe/Berlin", "skip or repeat"),
        (f"{BASE}timezone: Mars", "timezone"),
        (f"{BASE}feedback: all", "feedback must be"),
        (f"{BASE}version: 2", "version"),
        (f"{BASE}course_id: x", "course_id is given twice"),
        (f"{BASE}  ../up:", "assignments.../up"),
    ],
)
def test_mistake_names_its_key(tmp_path, text, key):
    with pytest.raises(AutograderError) as raised:
        load(tmp_path, text)
    assert key in str(raised.value)


def test_assignment_keeps_the_late_rules_that_it_does_not_change(tmp_path):
    text = f"{BASE}    late: {{cutoff_days: , grace_minutes: 5}}\n"
    course = load(tmp_path, text + "late: {percent_per_day: 10, cutoff_days: 3}")
    assert course.assignment("hw").settings.late == Late(5, 10, None)
