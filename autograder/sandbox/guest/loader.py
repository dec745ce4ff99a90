"""Runs a notebook or module statement by statement, inside the sandbox."""

import re
import sys
from collections.abc import Callable
from contextlib import suppress
from types import FunctionType
from typing import Any

from autograder.notebook.statements import Statement, names_used
from autograder.sandbox.guest.failures import summary
from autograder.sandbox.guest.plan import HANDOUT_CELL, Handout, Plan, PlannedStatement
from autograder.sandbox.guest.scopes import Runner
from autograder.sandbox.guest.shell import cell_file, close_figures
from autograder.sandbox.protocol.messages import (
    UNSHOWN_PLOTS,
    FailedStatement,
    Function,
    Load,
    Loaded,
    Position,
    Starting,
    clip,
    place,
)

MAX_NOTES = 20
_DEFINED = re.compile(r"^\s*(?:def|class)\s+(\w+)", re.MULTILINE)
_SHOWS_PLOT = re.compile(r"(?:plt|pyplot)\.show\(\)")


class LoadedFile:
    def __init__(self, shell: Runner, handout: Handout, file: str, request: Load) -> None:
        self._shell, self._handout, self._file, self._request = shell, handout, file, request
        self.namespace: dict[str, Any] = shell.user_ns
        self.defined: set[str] = set()  # here, as against imported
        self.figures: dict[int, list[Any]] = {
            n: [] for f, n in request.program.figures if f == file
        }
        self._notes: list[str] = []
        self._undefined: dict[str, str] = {}
        self._failed_statements: list[FailedStatement] = []
        self._answers: dict[str, Any] = {}  # the last function that each graded name or helper was
        self._position: Position = (file, 0, 0)
        self._quiet = False

    def skipped(self, why: str | BaseException) -> None:
        self._note(why if isinstance(why, str) else summary(why))

    def load(
        self, cells: dict[int, str], wanted: list[str], announce: Callable[[Starting], None]
    ) -> None:
        """Run the file, announcing each step so that the judge can leave out one that hangs."""
        request, statements = self._request, []
        for cell, source in cells.items():
            if (self._file, cell, 0) not in request.skip:
                if source not in self._handout.cells:
                    announce(Starting((self._file, cell, 0), patient=True))
                statements += [(cell, each) for each in self._shell.statements(source, cell)]

        steps = self._handout.steps(statements)
        for step in steps:
            step.optional &= step.cell not in self.figures
            if not step.statement.is_import:
                self.defined |= step.binds
        plan = Plan(steps, wanted, request.extent)
        functions = self._handout.functions.intersection(request.graded) | plan.helpers()
        for step, following in zip(plan.steps, [*plan.steps[1:], None], strict=False):
            needed, value = step in plan.needed, None
            self._position = (self._file, step.cell, step.statement.line)
            self._quiet = step.cell == HANDOUT_CELL or (step.optional and not needed)
            if self._position in request.skip:
                self._fail(step, needed, request.skip[self._position], noted=True)
            else:
                is_set_up = step.statement.is_import or (step.provided and not step.optional)
                announce(Starting(self._position, patient=needed or is_set_up))
                value = self._run(step, needed)
            self._keep_answers(functions)
            if following is None or following.cell != step.cell:
                with suppress(Exception):  # the student may have replaced anything
                    self._keep_figures(step.cell, value)
                    self._shell.end_cell(value)
        self._quiet = True
        self._restore_answers()

    def _keep_figures(self, cell: int, value: Any) -> None:
        """Keep the figures that Jupyter would show below the cell, if they were asked for."""
        if cell in self.figures and (pyplot := sys.modules.get("matplotlib.pyplot")):
            self.figures[cell] += map(pyplot.figure, pyplot.get_fignums())
            if isinstance(value, pyplot.Figure) and value not in self.figures[cell]:
                self.figures[cell].append(value)

    def loaded(self) -> Loaded:
        graded = set(self._request.graded)
        return Loaded(
            self._notes,
            {name: self._describe(name, graded) for name in graded if name in self.namespace},
            dict(list(self._undefined.items())[-100:]),
            self._failed_statements[:100],
        )

    def _run(self, step: PlannedStatement, needed: bool) -> Any:
        statement = step.statement
        if statement.node is None:
            return self._fail(step, needed, statement.error)
        if _SHOWS_PLOT.fullmatch(statement.text):
            if step.cell in self.figures:
                self._keep_figures(step.cell, None)
                return close_figures()
            return None if step.provided else self._note(UNSHOWN_PLOTS)
        try:
            value = self._execute(step, statement)
        except MemoryError:
            raise  # what it allocated may be held still, so the judge starts afresh without it
        except BaseException as error:
            return self._fail(step, needed, summary(error))
        if not step.provided and statement.is_definition:
            self._undefined.pop(min(statement.binds), None)
        return value

    def _execute(self, step: PlannedStatement, statement: Statement) -> Any:
        shell = self._shell
        code = step.code if statement is step.statement else None
        try:
            return shell.execute(code or shell.compiled(statement, step.cell))
        except (NameError, TypeError, AttributeError):
            if not statement.is_definition:
                raise
        # An annotation may be at fault, through a missing package or an older Python.
        return shell.execute(shell.compiled(statement, step.cell, annotations=False))

    def _fail(self, step: PlannedStatement, needed: bool, reason: str, noted: bool = False) -> None:
        statement, reason = step.statement, clip(reason, 400)
        self.figures.pop(step.cell, None)  # half a figure would mislead
        if not noted and reason != "NotImplementedError":  # its part says so
            self._note(reason)
        if (needed and step.cell != HANDOUT_CELL) or (needed and statement.is_import):
            text = clip(statement.text) if step.provided else ""
            self._failed_statements.append(
                FailedStatement(place(self._position), reason, text, statement.is_definition)
            )
        lost = set(_DEFINED.findall(statement.text)[:1] if step.only_defines else ())
        if statement.node is None:
            lost.update(_DEFINED.findall(statement.text))
        if noted or needed:
            for inner in statement.definitions_within():
                if not inner.is_definition and inner.binds <= self.namespace.keys():
                    continue
                try:  # what the block would define does not depend on its slow or broken part
                    self._execute(step, inner)
                except Exception:
                    lost |= inner.binds
        if not step.provided:
            for name in lost:  # as in Jupyter, where the stub that it replaced is gone
                if _is_the_handouts(self.namespace.get(name)):
                    del self.namespace[name]
                    self._answers.pop(name, None)
            for name in lost | (step.binds - self.namespace.keys()):
                self._undefined[clip(name, 200)] = f"{place(self._position)}: {reason}"

    def _note(self, reason: str) -> None:
        note = clip(f"Skipped {place(self._position)}: {reason}")
        if self._quiet or note in self._notes:
            return
        if len(self._notes) < MAX_NOTES:
            self._notes.append(note)
        elif len(self._notes) == MAX_NOTES:
            self._notes.append("More statements were skipped; they are not listed.")

    def _keep_answers(self, functions: set[str]) -> None:
        for name in functions:
            if callable(function := self.namespace.get(name)):
                self._answers[name] = function

    def _restore_answers(self) -> None:
        """Put back each function whose name was reused, as by `loss = loss(X, y, w)`."""
        for name, function in self._answers.items():
            if not callable(self.namespace.get(name)):
                self.namespace[name] = function
                if not _is_the_handouts(function):
                    self._notes.append(
                        f"The name `{name}` is reused later on. Its last definition was graded."
                    )

    def _describe(self, name: str, graded: set[str]) -> Function:
        reached, pending = {name}, [name]
        while pending:
            function = self.namespace.get(pending.pop())
            function = _unwrapped(function)
            if isinstance(function, FunctionType) and function.__globals__ is self.namespace:
                pending += (new := names_used(function.__code__) - reached)
                reached |= new
        function = self.namespace[name]
        code = function.__code__ if isinstance(function, FunctionType) else None
        parameters = code.co_varnames[: min(code.co_argcount, 20)] if code else ()
        return Function(list(parameters), sorted(reached & graded - {name})[:100])


def _unwrapped(function: object) -> object:
    try:
        return getattr(function, "__wrapped__", function)
    except Exception:  # the student's own __getattr__
        return function


def _is_the_handouts(function: object) -> bool:
    file = cell_file(HANDOUT_CELL)
    return isinstance(function, FunctionType) and function.__code__.co_filename == file
