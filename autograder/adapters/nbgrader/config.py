"""The course's nbgrader_config.py, through which nbgrader's commands and buttons run ours."""

from pathlib import Path

from autograder.course import Course
from autograder.errors import AutograderError
from autograder.files import replace_file

_CONFIG = """\
# Written by `autograder build`. The settings themselves are in course.yml.
from autograder.classroom.formgrader import configure

configure(get_config(), __file__)  # noqa: F821
"""
_HOOK = b"autograder.classroom.formgrader"
_ADDITION = """

# Added by `autograder adopt`: nbgrader's commands and buttons now run autograder, and course.yml
# replaces the folders, exchange, stubs and limits above. The old file is in state/adopted.
from autograder.classroom.formgrader import configure  # noqa: E402

configure(get_config(), __file__)  # noqa: F821
"""


def config_path(root: Path) -> Path:
    return root / "nbgrader_config.py"


def kept_folder(root: Path) -> Path:
    """Return where an adopted course's old gradebook and settings are copied to."""
    return root / "state" / "adopted"


def is_switched(root: Path) -> bool:
    """Tell whether nbgrader's commands in this course run ours."""
    return config_path(root).exists() and _HOOK in config_path(root).read_bytes()


def write_nbgrader_config(course: Course) -> None:
    path = config_path(course.root)
    if not path.exists():
        path.write_text(_CONFIG)
    elif course.settings.nbgrader and not is_switched(course.root):
        kept_folder(course.root).mkdir(0o700, parents=True, exist_ok=True)
        replace_file(config_path(kept_folder(course.root)), own := path.read_bytes(), 0o600)
        replace_file(path, own + _ADDITION.encode(), path.stat().st_mode & 0o777)
    elif not is_switched(course.root):
        raise AutograderError(
            "nbgrader_config.py would let nbgrader run student code unconfined; "
            "move it away, build again, and add your own settings to the end of the new one"
        )
