"""What a marker needs beside an answer: the question, the model answer and the student's code."""

import re
from collections.abc import Sequence
from functools import cached_property

from msgspec.structs import replace

from autograder.course import Assignment
from autograder.judge.handout import read_handout, read_solution
from autograder.notebook.cells import Cell

_DEFINED = re.compile(r"^[ \t]*(?:def|class) (\w+)|^(\w+) =", re.MULTILINE)


class Questions:
    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self._handout = read_handout(assignment).all_cells()
        self.provided = {cell.source for cell in self._handout}
        self._above: dict[str, str] = {}  # for each test cell, the answer cell above it
        answer = ""
        for cell in self._handout:
            answer = cell.grade_id if (cell.role, cell.kind) == ("answer", "code") else answer
            if cell.role == "test":
                self._above[cell.grade_id] = answer

    @cached_property
    def _source(self) -> list[Cell]:
        has_source = self._assignment.sources.is_dir()
        return read_solution(self._assignment, by_cell=True).all_cells() if has_source else []

    def question(self, part: str) -> str:
        cells = self._handout
        place = next((i for i, cell in enumerate(cells) if cell.grade_id == part), None)
        if place is not None and cells[place].role == "task":
            return next((c for c in self._source if c.grade_id == part), cells[place]).source
        if (code := self.code(part, cells)) and (place is None or cells[place].role == "test"):
            place = cells.index(code)
        before = (cell for cell in reversed(cells[: place or 0]) if cell.role != "answer")
        return next((cell.source for cell in before if cell.kind == "markdown"), "")

    def model(self, part: str) -> Cell | None:
        own = (cell for cell in self._source if cell.grade_id == part and cell.role == "answer")
        found = next(own, None) or self.code(part, self._source)
        return found and replace(
            found, source=re.sub(r"(?m)^.*(BEGIN|END) SOLUTION.*\n?", "", found.source)
        )

    def code(self, part: str, cells: Sequence[Cell]) -> Cell | None:
        """Return the last cell that defines the part's name, or else that answers its test cell."""
        code = [cell for cell in reversed(cells) if cell.kind == "code"]
        defining = (c for c in code if any(part in names for names in _DEFINED.findall(c.source)))
        above = (cell for cell in code if cell.grade_id and cell.grade_id == self._above.get(part))
        return next(defining, None) or next(above, None)
