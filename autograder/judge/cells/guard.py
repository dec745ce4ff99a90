"""Keeps a test cell from being led, by a path or a file that a student chose, out of its folder."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from autograder.judge.objects import patches

_REFUSED = {
    "pickle.find_class",
    "subprocess.Popen",
    "os.system",
    "os.posix_spawn",
    "socket.connect",
}
_ON_PATHS = {"open", "os.remove", "os.rename", "shutil.rmtree"}
_WRITING = os.O_WRONLY | os.O_RDWR


class Guard:
    """Refuses a test cell's use of programs, sockets, pickles and foreign files while `on`.

    It sees what Python's audit events report, and so not what a C library opens itself.
    """

    def __init__(self, readable: Iterable[Path], workspace: Path) -> None:
        self._writable = (f"{workspace}/", f"{os.devnull}/")
        self._readable = (*(f"{path.resolve()}/" for path in readable), *self._writable)
        self._is_installed = self._is_on = False

    @contextmanager
    def on(self) -> Iterator[None]:
        if not self._is_installed:  # as late as can be: it slows the whole process
            sys.addaudithook(self._on_audit_event)
        self._is_installed = self._is_on = True
        try:
            yield
        finally:
            self._is_on = False

    def _on_audit_event(self, event: str, args: tuple[Any, ...]) -> None:
        if event not in _ON_PATHS and event not in _REFUSED:
            return
        if not self._is_on or patches.is_in_sandbox_call():
            return
        if event in _REFUSED:
            raise PermissionError(f"a test cell may not use {event}")
        only_reads = event == "open" and not args[2] & _WRITING
        for path in args[: 2 if event == "os.rename" else 1]:
            real = "" if isinstance(path, int) else f"{os.path.realpath(os.fsdecode(path))}/"
            if real and not real.startswith(self._readable if only_reads else self._writable):
                raise PermissionError("a test cell may use only the files in its own folder")
