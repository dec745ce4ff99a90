"""Keeps judges warm between jobs, for each snapshot that work is graded from."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple, Self

from autograder.course import Assignment
from autograder.workers.pool import Judges


class _Entry(NamedTuple):
    root: Path
    judges: Judges
    closing: ExitStack


class JudgeCache:
    """Lends judges to any thread. It starts them with `start`, and keeps the last few used."""

    def __init__(
        self, start: Callable[[Assignment], AbstractContextManager[Judges]], keep: int = 2
    ) -> None:
        self._start, self._keep = start, keep
        self._lock = threading.Lock()
        self._idle: list[_Entry] = []
        self._lent: list[Path] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._keep = 0
        self._trim()

    def is_warm(self, snapshot: Assignment) -> bool:
        return snapshot.course.root in [*self._lent, *(entry.root for entry in self._idle)]

    @contextmanager
    def lend(self, snapshot: Assignment) -> Iterator[Judges]:
        root = snapshot.course.root
        with self._lock:
            entry = next((each for each in reversed(self._idle) if each.root == root), None)
            if entry:
                self._idle.remove(entry)
        if entry is None:
            closing = ExitStack()
            entry = _Entry(root, closing.enter_context(self._start(snapshot)), closing)
        self._lent.append(root)
        try:
            yield entry.judges
        except BaseException:
            entry.closing.close()
            raise
        finally:
            self._lent.remove(root)
        with self._lock:
            self._idle.append(entry)
        self._trim()

    def _trim(self) -> None:
        with self._lock:
            while len(self._idle) > self._keep:
                self._idle.pop(0).closing.close()
