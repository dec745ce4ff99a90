"""Watches the calls that a trusted test cell makes of the student's code."""

import ast
from collections.abc import Iterator, Set
from contextlib import contextmanager, suppress
from typing import Any

from autograder.judge.cells.namespace import Globals
from autograder.judge.difference import difference, mismatch, pattern
from autograder.judge.trial import Trial
from autograder.notebook.assertions import equated
from autograder.sandbox.protocol.wire import NO_VALUE


class CallWatcher:
    """Shares a test's variables as they are passed, and remembers the last result.

    A function that reads the test's variable in place of its own parameter works in Jupyter. So a
    variable among `wanted` is set in the sandbox once its value goes there as an argument anyway.
    """

    def __init__(self, trial: Trial, names: Globals, wanted: Set[str]) -> None:
        self._trial, self._names, self._wanted = trial, names, wanted
        self._shared: dict[str, Any] = {}
        self.last_called = ""  # it may be a name that the student chose
        self._last_result: Any = NO_VALUE

    @contextmanager
    def watching(self) -> Iterator[None]:
        sandbox = self._trial.sandbox
        ask = sandbox.ask

        def watch(proxy: Any, operation: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
            if operation != "__call__":
                return ask(proxy, operation, args, kwargs)
            self._share([*args, *kwargs.values()])
            name = self._trial.handles.name_of(proxy)
            self.last_called, self._last_result = name, NO_VALUE
            result = ask(proxy, operation, args, kwargs)
            self.last_called, self._last_result = name, result
            return result

        with sandbox.overriding(ask=watch):
            yield

    def withheld(self) -> list[str]:
        """Return the wanted variables whose present values the sandbox was not given."""
        values = {name: self._names.own(name) for name in sorted(self._wanted)}
        return [n for n, value in values.items() if value is not self._shared.get(n, NO_VALUE)]

    def diagnosis(self, assertion: ast.AST | None, operands: list[Any]) -> tuple[str, str]:
        """Return the name that a failed assertion found wrong, and words that read on from it.

        The words quote nothing, so they may describe a hidden line.
        """
        results = {name: value for name, value in self._names.fetched() if not callable(value)}
        if self._last_result is not NO_VALUE:
            results[self.last_called] = self._last_result
        if assertion and equated(assertion) and len(operands) == 2:
            for name, result in reversed(results.items()):
                others = [each for each in operands if each is not result]
                if len(others) == 1:
                    verb = "returned" if name == self.last_called else "holds"
                    with suppress(Exception):  # it cannot be compared
                        return name, _described(result, others[0]).replace("returned", verb, 1)
        return self.last_called, "returned None." if self._last_result is None else ""

    def _share(self, arguments: list[Any]) -> None:
        for name in sorted(self._wanted):
            value = self._names.own(name)
            is_new = value is not self._shared.get(name, NO_VALUE)
            if is_new and any(value is argument for argument in arguments):
                self._shared[name] = value
                self._trial.handles.assign("", name, value)


def _described(got: Any, needed: Any) -> str:
    if type(needed).__name__.startswith("Approx"):  # of pytest
        needed = needed.expected
    hint = pattern(got, needed) if mismatch(got, needed) else ""
    return f"{difference(got, needed)}. {hint}".rstrip()
