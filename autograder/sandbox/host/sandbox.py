"""One submission's code, ready to be called. It is loaded again whenever its process dies."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from autograder.sandbox.host.launcher import Launcher
from autograder.sandbox.host.process import Process, StoppedError
from autograder.sandbox.protocol import wire
from autograder.sandbox.protocol.messages import (
    Call,
    Error,
    Load,
    Loaded,
    Paste,
    Position,
    Read,
    Reply,
    Starting,
    place,
)

MAX_STATEMENTS = 50_000
MAX_LEFT_OUT = 30
MAX_RECEIVED = 200 << 20  # bytes of the judge's memory, for the results of one test
_HURRIED_SECONDS = 0.25

# Slow imports that the warm interpreter takes over, once, when a student's code suggests them.
_PRELOADS = {
    r"\bplt\b|matplotlib|\.draw|seaborn": ["matplotlib.pyplot", "matplotlib.backends.backend_agg"],
    r"networkx": ["networkx"],
    r"\btesting\b": ["numpy.testing"],
    r"scipy": ["scipy.linalg", "scipy.special"],
    r"scipy.*stats": ["scipy.stats"],
    r"scipy.*optimize": ["scipy.optimize"],
    r"pandas": ["pandas"],
    r"(?m)^[ \t]*[%!]|IPython": ["IPython.core.inputtransformer2", "IPython.display"],
}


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
    ) -> None:
        self._launcher = launcher
        self._cells, self._files, self._graded = cells, files, graded
        lines = (line for source in cells.values() for line in source.split("\n"))
        own = ["\n".join(line for line in lines if line not in launcher.provided_lines)]
        own += [
            text.decode(errors="replace") for name, text in files.items() if name.endswith(".py")
        ]
        self._preload = [
            module
            for pattern, modules in _PRELOADS.items()
            if any(re.search(pattern, source) for source in own)
            for module in modules
        ]
        self._process: Process | None = None
        self._left_out: dict[Position, str] = {}
        self._load_spent = 0.0
        self._seconds_left = launcher.limits.test_seconds
        self._hopeless = ""
        self.received = 0
        self.was_killed = False
        self.loaded = Loaded([], {}, {})
        try:
            self._running()
        except StoppedError:
            self.loaded.notes.append(f"The notebook could not be loaded: it {self._hopeless}.")
        self.notes = [
            *(f"Skipped {place(where)}: it {why}." for where, why in self._left_out.items()),
            *self.loaded.notes,
        ]
        if self._hurried:
            self.notes.append(
                f"The notebook took more than {launcher.limits.load_seconds:g} s to run, so only "
                "the statements that your answers depend on were run."
            )

    @property
    def loads(self) -> bool:
        return not self._hopeless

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
                    yield self._outcome(process, expected)
            finally:
                self._seconds_left -= process.spent - before
        except StoppedError as stopped:
            self.was_killed |= bool(self._process and self._process.was_killed)
            self._process = None
            yield Outcome(stopped=stopped)

    @property
    def _hurried(self) -> bool:
        return self._load_spent >= self._launcher.limits.load_seconds

    def _running(self) -> Process:
        while self._process is None:
            if self._hopeless:
                raise StoppedError(f"could not be loaded: the notebook {self._hopeless}")
            self._load()
        return self._process

    def _load(self) -> None:
        """One attempt. A statement that stops the process is left out of the next."""
        limits, hurried = self._launcher.limits, self._hurried
        budget = limits.load_seconds * (3 if hurried else 1) - self._load_spent
        process = Process(self._launcher, self._files, self._preload)
        position, allowed = None, budget
        try:
            process.allow(budget)
            process.send(Load(self._cells, self._graded, list(self._left_out), hurried))
            for _ in range(MAX_STATEMENTS):
                message = process.receive()
                if isinstance(message, Loaded):
                    self._process, self.loaded = process, message
                    return
                if not isinstance(message, Starting):
                    break
                position = message.position
                own = _HURRIED_SECONDS if hurried else limits.statement_seconds
                own = limits.load_seconds if message.is_import or position[1] == 0 else own
                process.allow(allowed := min(own, budget - process.spent))
            raise process.garbled()
        except StoppedError as stopped:
            out_of_budget = stopped.timed_out and process.spent >= budget
            if out_of_budget and not hurried:
                return  # no fault of the statement that happened to be running
            # A position that is left out already can only have been forged.
            in_vain = position in self._left_out or len(self._left_out) >= MAX_LEFT_OUT
            if out_of_budget or position is None or in_vain:
                self._hopeless = str(stopped)
            else:
                late = f"had not finished after {allowed:g} s"
                self._left_out[position] = late if stopped.timed_out else str(stopped)
        finally:
            self._load_spent += process.spent
            self.was_killed |= process.was_killed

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
