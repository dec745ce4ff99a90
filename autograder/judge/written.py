"""Finds the answers that a person marks, with or without the cells' metadata."""

import re
from collections.abc import Sequence

from autograder.notebook.cells import Cell

_PLACEHOLDER = re.compile(r"(?:# )?YOUR (?:ANSWER|CODE) HERE|^raise NotImplementedError\(\)", re.M)


def written_answer(question: int, handout: Sequence[Cell], cells: Sequence[Cell]) -> str:
    """What the student wrote for the handout's cell number `question`; "" if nothing."""
    stub = handout[question]
    provided = {_squeezed(cell.source) for cell in handout} - {_squeezed(stub.source)}
    prompt = _squeezed(handout[question - 1].source) if question else None

    def is_own(cell: Cell) -> bool:
        return _squeezed(cell.source) not in provided and cell.grade_id in ("", stub.grade_id)

    found: list[Cell] = []
    following = anchored = False
    for cell in cells:
        text = _squeezed(cell.source)
        if cell.grade_id == stub.grade_id:
            following = anchored = True
            found.append(cell)
        elif prompt and text.startswith(prompt):
            following = anchored = True
            if text != prompt:  # answered in the question's own cell
                found.append(cell)
        elif not is_own(cell):
            following = False
        elif following and cell.kind == stub.kind:
            found.append(cell)
    if not anchored:
        found = [cell for cell in cells if cell.kind == "markdown" and is_own(cell)]
    texts = (cell.source for cell in found if cell.source.strip() != stub.source.strip())
    return "\n\n".join(filter(None, dict.fromkeys(_PLACEHOLDER.sub("", t).strip() for t in texts)))


def _squeezed(text: str) -> str:
    return "".join(text.split())
