"""Which edits to another assignment make this one's results stale."""

import pytest

from autograder.classroom.inputs import course_inputs


@pytest.mark.parametrize(
    ("line", "depends"),
    [
        ("# means are not needed", False),
        ("means = 'the word means nothing here'", False),
        ("from reference import means", True),
        ("import reference.means as m", True),
        ("from ..means.helpers import draw", True),
        ("data = open('tests/hidden/means/data.csv')", True),
        ("from reference import modes", True),
    ],
)
def test_only_what_is_used_counts(desk, line, depends):
    (desk.root / "course.yml").write_text("course_id: s\nassignments: {medians:, means:, modes:}")
    (desk.root / "tests/hidden/medians/helper.py").write_text(line)
    (desk.root / "reference/modes.py").write_text("from . import means")
    before = course_inputs(desk.assignment)
    (desk.root / "reference/means.py").write_text("edited = True")
    assert (course_inputs(desk.assignment) != before) == depends
