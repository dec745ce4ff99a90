"""Decides which of a notebook's statements run.

All of the student's own statements do. A statement that the handout provided runs only if it
defines something that is graded or that the student's code uses.
"""

import ast
from collections.abc import Iterable
from dataclasses import dataclass
from types import CodeType

from autograder.notebook.statements import Statement, names_used, split

HANDOUT_CELL = -1


@dataclass
class PlannedStatement:
    cell: int
    statement: Statement
    provided: bool
    defines: frozenset[str]
    uses: set[str]
    code: CodeType | None = None  # compiled only when it is known to run


def filename(cell: int) -> str:
    return f"<cell {cell}>"


class Handout:
    """The provided statements, studied once in the warm interpreter."""

    def __init__(self, cells: Iterable[str]) -> None:
        self.cells = frozenset(cells := list(cells))
        statements = [statement for cell in cells for statement in split(cell) if statement.node]
        self._modules = {name for each in statements if each.is_import for name in each.binds}
        self._provided = {each.text: self._study(HANDOUT_CELL, each) for each in statements}
        # These run first, so that a deleted or moved set-up cell does no harm.
        self._set_up = [
            PlannedStatement(HANDOUT_CELL, step.statement, True, step.defines, step.uses, step.code)
            for step in self._provided.values()
            if _is_set_up(step.statement)
        ]

    def plan(
        self, notebook: list[tuple[int, Statement]], graded: list[str], essentials_only: bool
    ) -> list[PlannedStatement]:
        steps = list(self._set_up)
        own: set[str] = set()  # functions of the student's, which no example may replace
        for cell, statement in notebook:
            if not (known := self._provided.get(statement.text)):
                steps.append(self._study(cell, statement))
                own |= statement.binds if statement.is_definition else set()
            elif not statement.is_definition and statement.binds & own:
                continue
            elif not (statement.is_definition and "NotImplementedError" in known.uses):
                steps.append(PlannedStatement(cell, statement, True, known.defines, known.uses))
            # An untouched stub has run with the set-up; here it could replace an answer above it.

        runs = [not step.provided and not essentials_only for step in steps]
        needed = {"*", *graded}.union(*(s.uses for s, run in zip(steps, runs, strict=True) if run))
        while wanted := [i for i, s in enumerate(steps) if not runs[i] and s.defines & needed]:
            for index in wanted:
                runs[index] = True
                needed |= steps[index].uses
        return [step for step, run in zip(steps, runs, strict=True) if run]

    def _study(self, cell: int, statement: Statement) -> PlannedStatement:
        if statement.node:
            try:
                code = statement.compile(filename(cell))
            except (SyntaxError, ValueError, RecursionError) as error:  # `return` outside a def
                reason = f"{type(error).__name__}: {getattr(error, 'msg', error)}"
                statement = Statement(statement.line, statement.text, None, reason)
            else:
                defines = statement.binds | (statement.changes - self._modules)
                return PlannedStatement(cell, statement, False, defines, names_used(code), code)
        return PlannedStatement(cell, statement, False, frozenset(), set())


def _is_set_up(statement: Statement) -> bool:
    """An import, a definition, or a constant with an upper-case name."""
    is_constant = isinstance(statement.node, ast.Assign | ast.AnnAssign) and all(
        len(name) > 1 and name.isupper() for name in statement.binds
    )
    return statement.is_import or statement.is_definition or (is_constant and bool(statement.binds))
