"""`adopt`, step by step. One assignment that cannot be taken over stops no other."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from zoneinfo import ZoneInfo

import msgspec
from msgspec.structs import replace

from autograder import course_file
from autograder.adapters.adoption import history
from autograder.adapters.adoption.old_gradebook import keep_copy, read_gradebook
from autograder.adapters.adoption.stock import StockCourse
from autograder.adapters.nbgrader.config import is_switched, kept_folder, write_nbgrader_config
from autograder.adapters.nbgrader.mirror import open_classroom
from autograder.authoring.build import prepare, try_cells
from autograder.course import Assignment, Course, is_folder_name
from autograder.errors import AutograderError
from autograder.files import is_clutter
from autograder.judge.cells.findings import CellFindings

_HEADING = (
    "# Written by `autograder adopt`. docs/instructors.md and docs/nbgrader.md list the keys.\n"
)


@dataclass
class AdoptionOutcome:
    """What became of one assignment."""

    name: str
    refusal: str = ""
    assignment: Assignment | None = None
    findings: CellFindings = field(default_factory=CellFindings)
    imported: history.Imported = field(default_factory=history.Imported)
    warnings: list[str] = field(default_factory=list)


class Adoption:
    """Takes over a stock course. Until `switch`, nbgrader and its gradebook stay in charge."""

    def __init__(self, root: Path) -> None:
        self.root = root = root.resolve()
        self.was_switched = is_switched(root)
        self.stock = StockCourse.load(root)
        self.book = read_gradebook(self.stock.gradebook_url)
        self.copy: Path | None = None
        self.students = 0
        known = Course.load(root).settings if (root / "course.yml").exists() else None
        settings, conventions = self.stock.settings(), self.stock.conventions()
        self._zone = ZoneInfo(known.timezone if known else settings["timezone"])
        if known:
            conventions = known.nbgrader or replace(conventions, stubs="assignments")
        kept = {"source": conventions.source} | msgspec.json.decode(
            msgspec.json.encode(conventions)
        )
        self._conventions = kept
        first = {"version": 1, **settings, "nbgrader": kept, "assignments": {}}
        self._first_text = _HEADING + msgspec.yaml.encode(first).decode().replace(" {}\n", "\n")
        folders = sorted((root / conventions.source).glob("*/"))
        self._names = [f.name for f in folders if not is_clutter(f.name) and any(f.glob("*.ipynb"))]
        if not self._names:
            raise AutograderError(
                f"{root / conventions.source} has no folder with a notebook in it"
            )

    def assignments(self) -> Iterator[AdoptionOutcome]:
        """Build each assignment, try its test cells, and import its past submissions and marks."""
        path, is_first = self.root / "course.yml", True
        for name in self._names:
            before, taken = path.read_bytes() if path.exists() else None, None
            try:
                taken = self._take(name, is_first)
            finally:
                if before is None and (not taken or taken.refusal):
                    path.unlink(missing_ok=True)
                elif before and (not taken or taken.refusal):
                    path.write_bytes(before)
            is_first &= bool(taken.refusal)
            yield taken
        if is_first:
            raise AutograderError("no assignment could be adopted")

    def _listed(self, name: str) -> Assignment:
        path = self.root / "course.yml"
        known = Course.load(self.root).settings if path.exists() else None
        if not (known and known.nbgrader and name in known.assignments):
            with course_file.editing(self.root, self._first_text) as document:
                document.setdefault("nbgrader", self._conventions)
                if name not in (document["assignments"] or ()):
                    course_file.set_due(document, name, self.book.due.get(name), self._zone)
        return Course.load(self.root).assignment(name)

    def _take(self, name: str, is_first: bool) -> AdoptionOutcome:
        if not is_folder_name(name):
            return AdoptionOutcome(name, "its folder's name holds one of + * ? [; rename it")
        assignment = self._listed(name)
        if not assignment.adopted:
            return AdoptionOutcome(name, f"solutions/{name} has the same name")
        try:
            built = prepare(assignment)
            built.write()
            findings = try_cells(assignment) if built.has_test_cells else CellFindings()
        except AutograderError as error:
            return AdoptionOutcome(name, str(error))
        overwrite = not self.was_switched
        with open_classroom(assignment.course) as room:
            if is_first:
                if overwrite or not (kept_folder(self.root) / "gradebook.db").exists():
                    self.copy = keep_copy(self.stock.gradebook_url, kept_folder(self.root))
                self.students = history.enrol(
                    room, assignment.course, self.book, overwrite=overwrite
                )
            folders = self.stock.submitted(name)
            imported = history.import_history(
                room, assignment, folders, self.book, overwrite=overwrite
            )
        return AdoptionOutcome(
            name, "", assignment, findings, imported, built.warnings + imported.warnings
        )

    def switch(self) -> None:
        """Make nbgrader's commands and Formgrader's buttons run ours from now on."""
        write_nbgrader_config(Course.load(self.root))
