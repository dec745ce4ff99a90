"""Tells when a stored attempt's files are no longer what was collected, by no person's choice."""

import os
import re
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from autograder.course import Assignment
from autograder.files import is_clutter
from autograder.notebook.cells import UnreadableError, notebook_cells, script_cells
from autograder.store.paths import attempt_folder
from autograder.store.records import Attempt, Graded

_ADDED = {"timestamp.txt", "submission_secret.txt"}
_CODE = re.compile(r"(?i)\.(py|ipynb(\.json|\.txt)?)$")
_HEAD = 1 << 18  # bytes of a notebook or script that are read at every look


def checksums(files: Mapping[str, bytes]) -> dict[str, int]:
    """Return a checksum of each file, with which `describe_loss` later compares the folder."""
    return {
        _label(name): zlib.crc32(content[:_HEAD], len(content))
        for name, content in files.items()
        if content and name not in _ADDED and not any(map(is_clutter, name.split("/")))
    }


def describe_loss(assignment: Assignment, attempt: Attempt, graded: Graded | None = None) -> str:
    """Say what has become of the attempt's files, or return "". A mended file is no loss."""
    folder = attempt_folder(assignment, attempt)
    try:
        found = dict(_files(str(folder)))
        if not found:
            problem = "has been emptied"
        elif attempt.checksums is None:
            problem = _against_result(found, graded)
        else:
            problem = _against_checksums(found, attempt.checksums, assignment.handout.name)
    except FileNotFoundError:
        problem = "is missing"
    except OSError as error:
        problem = f"cannot be read ({error.strerror})"
    return problem and f"{folder.relative_to(assignment.course.root)} {problem}"


def _against_checksums(found: dict[str, str], expected: dict[str, int], handout: str) -> str:
    renamed = any(name not in expected and name not in _ADDED for name in found)
    for name in filter(_CODE.search, expected):
        if name not in found:
            spare = name.endswith(".ipynb") and name != handout and handout in found
            if not (renamed or spare):
                return f"has lost {name}"
            continue
        with Path(found[name]).open("rb") as file:
            changed = (
                zlib.crc32(file.read(_HEAD), os.fstat(file.fileno()).st_size) != expected[name]
            )
        if changed and not _is_readable(found[name]):
            return f"has a damaged {name}"
    return ""


def _against_result(found: dict[str, str], graded: Graded | None) -> str:
    """Look for a loss without checksums, where only an earlier result shows there was work."""
    if graded and any(part.score or part.answer for part in graded.result.parts.values()):
        code = [path for name, path in found.items() if _CODE.search(name)]
        if not any(map(_is_readable, code)):
            return "no longer holds the notebook that was graded"
    return ""


def _files(folder: str, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yield the name and path of each file that is not empty. Raise if one cannot be opened."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if is_clutter(entry.name):
                continue
            if entry.is_dir(follow_symlinks=False):
                yield from _files(entry.path, f"{prefix}{entry.name}/")
            elif entry.is_file(follow_symlinks=False) and entry.stat().st_size:
                os.close(os.open(entry.path, os.O_RDONLY))
                yield _label(prefix + entry.name), entry.path


def _is_readable(path: str) -> bool:
    content = Path(path).read_bytes()
    try:
        if not path.lower().endswith(".py"):
            notebook_cells(content)
            return True
        script_cells(content)
    except UnreadableError:
        return False
    return b"\0" not in content


def _label(name: str) -> str:
    return name.encode(errors="replace").decode()  # JSON holds no lone surrogate
