"""One submission's code, ready to be called. It is loaded again whenever its process dies."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from autograder.sandbox.host.launcher import Launcher
from autograder.sandbox.host.loading import Loader
from autograder.sandbox.host.process import Process, StoppedError
from autograder.sandbox.protocol import wire
from autograder.sandbox.protocol.messages import (
    Call,
    Error,
    Extent,
    Paste,
    Read,
    Reply,
)

MAX_RECEIVED = 200 << 20  # bytes of the judge's memory, for the results of one test


@dataclass
class Outcome:
    """What one call did: it returned `value`, unless one of the next three is set."""

    value: Any = None
    error: Error | None = None
    problem: str = ""
    stopped: StoppedError | None = None
    printed: str = ""
    arguments: Any = None  # (args, kwargs) afterwards, if they may have changed
    off_limits: tuple[str, ...] = ()

    @property
    def returned(self) -> bool:
        return not (self.error or self.problem or self.stopped)


class Sandbox:
    def __init__(
        self,
        launcher: Launcher,
        cells: dict[int, str],
        files: Mapping[str, bytes],
        graded: list[str],
        extent: Extent = "notebook",
    ) -> None:
        self._loader = Loader(launcher, cells, files, graded, extent)
        self._process: Process | None = None
        self._seconds_left = launcher.limits.test_seconds
        self._mishap = ""
        self.received = 0
        with suppress(StoppedError):
            self._running()
        self.loaded, self.notes = self._loader.loaded, self._loader.notes

    @property
    def loads(self) -> bool:
        return not self._loader.hopeless

    @property
    def is_cut_down(self) -> bool:
        return self._loader.is_cut_down

    @property
    def mishap(self) -> str:
        """What went wrong on the grader's side, so that a lost mark cannot be trusted."""
        running = self._process.mishap if self._process else ""
        return self._mishap or self._loader.mishap or running

    def allow(self, seconds: float) -> None:
        """Sets the time that the calls from now on may take together."""
        self._seconds_left, self.received = seconds, 0

    def call(self, function: str, arguments: list[bytes]) -> list[Outcome]:
        """An outcome for each call, up to the first that stops the process."""
        return list(self._ask(Call(function, arguments), len(arguments)))

    def read(self, variable: str) -> Outcome:
        (outcome,) = self._ask(Read(variable), 1)
        return outcome

    def paste(self, source: str) -> Outcome:
        """What the student would see on running `source` below their answers."""
        (outcome,) = self._ask(Paste(source), 1)
        return outcome

    def close(self) -> None:
        if self._process:
            self._mishap = self.mishap
            self._process.close()
            self._process = None

    def _ask(self, request: Call | Read | Paste, replies: int) -> Iterator[Outcome]:
        try:
            process = self._running()
            process.allow(self._seconds_left)
            before = process.spent
            try:
                process.send(request)
                for expected in range(replies, 0, -1):
                    outcome = self._outcome(process, expected)
                    if expected == 1:  # however late the judge looked, the same total decides
                        process.check_time()
                    yield outcome
            finally:
                self._seconds_left -= process.spent - before
        except StoppedError as stopped:
            self.close()
            yield Outcome(stopped=stopped)

    def _running(self) -> Process:
        self._process = self._process or self._loader.load()
        return self._process

    def _outcome(self, process: Process, expected: int) -> Outcome:
        reply = process.receive(expected)
        if not isinstance(reply, Reply):
            raise process.garbled()
        self.received += sum(
            wire.footprint(data) for data in (reply.value, reply.arguments) if data
        )
        if self.received > MAX_RECEIVED:
            raise process.stop("returned too much data")
        outcome = Outcome(None, reply.error, reply.problem, None, reply.printed)
        outcome.off_limits = tuple(reply.off_limits)
        try:
            if outcome.returned:
                outcome.value = wire.unpack(reply.value or b"")
            if reply.arguments is not None:
                outcome.arguments = wire.unpack(reply.arguments) if reply.arguments else ()
        except wire.WireError as error:
            outcome.problem = f"returned {error}"
        return outcome
