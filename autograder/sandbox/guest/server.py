"""The loop inside a sandboxed process: load the notebook, then answer calls."""

import io
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from autograder.sandbox.guest.failures import describe
from autograder.sandbox.guest.loader import LoadedNotebook
from autograder.sandbox.guest.tripwire import Tripwire
from autograder.sandbox.protocol import wire
from autograder.sandbox.protocol.channel import Channel
from autograder.sandbox.protocol.messages import (
    OUT_OF_MEMORY,
    TEXT_LIMIT,
    Call,
    Load,
    Paste,
    Read,
    Reply,
    clip,
)


class _Printed(io.TextIOBase):
    """Keeps the start of what is printed, and drops the rest."""

    encoding = "utf-8"
    text = ""

    def write(self, text: str) -> int:
        if len(self.text) <= TEXT_LIMIT:
            self.text += text[: TEXT_LIMIT + 1]
        return len(text)

    def fileno(self) -> int:
        return 1


class Server:
    def __init__(
        self,
        channel: Channel[Load | Call | Read | Paste],
        notebook: LoadedNotebook,
        tripwire: Tripwire,
    ) -> None:
        self._channel = channel
        self._notebook = notebook
        self._tripwire = tripwire
        self._printed = _Printed()
        self._folder = str(Path.cwd())

    def run(self) -> None:
        sys.stdin = io.StringIO()
        sys.stdout = sys.stderr = self._printed
        try:
            while True:
                self.answer(self._channel.receive())
        except MemoryError:
            os._exit(OUT_OF_MEMORY)

    def answer(self, request: Load | Call | Read | Paste) -> None:
        send, namespace = self._channel.send, self._notebook.namespace
        if isinstance(request, Load):
            send(self._notebook.load(request, send))
        elif isinstance(request, Read):
            send(self._evaluate(lambda: namespace[request.variable]))
        elif isinstance(request, Paste):
            before = dict(namespace)
            send(self._evaluate(lambda: exec(request.source, namespace)))
            namespace.clear()
            namespace.update(before)
        else:
            for arguments in request.arguments:
                send(self._call(namespace.get(request.function), arguments))

    def _call(self, function: Any, packed: bytes) -> Reply:
        if not callable(function):
            kind = clip(type(function).__name__)
            return Reply(
                problem=f"is not a function: a later statement gave it a value of type {kind}"
            )
        args, kwargs = arguments = wire.unpack(packed)
        reply = self._evaluate(lambda: function(*args, **kwargs))
        try:
            if (afterwards := wire.pack(arguments)) != packed:
                reply.arguments = afterwards
        except wire.WireError:
            reply.arguments = b""
        return reply

    def _evaluate(self, compute: Callable[[], object]) -> Reply:
        sys.stdout = sys.stderr = self._printed
        self._printed.text = ""
        self._tripwire.tripped.clear()
        try:
            reply = Reply(value=wire.pack(compute()))
        except MemoryError:
            raise
        except wire.WireError as error:
            reply = Reply(problem=clip(f"returned {error}"))
        except BaseException as error:
            reply = Reply(error=describe(error, self._folder))
        reply.printed = clip(self._printed.text)
        reply.off_limits = list(self._tripwire.tripped)
        return reply
