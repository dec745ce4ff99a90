"""Tells when a stored attempt's files are no longer what was collected, by no person's choice."""

import os
from collections.abc import Mapping
from pathlib import Path

from autograder.course import Assignment
from autograder.files import is_clutter
from autograder.notebook.cells import UnreadableError, notebook_cells
from autograder.store.paths import attempt_folder
from autograder.store.records import Attempt, Graded

_ADDED = {"timestamp.txt", "submission_secret.txt"}


def inventory(files: Mapping[str, bytes]) -> dict[str, int]:
    """What `loss` compares a folder with."""
    return {
        _label(name): len(content)
        for name, content in files.items()
        if content and name not in _ADDED and not any(map(is_clutter, name.split("/")))
    }


def loss(assignment: Assignment, attempt: Attempt, graded: Graded | None = None) -> str:
    """What has become of the attempt's files, or "". Mending and renaming them is no loss."""
    folder = attempt_folder(assignment, attempt)
    try:
        found = _sizes(str(folder))
        problem = _compare(folder, found, attempt, graded, assignment.handout.name)
    except FileNotFoundError:
        problem = "is missing"
    except OSError as error:
        problem = f"cannot be read ({error.strerror})"
    return problem and f"{folder.relative_to(assignment.course.root)} {problem}"


def _compare(
    folder: Path, found: dict[str, int], attempt: Attempt, graded: Graded | None, handout: str
) -> str:
    work = {name for name, size in found.items() if size} - _ADDED
    if attempt.sizes is None:  # collected before sizes were kept
        earned = bool(graded and graded.result.score)
        gone = not any(map(_is_code, work)) if earned else not any(found.values())
        return "has been emptied" if gone else ""
    expected = {name: size for name, size in attempt.sizes.items() if _is_code(name)}
    renamed = any(name not in attempt.sizes for name in work)
    for name, size in expected.items():
        if name not in work:
            spare = name.endswith(".ipynb") and name != handout and handout in work
            if not (renamed or spare):
                return f"has lost {name}"
        elif name.endswith(".ipynb") and found[name] != size:
            try:
                notebook_cells((folder / name).read_bytes())
            except UnreadableError as error:
                return f"has changed: {name} {error}"
    return "has been emptied" if not work and (attempt.sizes or not found) else ""


def _sizes(folder: str, prefix: str = "") -> dict[str, int]:
    sizes = {}
    with os.scandir(folder) as entries:
        for entry in entries:
            if is_clutter(entry.name):
                continue
            if entry.is_dir(follow_symlinks=False):
                sizes |= _sizes(entry.path, f"{prefix}{entry.name}/")
            elif entry.is_file(follow_symlinks=False):
                os.close(os.open(entry.path, os.O_RDONLY))
                sizes[_label(prefix + entry.name)] = entry.stat().st_size
    return sizes


def _is_code(name: str) -> bool:
    return name.lower().endswith((".ipynb", ".py"))


def _label(name: str) -> str:
    return name.encode(errors="replace").decode()  # JSON holds no lone surrogate
