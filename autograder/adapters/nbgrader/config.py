"""The course's nbgrader_config.py, through which nbgrader's commands and buttons run ours."""

from autograder.course import Course
from autograder.errors import AutograderError

_CONFIG = """\
# Written by `autograder build`. The settings themselves are in course.yml.
from autograder.classroom.formgrader import configure

configure(get_config(), __file__)  # noqa: F821
"""


def write_nbgrader_config(course: Course) -> None:
    path = course.root / "nbgrader_config.py"
    if not path.exists():
        path.write_text(_CONFIG)
    elif b"autograder.classroom.formgrader" not in path.read_bytes():
        raise AutograderError(
            "nbgrader_config.py would let nbgrader run student code unconfined; "
            "move it away, build again, and add your own settings to the end of the new one"
        )
