"""Reads what a student handed in, a file or a folder, into a record that can travel."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path, PurePosixPath

from msgspec import Struct
from msgspec.structs import replace

from autograder.course import Assignment, Limits
from autograder.notebook import choice
from autograder.notebook.canonical import canonical_code
from autograder.notebook.cells import Cell, UnreadableError, cells_of
from autograder.notebook.folders import ADDED_BY_NBGRADER, MAX_FILES, walk
from autograder.notebook.layout import Layout, handout_layout
from autograder.words import storable

_NOT_WORK = {"feedback", *ADDED_BY_NBGRADER}


class Submission(Struct, kw_only=True):
    name: str
    cells: list[Cell] = []
    files: dict[str, bytes] = {}  # what lies beside the notebook
    notebook: str = ""  # the file that is graded
    notes: list[str] = []
    flags: list[str] = []
    problem: str = ""  # why there is nothing to grade
    # The rest is for assignments that are more than one notebook. Names are the handout's.
    main: str = ""  # what `cells` stand for
    others: dict[str, list[Cell]] = {}  # the other files that students write; also in `files`
    missing: dict[str, str] = {}  # why one of them is not there
    data: dict[str, str] = {}  # the paths of a handout's or solution's large files

    @property
    def is_script(self) -> bool:
        return self.notebook.lower().endswith(".py")

    @property
    def work(self) -> dict[str, list[Cell]]:
        """The cells of each file. A lone notebook goes by the name ""."""
        return {self.main: self.cells, **self.others}

    def numbered(self, file: str) -> dict[int, Cell]:
        """A script or module is cell 0."""
        is_script = self.is_script if file == self.main else file.endswith(".py")
        return dict(enumerate(self.work[file], 0 if is_script else 1))

    def code(self, file: str | None = None) -> dict[int, str]:
        """Code cells by their number among all cells, by default of the main file."""
        cells = self.numbered(self.main if file is None else file)
        return {n: cell.source for n, cell in cells.items() if cell.kind == "code"}

    def all_cells(self) -> list[Cell]:
        return [cell for cells in (*self.others.values(), self.cells) for cell in cells]

    def all_code(self) -> list[str]:
        return [cell.source for cell in self.all_cells() if cell.kind == "code"]

    def extended(self, cell: Cell, name: str) -> "Submission":
        """With `cell` at the end of the file that defines `name`, or else of the main one."""
        definition = re.compile(rf"(?m)^(?:(?:def|class) {re.escape(name)}\b|{re.escape(name)} =)")
        homes = (
            file for file in self.work if any(map(definition.search, self.code(file).values()))
        )
        if (file := next(homes, self.main)) == self.main:
            return replace(self, cells=[*self.cells, cell])
        return replace(self, others=self.others | {file: [*self.others[file], cell]})

    def completed(self, handout: "Submission") -> "Submission":
        """With the handout's stub for each missing file, so that the rest can import it."""
        stubs = {name: handout.work[name] for name in self.missing if name in handout.work}
        if handout.main in stubs:
            cells = stubs.pop(handout.main)
            self = replace(self, main=handout.main, notebook=handout.main, cells=cells)
        return replace(self, others=self.others | stubs)

    def code_digest(self) -> str:
        """Return a digest of the code that was handed in, helper modules included.

        Comments, docstrings, layout, prose, outputs and data files do not change it.
        """
        sources = [source for file in sorted(self.work) for source in self.code(file).values()]
        for name, content in sorted(self.files.items()):
            if name.endswith(".py") and name not in self.work:
                sources.append(content.decode("utf-8-sig", errors="replace"))
        code = "".join(map(canonical_code, sources))
        return hashlib.sha256(code.encode(errors="replace")).hexdigest()


def read_submission(path: Path, assignment: Assignment, layout: Layout | None = None) -> Submission:
    """Bad content never raises: it is named in `problem`. `layout` is the handout's."""
    submission = Submission(name=storable(path.name or str(path)))
    layout, limits = layout or handout_layout(assignment), assignment.limits
    try:
        if path.is_dir():
            files = _list_folder(submission, path, layout, limits)
            if layout.is_one_notebook:
                _read_notebook(submission, path, files, assignment)
            else:
                _read_work(submission, path, files, layout, limits)
        elif layout.is_one_notebook:
            submission.notebook = submission.name
            submission.cells = _cells(path, limits)
        else:
            _read_work(submission, path.parent, [Path(path.name)], layout, limits)
    except UnreadableError as error:
        submission.problem = f"{submission.notebook or 'The submission'} {error}."
    return submission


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
    return cells_of(path.name, _read(path, limits))


def _list_folder(
    submission: Submission, folder: Path, layout: Layout, limits: Limits
) -> list[Path]:
    files, size = [], 0

    def refuse(path: str, error: OSError) -> None:
        raise UnreadableError(f"cannot be read ({error.strerror})") from error

    def is_skipped(path: str) -> bool:
        return path.rpartition("/")[2] in _NOT_WORK or layout.is_data(path)

    for found in walk(folder.resolve(), skip=is_skipped, on_error=refuse):
        if found.is_file:
            files.append(Path(found.path))
            size += found.status.st_size
        elif not found.is_folder:
            ignored = f"{storable(found.path)} is a link or a special file, and was not read."
            submission.notes.append(ignored)
            submission.flags.append(ignored)
        if len(files) + len(submission.flags) > MAX_FILES or size > limits.submission_mb << 20:
            raise UnreadableError(f"holds more than {MAX_FILES} files or {limits.submission_mb} MB")
    return sorted(files)


def _read_work(
    submission: Submission, folder: Path, files: list[Path], layout: Layout, limits: Limits
) -> None:
    """Each notebook and module stands alone: one that is missing or unreadable loses no other."""

    def peek(path: Path) -> list[Cell]:
        with suppress(UnreadableError):
            return _cells(folder / path, limits)
        return []

    found, remarks = choice.pair_up(files, layout, peek), []
    for name in layout.work:
        if (path := found.get(name)) is None:
            submission.missing[name] = "was not handed in"
            continue
        try:
            cells = layout.named(name, _cells(folder / path, limits))
        except UnreadableError as error:
            submission.missing[name] = str(error)
            continue
        if path.name != PurePosixPath(name).name:
            remarks.append(f"Graded {storable(str(path))} in place of {name}.")
        if path.suffix == PurePosixPath(name).suffix:
            submission.files[name] = _read(folder / path, limits)
        if name != layout.main:
            submission.others[name] = cells
            continue
        submission.cells, submission.notebook = cells, storable(path.as_posix())
        submission.main = name if submission.is_script else f"{PurePosixPath(name).stem}.ipynb"
    problems = [f"{name} {why}." for name, why in submission.missing.items()]
    if len(problems) == len(layout.work):
        submission.problem = " ".join(problems)
        return
    submission.notes += remarks + problems
    submission.flags += remarks + problems

    name, path = next(iter(found.items()))
    top = Path(*path.parts[: -1 - name.count("/")])
    for path in files:
        if path.is_relative_to(top) and path not in found.values():
            name = storable(path.relative_to(top).as_posix())
            if name not in layout.work:
                submission.files[name] = _read(folder / path, limits)


def _read_notebook(
    submission: Submission, folder: Path, files: list[Path], assignment: Assignment
) -> None:
    limits = assignment.limits
    candidates = choice.candidates(files, assignment.name)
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
    submission.notebook = storable(chosen.as_posix())
    if chosen in problems:
        raise problems[chosen]

    submission.cells = readable[chosen]
    for path, problem in problems.items():
        submission.notes.append(f"{storable(str(path))} {problem}.")
        submission.flags.append(submission.notes[-1])
    if others := [storable(str(path)) for path in readable if path != chosen]:
        submission.notes.append(f"Graded {submission.notebook}, not {', '.join(others[:5])}.")
    elif submission.notebook != assignment.handout.name:
        submission.notes.append(
            f"Graded {submission.notebook} in place of {assignment.handout.name}."
        )
    if doubt:
        submission.flags.append(storable(doubt))
    for path in files:
        if path.is_relative_to(chosen.parent) and path != chosen:
            name = storable(str(PurePosixPath(path.relative_to(chosen.parent))))
            submission.files[name] = _read(folder / path, limits)
