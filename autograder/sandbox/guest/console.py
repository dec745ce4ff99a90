"""What student code prints and warns of, kept for the next message to the judge."""

import io
import sys
import warnings
from typing import Any

from autograder.sandbox.protocol.messages import MAX_PRINTED, Output, clip

_MAX_WARNINGS = 20


class _Stream(io.TextIOBase):
    """Keeps the start of what is written, and drops the rest."""

    encoding = "utf-8"

    def __init__(self, descriptor: int) -> None:
        self.pieces: list[str] = []
        self._size, self._descriptor = 0, descriptor

    def write(self, text: str) -> int:
        if self._size <= MAX_PRINTED:
            self.pieces.append(str(text[: MAX_PRINTED + 1]))
            self._size += len(text) + 1
        return len(text)

    def take(self, limit: int) -> str:
        text, self.pieces, self._size = "".join(self.pieces), [], 0
        return clip(text, limit)

    def fileno(self) -> int:
        return self._descriptor

    def close(self) -> None:
        pass


class Console:
    def __init__(self) -> None:
        self._out, self._err = _Stream(1), _Stream(2)
        self._warnings: list[tuple[list[str], str]] = []

    def install(self) -> None:
        sys.stdin = io.StringIO()
        warnings.simplefilter("always")
        warnings.showwarning = self._keep

    def attach(self) -> None:
        sys.stdout, sys.stderr = self._out, self._err

    def _keep(
        self, message: Warning | str, category: type[Warning], *place: Any, **more: Any
    ) -> None:
        if len(self._warnings) < _MAX_WARNINGS:
            names = [clip(kind.__name__) for kind in category.__mro__[:20]]
            self._warnings.append((names, clip(str(message))))

    def take(self, limit: int = MAX_PRINTED) -> Output | None:
        if not (self._out.pieces or self._err.pieces or self._warnings):
            return None
        warned, self._warnings = self._warnings, []
        return Output(self._out.take(limit), self._err.take(limit), warned)
