"""The globals of test cells that run in the judge."""

from collections.abc import Iterator
from typing import Any

from autograder.judge.cells.staging import Staging
from autograder.judge.trial import Trial
from autograder.notebook.assertions import WITNESS, Witness
from autograder.sandbox.protocol.wire import NO_VALUE


class Globals(dict[str, Any]):
    """Holds the judge's own names. The student's are fetched when they are read."""

    def __init__(self, trial: Trial) -> None:
        self.witness = Witness()
        super().__init__(__name__="__main__", display=print, **{WITNESS: self.witness})
        self._trial = trial
        self._in_sandbox: frozenset[str] = frozenset()
        self._volatile: frozenset[str] = frozenset()
        self.shared: frozenset[str] = frozenset()
        self._fetched: dict[str, tuple[Any, int]] = {}  # and how many requests had been made

    def begin(self, staging: Staging) -> None:
        self._in_sandbox, self._volatile = staging.in_sandbox, staging.volatile

    def end(self) -> None:
        self.shared = frozenset()
        self._fetched.clear()
        self.witness.forget()

    def __missing__(self, name: str) -> Any:
        if name not in self._in_sandbox and name not in self._volatile:
            raise KeyError(name)
        sandbox = self._trial.sandbox
        value, requests = self._fetched.get(name, (None, -1))
        if requests != sandbox.requests and not callable(value):  # student code may have rebound it
            value = self._trial.handles.look_up("", name)
            self._fetched[name] = value, sandbox.requests
        if value is NO_VALUE:
            raise KeyError(name)
        return value

    def __setitem__(self, name: str, value: Any) -> None:
        self._fetched.pop(name, None)
        if name in self.shared:
            self._trial.handles.assign("", name, value)
        if name not in self.shared or name not in self._volatile:
            super().__setitem__(name, value)

    def own(self, name: str) -> Any:
        return super().get(name, NO_VALUE)

    def fetched(self) -> list[tuple[str, Any]]:
        """Return the student's names that this cell has read, with their values."""
        return [(n, value) for n, (value, _) in self._fetched.items() if value is not NO_VALUE]

    # For `"answer" in globals()`, `dir()` and the like.

    def _students(self) -> list[str]:
        names = self._trial.handles.service("the notebook", "names")
        return [name for name in names if type(name) is str]

    def keys(self) -> Any:
        students = sorted(self._in_sandbox.intersection(self._students()))
        return dict.fromkeys([*super().keys(), *students]).keys()

    def __iter__(self) -> Iterator[str]:
        yield from self.keys()

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or name in self._students()

    def get(self, name: str, default: Any = None) -> Any:
        try:
            return self[name]
        except KeyError:
            return default
