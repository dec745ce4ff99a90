"""Sets what was read beside what was typed, for the student's page."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from autograder.derivation.errors import Unreadable
from autograder.derivation.marking.decision import Decision
from autograder.derivation.marking.findings import StepFinding
from autograder.derivation.marking.sides import Side
from autograder.derivation.reading.printing import to_latex
from autograder.results import Reading, Working

_LONE_DISPLAY = re.compile(r"\s*\$\$\s*+([^$]*[^$\s])\s*\$\$\s*")


def as_typed(cell: str, caret: int | None = None) -> Working:
    """Return the cell for display as it was typed. A lone $$ formula loses its dollar signs."""
    lone = _LONE_DISPLAY.fullmatch(cell)
    text, start = (lone[1], lone.start(1)) if lone else (cell, 0)
    caret = caret and max(0, min(caret - start, len(text) - 1))
    return Working(text, caret=caret, is_formula=bool(lone))


def with_readings(
    cell: str, findings: Sequence[StepFinding], decision: Decision, key: str
) -> Working:
    """Return the cell for display with each link's reading, and the answer's group key."""
    answer = decision.finding
    at_fault = answer.at_fault if answer and decision.outcome != "right" else None
    is_unread = answer and answer.kind == "unread" and not decision.reason
    caret = at_fault.problem.at if is_unread and at_fault and at_fault.problem else None
    readings = [
        _reading(cell, side, is_first=not at, at_fault=side is at_fault)
        for finding in findings
        if finding is answer or not finding.chain.is_mention
        for at, side in enumerate(finding.sides)
    ]
    sides = answer.sides if answer else []
    wrong = sides.index(at_fault) if decision.outcome == "wrong" and at_fault in sides else None
    links = [side.link.quote(cell) for side in sides]
    typed = as_typed(cell, caret)
    return replace(typed, links=links, wrong_link=wrong, readings=readings, value=key)


def _reading(cell: str, side: Side, *, is_first: bool, at_fault: bool) -> Reading:
    tree, problem, note = side.tree or next(iter(side.trees), None), side.problem, ""
    if side.is_only_named:
        tree, note = None, "a name"
    elif isinstance(problem, Unreadable):
        tree, note = None, f"{'not read' if at_fault else 'not checked'}: {problem}"
    elif problem:
        note = f"This {problem}."
    sign = "" if is_first else side.link.relation
    latex = to_latex(tree, cell) if tree else ""
    return Reading(side.link.quote(cell), latex, sign, note, at_fault)
