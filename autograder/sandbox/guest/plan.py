"""Decides which of a notebook's statements run.

All do, in order, apart from the handout's own checks and plots where they cannot affect an answer,
and its imports and helpers where nothing uses them. Only a notebook that passes its time limit is
cut down further.
"""

import ast
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from types import CodeType

from autograder.notebook.statements import Statement, names_used
from autograder.sandbox.guest import effects
from autograder.sandbox.guest.scopes import Runner
from autograder.sandbox.protocol.messages import Extent

HANDOUT_CELL = -1


@dataclass(eq=False)
class PlannedStatement:
    cell: int
    statement: Statement
    binds: frozenset[str] = frozenset()
    defines: frozenset[str] = frozenset()  # `binds`, and the names of objects that it changes
    uses: frozenset[str] = frozenset()
    reaches_out: bool = False
    provided: bool = False
    optional: bool = False  # it runs only for the sake of another statement
    code: CodeType | None = None

    @property
    def only_defines(self) -> bool:
        return self.statement.is_definition or self.statement.is_import


class Handout:
    """The provided statements, studied once in the warm interpreter."""

    def __init__(self, shell: Runner, cells: Iterable[str]) -> None:
        self._shell = shell
        self.cells = frozenset(cells := list(cells))
        found = [
            (statement, effects.is_check_or_plot(cell))
            for cell in cells
            for statement in shell.statements(cell, HANDOUT_CELL)
            if statement.node
        ]
        self._modules = {name for each, _ in found if each.is_import for name in each.binds}
        self.functions = {name for each, _ in found if each.is_definition for name in each.binds}
        self._provided: dict[str, PlannedStatement] = {}
        for statement, is_example in found:
            step = self._study(HANDOUT_CELL, statement, provided=True)
            step.optional = is_example or statement.is_definition
            if statement.is_import:
                step.optional = not step.reaches_out
            if statement.text not in self._provided or not step.optional:
                self._provided[statement.text] = step
        self.slow_imports = [
            effects.imported_module(step.statement)
            for step in self._provided.values()
            if step.statement.is_import and not step.optional
        ]

    def steps(self, notebook: Sequence[tuple[int, Statement]]) -> list[PlannedStatement]:
        """Return steps with the handout's set-up first, so a deleted or moved cell is harmless."""
        present = {statement.text for _, statement in notebook}
        steps = [
            step
            for text, step in self._provided.items()
            if step.only_defines or (text not in present and _is_constant(step.statement))
        ]
        own: set[str] = set()  # functions of the student's, which no example may replace
        for cell, statement in notebook:
            if not (known := self._provided.get(statement.text)):
                steps.append(self._study(cell, statement, provided=False))
                if statement.is_definition:
                    own |= statement.binds
            elif not known.only_defines and known.binds & own:
                continue
            elif not (known.only_defines and "NotImplementedError" in known.uses):
                steps.append(replace(known, cell=cell, statement=statement, code=None))
            # An untouched stub has run with the set-up; here it could replace an answer above it.
        return steps

    def _study(self, cell: int, statement: Statement, *, provided: bool) -> PlannedStatement:
        if statement.node is None:
            return PlannedStatement(cell, statement)
        try:
            code = self._shell.compiled(statement, cell)
        except (SyntaxError, ValueError, RecursionError) as error:  # `return` outside a def
            reason = f"{type(error).__name__}: {getattr(error, 'msg', error)}"
            return PlannedStatement(cell, Statement(statement.line, statement.text, None, reason))
        uses = set() if statement.is_import else names_used(code)
        uses |= effects.names_in_text(statement, uses)
        if isinstance(loop := statement.node, ast.For):  # it sets these before it reads them
            uses -= _names(loop.target) - _names(loop.iter)
        binds = effects.names_set(statement)
        return PlannedStatement(
            cell,
            statement,
            binds,
            binds | (statement.changes - self._modules),
            frozenset(uses - binds if statement.is_definition else uses),
            effects.reaches_out(statement, provided=provided),
            provided,
            code=code,
        )


def _names(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def _is_constant(statement: Statement) -> bool:
    names = statement.binds if isinstance(statement.node, ast.Assign | ast.AnnAssign) else ()
    return bool(names) and all(len(name) > 1 and name.isupper() for name in names)


class Plan:
    def __init__(
        self, steps: list[PlannedStatement], graded: Iterable[str], extent: Extent
    ) -> None:
        self._steps, self._graded = steps, {"*", *graded}
        # The answers are made by these.
        self.needed = self._with_inputs(steps if extent == "everything" else [])
        if extent == "definitions":
            chosen = {step for step in steps if step.only_defines and not step.optional}
            chosen |= {step for step in self.needed if step.only_defines}
        elif extent in ("answers", "everything"):
            chosen = self.needed
        else:
            chosen = self._with_influences()
            kept = (s for s in steps if not s.optional and (extent == "notebook" or s.only_defines))
            chosen = self._with_inputs([*chosen, *kept])
        self.steps = [step for step in steps if step in chosen]

    def helpers(self) -> set[str]:
        """Return the functions that the answers call, and that the notebook defines."""
        definitions = [step for step in self.needed if step.statement.is_definition]
        defined = {name for step in definitions for name in step.binds}
        return {
            name
            for step in definitions
            for name in step.uses & defined
            if f"{name}(" in step.statement.text
        }

    def _with_inputs(self, start: Iterable[PlannedStatement]) -> set[PlannedStatement]:
        """Return `start` and the statements that define what it uses, or what is graded."""
        chosen = set(start)
        names = self._graded.union(*(step.uses for step in chosen))
        rest = [step for step in self._steps if step not in chosen]
        while more := [step for step in rest if not names.isdisjoint(step.defines)]:
            chosen.update(more)
            names.update(*(step.uses for step in more))
            rest = [step for step in rest if step not in chosen]
        return chosen

    def _with_influences(self) -> set[PlannedStatement]:
        """Return the needed statements, and all that could change their objects or reach out."""
        steps, chosen = self._steps, self.needed
        objects = {name for s in steps if effects.makes_objects(s.statement) for name in s.binds}
        callables = (s for s in steps if s.only_defines or "lambda" in s.statement.text)
        outward = {name for step in callables if step.reaches_out for name in step.binds}
        while True:
            exposed = outward | (objects & self._graded.union(*(step.uses for step in chosen)))
            exposed.discard("*")
            users: list[PlannedStatement] = []
            while len(more := [s for s in steps if not exposed.isdisjoint(s.uses)]) > len(users):
                exposed.update(*(step.binds for step in more))  # through an alias or a function
                users = more
            active = [s for s in steps if s.reaches_out] + users
            wider = self._with_inputs([*chosen, *(s for s in active if not s.only_defines)])
            if wider == chosen:
                return chosen
            chosen = wider
