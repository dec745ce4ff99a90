import os
from unittest.mock import patch

from autograder.course import Course
from autograder.live_course import LiveCourse

WHOLE = "course_id: c\nassignments:\n  hw:\n    due: 2030-01-01\n    marks_after: published\n"


def test_a_half_written_or_mistyped_file_lifts_no_hold(tmp_path):
    (path := tmp_path / "course.yml").write_text(WHOLE)
    live = LiveCourse(Course.load(tmp_path))
    for text in [WHOLE.replace("after", "afer"), *(WHOLE[:n] for n in range(len(WHOLE)))]:
        path.write_text(text)
        assert live().assignment("hw").settings.marks_after == "published", text

    edited = WHOLE.replace("2030", "2031")
    path.write_text(edited.rpartition("    marks")[0])
    with patch("time.sleep", lambda seconds: path.write_text(edited)):  # the editor goes on
        assert live().assignment("hw").settings.marks_after == "published"
    assert live().assignment("hw").settings.due == "2031-01-01"

    path.write_text(edited.rpartition("    marks")[0])
    os.utime(path, (0, 0))  # it has been so for long
    assert live().assignment("hw").settings.marks_after is None
