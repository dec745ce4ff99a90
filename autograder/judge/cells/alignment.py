"""Puts the source's test cells and locked cells among a student's own, whatever became of them."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher

from autograder.judge.cells.source import SourceNotebook, TestCell, source_number
from autograder.notebook.cells import Cell, squeezed
from autograder.notebook.regions import visible


@dataclass(frozen=True)
class PlannedCell:
    """A cell to run. Its number is negative unless its text is the student's."""

    number: int
    source: str
    test: TestCell | None = None


def align(notebook: SourceNotebook, cells: Mapping[int, Cell]) -> list[PlannedCell]:
    """The student's cells in their order, and the source's fixed ones once each, in theirs."""
    numbers = list(cells)
    claims = _claims(notebook, cells)
    last = {index: number for number, index in claims.items()}  # of duplicates, as in nbgrader
    places = [claims[n] if n in claims and last[claims[n]] == n else None for n in numbers]
    blocks = SequenceMatcher(None, range(len(notebook.cells)), places, False).get_matching_blocks()
    anchors = [(b.a + step, b.b + step) for b in blocks for step in range(b.size)]

    plan: list[PlannedCell] = []
    index = place = 0
    for next_index, next_place in [*anchors, (len(notebook.cells), len(numbers))]:
        gap = range(index, next_index)
        late = next((i for i in gap if i in notebook.tests or _is_answer(notebook, i)), next_index)
        plan += _restored(notebook, range(index, late))
        for number in numbers[place:next_place]:
            plan += _own(notebook, number, cells[number], claims.get(number))
        plan += _restored(notebook, range(late, next_index))
        if next_place < len(numbers):
            number = numbers[next_place]
            plan += _fixed(notebook, next_index) or _own(
                notebook, number, cells[number], next_index
            )
        index, place = next_index + 1, next_place + 1
    return plan


def _claims(notebook: SourceNotebook, cells: Mapping[int, Cell]) -> dict[int, int]:
    """The source's cell that each stands for: by its grade_id or, failing that, by its text."""
    by_id = {cell.grade_id: index for index, cell in enumerate(notebook.cells) if cell.grade_id}
    texts = [
        notebook.released.get(c.grade_id) or squeezed(visible(c.source)) for c in notebook.cells
    ]
    uses = Counter(texts)
    by_text = {text: index for index, text in enumerate(texts) if text and uses[text] == 1}
    found = {n: by_id.get(c.grade_id, by_text.get(squeezed(c.source))) for n, c in cells.items()}
    return {number: index for number, index in found.items() if index is not None}


def _is_answer(notebook: SourceNotebook, index: int) -> bool:
    return notebook.cells[index].role == "answer" and notebook.cells[index].kind == "code"


def _own(notebook: SourceNotebook, number: int, cell: Cell, index: int | None) -> list[PlannedCell]:
    """A cell whose type was changed runs as the type that it was given."""
    if index in notebook.tests and squeezed(cell.source) == squeezed(notebook.tests[index].visible):
        return []  # a copy of a test, whose effects would count twice
    has_id = index is not None and cell.grade_id and cell.grade_id == notebook.cells[index].grade_id
    is_restored = index is not None and has_id and notebook.cells[index].role == "answer"
    kind = notebook.cells[index or 0].kind if is_restored else cell.kind
    return [PlannedCell(number, cell.source)] if kind == "code" and cell.source.strip() else []


def _fixed(notebook: SourceNotebook, index: int) -> list[PlannedCell]:
    cell = notebook.cells[index]
    if cell.kind != "code" or cell.role not in ("test", "locked"):
        return []
    return [PlannedCell(source_number(index), visible(cell.source), notebook.tests.get(index))]


def _restored(notebook: SourceNotebook, missing: range) -> Iterator[PlannedCell]:
    """Of a provided cell that was deleted or changed, only the imports come back."""
    for index in missing:
        yield from _fixed(notebook, index)
        if not notebook.cells[index].role:
            for statement in notebook.statements(index):
                if statement.is_import and "*" not in statement.binds:
                    yield PlannedCell(source_number(index), statement.text)
