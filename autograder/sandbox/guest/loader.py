"""Runs a notebook statement by statement, inside the sandbox."""

import builtins
import inspect
import linecache
import re
import sys
from collections.abc import Callable
from types import FunctionType, ModuleType

from autograder.notebook.statements import names_used, split
from autograder.sandbox.guest.plan import HANDOUT_CELL, Handout, PlannedStatement, filename
from autograder.sandbox.guest.shell import Shell, display
from autograder.sandbox.protocol.messages import (
    Error,
    Function,
    Load,
    Loaded,
    Position,
    Starting,
    clip,
    place,
)

MAX_NOTES = 20
_CELL_FILE = re.compile(r"<cell (-?\d+)>")
_DEFINED = re.compile(r"^\s*def\s+(\w+)", re.MULTILINE)
_SHOWS_PLOT = re.compile(r"(?:plt|pyplot)\.show\(\)")


class LoadedNotebook:
    def __init__(self, handout: Handout, folder: str) -> None:
        self._handout = handout
        self._folder = folder
        self._cells: dict[int, str] = {}
        self._notes: list[str] = []
        self._undefined: dict[str, str] = {}
        self._position: Position = (0, 0)
        module = sys.modules["__main__"] = ModuleType("__main__")
        self.namespace = vars(module)
        shell = Shell(self.namespace, self._note)
        self.namespace["get_ipython"] = lambda: shell
        vars(builtins).update(display=display, exit=sys.exit, quit=sys.exit)

    def load(self, request: Load, announce: Callable[[Starting], None]) -> Loaded:
        """Each step is announced first, so that the judge knows what to leave out if it hangs."""
        self._cells = request.cells
        statements = []
        for cell, source in request.cells.items():
            if (cell, 0) not in request.skip:
                if source not in self._handout.cells:
                    announce(Starting((cell, 0)))
                statements += [(cell, statement) for statement in split(source)]

        for step in self._handout.plan(statements, request.graded, request.essentials_only):
            self._position = (step.cell, step.statement.line)
            if self._position not in request.skip:
                announce(Starting(self._position, step.statement.is_import))
                self._run(step)

        graded = set(request.graded)
        return Loaded(
            self._notes,
            {name: self._describe(name, graded) for name in graded if name in self.namespace},
            {name: why for name, why in self._undefined.items() if name in graded},
        )

    def _run(self, step: PlannedStatement) -> None:
        statement = step.statement
        if statement.node is None:
            self._fail(step, statement.error)
        elif _SHOWS_PLOT.fullmatch(statement.text):
            self._note("plots are not shown in grading")
        else:
            try:
                exec(step.code or statement.compile(filename(step.cell)), self.namespace)
            except MemoryError:
                raise  # what it allocated may be held still, so the judge starts afresh without it
            except BaseException as error:
                self._fail(step, f"{type(error).__name__}: {_message(error)}".rstrip(": "))
            else:
                if not step.provided and statement.is_definition:
                    self._undefined.pop(min(statement.binds), None)

    def _fail(self, step: PlannedStatement, reason: str) -> None:
        if not step.provided:
            self._note(clip(reason, 300))
            for name in _DEFINED.findall(step.statement.text):
                self._undefined[name] = f"{place(self._position)}: {clip(reason, 300)}"

    def _note(self, reason: str) -> None:
        note = clip(f"Skipped {place(self._position)}: {reason}")
        if len(self._notes) < MAX_NOTES and note not in self._notes:
            self._notes.append(note)
        elif len(self._notes) == MAX_NOTES:
            self._notes.append("More statements were skipped; they are not listed.")

    def _describe(self, name: str, graded: set[str]) -> Function:
        reached, pending = {name}, [name]
        while pending:
            function = self.namespace.get(pending.pop())
            function = getattr(function, "__wrapped__", function)
            if isinstance(function, FunctionType) and function.__globals__ is self.namespace:
                pending += (new := names_used(function.__code__) - reached)
                reached |= new
        code = getattr(self.namespace[name], "__code__", None)
        parameters = inspect.getargs(code).args[:20] if inspect.iscode(code) else []
        return Function(parameters, sorted(reached & graded - {name}))

    def describe_error(self, error: BaseException) -> Error:
        """The error, placed at the deepest line that the student wrote."""
        types = [clip(kind.__name__) for kind in type(error).__mro__[:20]]
        described = Error(types, clip(_message(error), 500))
        frames = error.__traceback__
        while frames:
            code, line = frames.tb_frame.f_code, frames.tb_lineno or 0
            frames = frames.tb_next
            if match := _CELL_FILE.fullmatch(code.co_filename):
                described.function = clip(code.co_name)
                if (cell := int(match[1])) != HANDOUT_CELL:
                    described.place = place((cell, line))
                    lines = self._cells.get(cell, "").split("\n")
                    described.source = clip("".join(lines[line - 1 : line]).strip(), 300)
            elif code.co_filename.startswith(self._folder):
                described.function = clip(code.co_name)
                described.place = clip(f"{code.co_filename[len(self._folder) + 1 :]}, line {line}")
                described.source = clip(linecache.getline(code.co_filename, line).strip(), 300)
        return described


def _message(error: BaseException) -> str:
    try:
        return str(error)
    except Exception:  # the student's own __str__
        return ""
