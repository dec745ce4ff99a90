"""One sandboxed process as the judge sees it: a source of messages that may stop at any time."""

import os
import select
import signal
from collections.abc import Mapping
from contextlib import suppress
from time import monotonic, sleep

import psutil
from msgspec import msgpack

from autograder.files import remove_tree
from autograder.sandbox.host import scratch
from autograder.sandbox.host.clock import TICK, Clock
from autograder.sandbox.host.launcher import Launcher, SandboxError, unavailable
from autograder.sandbox.protocol import wire
from autograder.sandbox.protocol.channel import Channel, ChannelError, frame
from autograder.sandbox.protocol.messages import (
    OUT_OF_MEMORY,
    Call,
    Load,
    Loaded,
    Operate,
    Paste,
    Ready,
    Reply,
    Starting,
)

MAX_THREADS = 64
_LINGER = 0.0001
_NAP = 0.0005
# A process that takes this long, plus so many times its allowance, is being starved.
_WALL_SECONDS, _WALL_FACTOR = 10, 50
_MAX_MESSAGE = 2 * (wire.MAX_TREE_BYTES + wire.MAX_ARRAY_BYTES) + (1 << 24)
_Incoming = Ready | Starting | Loaded | Reply | Operate
_MESSAGES: msgpack.Decoder[_Incoming] = msgpack.Decoder(_Incoming)


class StoppedError(Exception):
    """Student code ended its process or was killed. Reads on from "it …"."""

    def __init__(self, reason: str, *, timed_out: bool = False) -> None:
        super().__init__(reason)
        self.timed_out = timed_out


class Process:
    def __init__(self, launcher: Launcher, files: Mapping[str, bytes], preload: list[str]) -> None:
        self._launcher = launcher
        try:
            self.folder = scratch.create(launcher.workspace, files, launcher.data)
        except OSError as error:
            raise SandboxError(
                f"no working folder in {launcher.workspace.parent}: {error.strerror}"
            ) from error
        self._max_written = launcher.limits.scratch_mb << 20
        self._max_held = self._max_written + sum(map(len, files.values()))
        self.pid, connection = launcher.fork(self.folder, preload)
        self.imported = set(preload)
        connection.setblocking(False)
        self._channel = Channel(connection, _MESSAGES, _MAX_MESSAGE)
        self._exit_code: int | None = None
        self._was_killed = False
        self._was_short_of_disk = self._is_short_of_disk()
        self._clock = Clock(self.pid)
        self._poll = select.poll()
        self._waited = 0.0
        self.allow(60)
        try:
            ready = self.receive()
        except StoppedError as error:
            raise SandboxError(f"a new sandbox {error}") from error
        if isinstance(ready, Ready) and ready.problem:
            self.close()
            raise unavailable(ready.problem)

    @property
    def spent(self) -> float:
        return self._clock.spent() if self._exit_code is None else self._spent_in_all

    def allow(self, seconds: float) -> None:
        """Sets how much more time the process may spend."""
        self._deadline = self.spent + seconds
        self._wall_left = _WALL_SECONDS + seconds * _WALL_FACTOR

    @property
    def seconds_left(self) -> float:
        return self._deadline - self.spent

    def check_time(self) -> None:
        if self.spent > self._deadline:
            raise self.stop("ran out of time", timed_out=True)

    def send(self, request: Load | Call | Paste | Operate | Reply) -> None:
        unsent = memoryview(frame(request))
        while unsent:
            try:
                unsent = unsent[self._channel.socket.send(unsent) :]
            except BlockingIOError:
                self._wait(select.POLLOUT)
            except (BrokenPipeError, ConnectionResetError):
                raise self._ended() from None

    def linger(self) -> None:
        """Stays awake for a moment. A quick reply takes less time than being woken for it."""
        self._poll.register(self._channel.socket, select.POLLIN)
        until = monotonic() + _LINGER
        while not self._poll.poll(0) and monotonic() < until:
            os.sched_yield()

    def receive(self, expected: int = 1) -> _Incoming:
        """The next of `expected` messages. Many are left to pile up: waking for each is slow."""
        if expected > 8 and not self._channel.has_data():
            sleep(_NAP)
            self._waited += _NAP
        try:
            return self._channel.receive(self._wait)
        except EOFError:
            raise self._ended() from None
        except ChannelError:
            raise self.garbled() from None

    @property
    def mishap(self) -> str:
        """What went wrong around the process, through no fault of the code in it."""
        if self._was_killed:
            return "the system killed the student's process, perhaps for want of memory"
        if self._was_short_of_disk or self._is_short_of_disk():
            return f"the disk of {self._launcher.workspace.parent} is full, or nearly"
        return ""

    def _is_short_of_disk(self) -> bool:
        return scratch.lacks_room(self._launcher.workspace, self._max_written)

    def garbled(self) -> StoppedError:
        return self.stop("wrote to the grader's connection")

    def _wait(self, event: int = select.POLLIN) -> None:
        self._poll.register(self._channel.socket, event)
        ready = False
        while not ready:
            if self._waited >= TICK:
                self._look()
            start = monotonic()
            ready = bool(self._poll.poll(TICK * 1000))
            self._waited += monotonic() - start

    def _has_answered(self) -> bool:
        return bool(self._poll.poll(0))

    def _look(self) -> None:
        """Charges the time used, and stops a process that is past a limit."""
        waited, self._waited = self._waited, 0.0
        self._clock.look(waited, self._has_answered)
        if self.spent > self._deadline and not self._has_answered():  # or it may have moved on
            raise self.stop("ran out of time", timed_out=True)
        self._wall_left -= min(waited, 1)  # the judge itself may have been suspended
        if self._wall_left < 0:
            self.close()
            raise SandboxError("the machine was too busy to run the student's code")
        written = 0
        with suppress(psutil.Error):  # it has ended, which the socket will show
            process = psutil.Process(self.pid)
            if process.num_threads() > MAX_THREADS:
                raise self.stop(f"started more than {MAX_THREADS} threads")
            if hasattr(process, "io_counters"):  # this sees deleted files too; macOS lacks it
                written = process.io_counters().write_bytes
        if written > 4 * self._max_written or scratch.exceeds(self.folder, self._max_held):
            megabytes = self._launcher.limits.scratch_mb
            raise self.stop(f"filled its working folder (the limit is {megabytes} MB)")

    def stop(self, reason: str, *, timed_out: bool = False) -> StoppedError:
        self.close()
        return StoppedError(reason, timed_out=timed_out)

    def _ended(self) -> StoppedError:
        was_dying = True
        with suppress(psutil.Error):  # or else it only closed the socket, and we kill it now
            was_dying = not psutil.Process(self.pid).memory_info().vms
        code = self.close()
        self._was_killed = was_dying and code == -signal.SIGKILL
        if code == OUT_OF_MEMORY:
            megabytes = self._launcher.limits.memory_mb
            return StoppedError(f"ran out of memory (the limit is {megabytes} MB)")
        if code >= 0 or code == -signal.SIGKILL:
            return StoppedError("ended the Python process")
        return StoppedError(f"crashed Python ({signal.strsignal(-code)})")

    def close(self) -> int:
        if self._exit_code is None:
            self._spent_in_all = self.spent
            self._exit_code = self._launcher.reap(self.pid)
            self._channel.socket.close()
            remove_tree(self.folder)
        return self._exit_code
