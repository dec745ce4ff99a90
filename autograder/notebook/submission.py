"""Reads what a student handed in, a file or a folder, into a record that can travel."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from msgspec import Struct

from autograder.course import Assignment, Limits
from autograder.files import is_clutter
from autograder.notebook import choice
from autograder.notebook.cells import Cell, UnreadableError, notebook_cells, script_cells

MAX_FILES = 2000
MAX_DEPTH = 12
_ADDED_BY_NBGRADER = {"feedback", "timestamp.txt", "submission_secret.txt"}


class Submission(Struct, kw_only=True):
    name: str
    cells: list[Cell] = []
    files: dict[str, bytes] = {}  # what lies beside the notebook
    notebook: str = ""  # the file that is graded
    notes: list[str] = []
    flags: list[str] = []
    problem: str = ""  # why there is nothing to grade

    @property
    def is_script(self) -> bool:
        return self.notebook.lower().endswith(".py")

    def code(self) -> dict[int, str]:
        """Code cells by their number among all cells. A script is cell 0."""
        first = 0 if self.is_script else 1
        return {n: cell.source for n, cell in enumerate(self.cells, first) if cell.kind == "code"}

    def digest(self) -> str:
        """Changes whenever any code or data that the student's functions could use changes."""
        digest = hashlib.sha256(repr(list(self.code().values())).encode())
        for name, content in sorted(self.files.items()):
            digest.update(name.encode() + hashlib.sha256(content).digest())
        return digest.hexdigest()


def read_submission(path: Path, assignment: Assignment) -> Submission:
    """Bad content never raises: it is named in `problem`."""
    submission = Submission(name=_text(path.name or str(path)))
    try:
        if path.is_dir():
            _read_folder(submission, path, assignment)
        else:
            submission.notebook = submission.name
            submission.cells = _cells(path, assignment.course.settings.limits)
    except UnreadableError as error:
        submission.problem = f"{submission.notebook or 'The submission'} {error}."
    return submission


def _text(name: str) -> str:
    return name.encode(errors="replace").decode()


def _read(path: Path, limits: Limits) -> bytes:
    try:
        if not path.is_file():
            raise UnreadableError("is not a regular file" if path.exists() else "does not exist")
        if path.stat().st_size > limits.submission_mb << 20:
            raise UnreadableError(f"is larger than {limits.submission_mb} MB")
        return path.read_bytes()
    except OSError as error:
        raise UnreadableError(f"cannot be read ({error.strerror})") from error


def _cells(path: Path, limits: Limits) -> list[Cell]:
    data = _read(path, limits)
    is_script = path.suffix.lower() == ".py" and not data[:100].lstrip().startswith(b"{")
    return script_cells(data) if is_script else notebook_cells(data)


def _read_folder(submission: Submission, folder: Path, assignment: Assignment) -> None:
    limits = assignment.course.settings.limits
    files, size = [], 0
    for entry in _walk(folder, MAX_DEPTH):
        relative = Path(entry.path).relative_to(folder)
        if entry.is_file(follow_symlinks=False):
            files.append(relative)
            size += entry.stat().st_size
        elif not entry.is_dir(follow_symlinks=False):
            ignored = f"{_text(str(relative))} is a link or a special file, and was not read."
            submission.notes.append(ignored)
            submission.flags.append(ignored)
        if len(files) + len(submission.flags) > MAX_FILES or size > limits.submission_mb << 20:
            raise UnreadableError(f"holds more than {MAX_FILES} files or {limits.submission_mb} MB")

    candidates = choice.candidates(sorted(files), assignment.name)
    if not candidates:
        raise UnreadableError("holds no notebook (.ipynb) and no script (.py)")
    readable: dict[Path, list[Cell]] = {}
    problems: dict[Path, UnreadableError] = {}
    for path in candidates:
        try:
            readable[path] = _cells(folder / path, limits)
        except UnreadableError as error:
            problems[path] = error
    chosen, doubt = choice.choose(readable, assignment) if readable else (candidates[0], "")
    submission.notebook = _text(chosen.as_posix())
    if chosen in problems:
        raise problems[chosen]

    submission.cells = readable[chosen]
    for path, problem in problems.items():
        submission.notes.append(f"{_text(str(path))} {problem}.")
        submission.flags.append(submission.notes[-1])
    if others := [_text(str(path)) for path in readable if path != chosen]:
        submission.notes.append(f"Graded {submission.notebook}, not {', '.join(others[:5])}.")
    elif submission.notebook != assignment.handout.name:
        submission.notes.append(
            f"Graded {submission.notebook} in place of {assignment.handout.name}."
        )
    if doubt:
        submission.flags.append(_text(doubt))
    for path in files:
        if path.is_relative_to(chosen.parent) and path != chosen:
            name = _text(str(PurePosixPath(path.relative_to(chosen.parent))))
            submission.files[name] = _read(folder / path, limits)


def _walk(folder: Path, depth: int) -> Iterator[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as listing:
            for entry in listing:
                if entry.name not in _ADDED_BY_NBGRADER and not is_clutter(entry.name):
                    yield entry
                    if depth and entry.is_dir(follow_symlinks=False):
                        yield from _walk(Path(entry.path), depth - 1)
    except OSError as error:
        raise UnreadableError(f"cannot be read ({error.strerror})") from error
