"""Serves the judge's requests for processes, each from an interpreter with just its libraries.

A library that was imported for one submission would change what the next finds in `sys.modules`,
and how much memory it has left. So a fork of the warm interpreter, a branch, imports it instead,
and is kept for other submissions that need the same.
"""

import os
import signal
import socket
import sys
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

from msgspec import msgpack

from autograder.sandbox.confine.confinement import die_with_parent
from autograder.sandbox.protocol.channel import Channel
from autograder.sandbox.protocol.messages import Fork, Reap, Reaped

_MAX_BRANCHES = 4  # of one interpreter; the root's branches have branches too, and no others do


class Interpreter(Protocol):
    """What this process can do by itself."""

    def preload(self, modules: list[str]) -> None: ...
    def fork(self, folder: str, connection: socket.socket) -> int: ...


@dataclass
class _Branch:
    pid: int
    channel: Channel[Reaped]

    def close(self) -> None:
        self.channel.socket.close()
        os.waitpid(self.pid, 0)


class Dispatcher:
    """Forks a sandbox itself, or passes the request on to a branch."""

    def __init__(
        self, interpreter: Interpreter, imported: frozenset[str] = frozenset(), depth: int = 0
    ) -> None:
        self._interpreter, self._imported, self._depth = interpreter, imported, depth
        self._branches: dict[frozenset[str], _Branch] = {}  # the last one used comes last
        self._sandboxes: dict[int, _Branch | None] = {}
        self._control: Channel[Any]

    def serve(self, control: Channel[Any]) -> None:
        """Returns when the other end has gone, and every process that it asked for has ended."""
        self._control = control
        try:
            with suppress(EOFError, BrokenPipeError):
                while True:
                    self._answer(control.receive())
        finally:
            for pid, branch in self._sandboxes.items():
                if branch is None:
                    _reap(pid)
            for branch in self._branches.values():
                branch.close()

    def _answer(self, request: Fork | Reap) -> None:
        if isinstance(request, Fork):
            pid, connection = self._fork(request)
            with connection:
                self._control.send_process(pid, connection)
        elif branch := self._sandboxes.pop(request.pid):
            branch.channel.send(request)
            self._control.send(branch.channel.receive())
        else:
            self._control.send(Reaped(_reap(request.pid)))

    def _fork(self, request: Fork) -> tuple[int, socket.socket]:
        wanted = frozenset(name for name in request.preload if name not in sys.modules)
        if branch := self._branch_for(wanted - self._imported):
            pid, ours = branch.channel.ask_for_process(request)
        else:
            ours, theirs = socket.socketpair()
            with theirs:
                pid = self._interpreter.fork(request.scratch, theirs)
        self._sandboxes[pid] = branch
        return pid, ours

    def _branch_for(self, wanted: frozenset[str]) -> _Branch | None:
        if not wanted:
            return None
        usable = [
            has for has in self._branches if has == wanted or (has < wanted and not self._depth)
        ]
        key = max(usable, key=len, default=wanted)
        branch = self._branches.pop(key) if usable else self._start(key)
        self._branches[key] = branch
        return branch

    def _start(self, modules: frozenset[str]) -> _Branch:
        idle = [key for key, each in self._branches.items() if each not in self._sandboxes.values()]
        if len(idle) >= _MAX_BRANCHES:
            self._branches.pop(idle[0]).close()
        ours, theirs = socket.socketpair()
        if (pid := os.fork()) == 0:
            try:
                die_with_parent()
                channels = [self._control, *(each.channel for each in self._branches.values())]
                for connection in (ours, *(channel.socket for channel in channels)):
                    if connection.fileno() > 2:  # a new file must not become standard input
                        connection.close()
                self._interpreter.preload(sorted(modules))
                inner = Dispatcher(self._interpreter, self._imported | modules, self._depth + 1)
                inner.serve(Channel(theirs, msgpack.Decoder(Fork | Reap)))
            finally:
                os._exit(0)
        theirs.close()
        return _Branch(pid, Channel(ours, msgpack.Decoder(Reaped)))


def _reap(pid: int) -> int:
    os.kill(pid, signal.SIGKILL)
    with suppress(OSError):  # without confinement it may have started others
        os.killpg(pid, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
