"""Runs the statements of one file in a namespace of its own, as the shell does a notebook's."""

import ast
import linecache
import sys
from abc import ABC, abstractmethod
from types import CodeType, ModuleType
from typing import Any

from autograder.notebook.statements import Statement, split, split_module
from autograder.sandbox.guest.shell import GradingShell, cell_file, compile_statement


class FileScope(ABC):
    def __init__(self, shell: GradingShell, module: ModuleType, file: str, flags: int = 0) -> None:
        self.module, self.user_ns, self.file = module, vars(module), file
        self._shell, self._flags = shell, flags

    @abstractmethod
    def statements(self, source: str, cell: int) -> list[Statement]: ...

    @abstractmethod
    def execute(self, code: CodeType) -> Any: ...

    @abstractmethod
    def end_cell(self, value: object) -> None: ...

    @abstractmethod
    def _code_name(self, cell: int) -> str: ...

    def compiled(self, statement: Statement, cell: int, *, annotations: bool = True) -> CodeType:
        name = self._code_name(cell)
        code, futures = compile_statement(statement, name, self._flags, annotations)
        self._flags |= futures
        return code


class ModuleScope(FileScope):
    def statements(self, source: str, cell: int) -> list[Statement]:
        found = split_module(source)
        match found[0].node if found and not cell else None:
            case ast.Expr(ast.Constant(str(docstring))):
                self.module.__doc__ = docstring
        return found

    def _code_name(self, cell: int) -> str:
        return cell_file(cell) if cell else str(self.module.__file__)

    def execute(self, code: CodeType) -> Any:
        return eval(code, self.user_ns)

    def end_cell(self, value: object) -> None:
        pass


class NotebookScope(FileScope):
    """The scope of one notebook among several. It borrows the shell, so magics meet its names."""

    def __init__(self, shell: GradingShell, file: str, module: ModuleType | None = None) -> None:
        if module is None:
            vars(module := ModuleType("__main__")).update(shell.user_ns)
        super().__init__(shell, module, file, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)

    def statements(self, source: str, cell: int) -> list[Statement]:
        name = self._code_name(cell)
        linecache.cache[name] = len(source), None, f"{source}\n".splitlines(keepends=True), name
        return split(source, self._shell.transform_cell)

    def _code_name(self, cell: int) -> str:
        return cell_file(cell, self.file if cell >= 0 else "")

    def execute(self, code: CodeType) -> Any:
        self._shell.user_module = sys.modules["__main__"] = self.module
        self._shell.user_ns = self.user_ns
        return self._shell.execute(code)

    def end_cell(self, value: object) -> None:
        self._shell.end_cell(value)


Runner = GradingShell | FileScope
