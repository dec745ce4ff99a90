import ast

import pytest

from autograder.course import Course
from autograder.course import parse_time
from autograder.errors import AutograderError

from .support import ROOT

BASE = "course_id: 007\nassignments:\n  hw:\n"
LAYERS = ["sandbox", "derivation", "judge", "report", "audit", "classroom", "cli"]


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


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_go_one_way(layer):
    above = LAYERS[LAYERS.index(layer) + 1 :]
    forbidden = [f"autograder.{name}" for name in above] + ["reference", "tests"]
    forbidden += ["nbgrader"] * (layer != "classroom")
    for path in (ROOT / "autograder" / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                name = getattr(node, "module", None) or node.names[0].name
                assert not name.startswith(tuple(forbidden)), path
