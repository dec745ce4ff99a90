"""Ends a test that goes on too long, wherever the time goes: student code, callbacks or the test.

A judge works in a fork, and its parent keeps the time: the CPU time of the judge and its sandbox,
plus the time for which both sleep. Waiting for a core is left out. Past the limit, the parent
interrupts the judge with OverBudget. Compiled code may not heed that, and then the parent kills it.
"""

import ctypes
import mmap
import os
import signal
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from autograder.sandbox.host.clock import Clock

_REPEAT_SECONDS = 0.5  # between interruptions, in case a test catches one
_KILL_SECONDS = 3  # after the first


class OverBudget(BaseException):
    """A time limit has passed. It is not an Exception, so that no handler in a suite takes it."""


class _SharedState(ctypes.Structure):
    _fields_ = (
        ("elapsed", ctypes.c_double),  # the parent writes this, and the fork all the others
        ("deadline", ctypes.c_double),  # 0 while no limit is in force
        ("section", ctypes.c_int64),  # identifies the block that the limit is for
        ("sandbox", ctypes.c_int64),  # its process id, or 0
        ("pauses", ctypes.c_int64),
    )


class Watchdog:
    """Times a fork from outside. The fork calls `enter`, and its parent `look` again and again."""

    def __init__(self, hung: Collection[int] = ()) -> None:
        """Set up before forking. Sections in `hung` killed an earlier fork, and now end at once."""
        self.state = _SharedState.from_buffer(mmap.mmap(-1, ctypes.sizeof(_SharedState)))
        self.hung = hung
        self.sections: Counter[str] = Counter()
        self._clocks: dict[int, tuple[Clock, float]] = {}  # by process, with the last reading
        self._interrupted_at = 0.0

    def enter(self) -> None:
        """Makes this process's time limits known to its parent."""
        global _watchdog
        _watchdog = self
        signal.signal(signal.SIGUSR1, self._interrupt)

    def _interrupt(self, *_: object) -> None:
        if 0 < self.state.deadline < self.state.elapsed and not self.state.pauses:
            raise OverBudget("it ran out of time")

    def look(self, judge: int, waited: float) -> bool:
        """Counts the time since the last look. Returns True if it had to kill the judge."""
        state = self.state
        if not state.deadline or state.pauses:
            self._clocks.clear()
            return False
        state.elapsed += self._used(judge, sandbox := state.sandbox, waited)
        overdue = state.elapsed - (state.deadline or state.elapsed)
        if overdue > _KILL_SECONDS:
            for pid in filter(None, (judge, sandbox)):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            return True
        if overdue > 0 and state.elapsed > self._interrupted_at + _REPEAT_SECONDS:
            self._interrupted_at = state.elapsed
            os.kill(judge, signal.SIGUSR1)
        return False

    def _used(self, judge: int, sandbox: int, waited: float) -> float:
        before = self._clocks
        clocks = {pid: before[pid][0] if pid in before else Clock(pid) for pid in (judge, sandbox)}
        clocks.pop(0, None)
        clocks[judge].look(waited, lambda: bool(sandbox) and not clocks[sandbox].is_asleep())
        self._clocks = {pid: (clock, clock.spent()) for pid, clock in clocks.items()}
        return sum(now - before[pid][1] for pid, (_, now) in self._clocks.items() if pid in before)


_watchdog = Watchdog()  # nobody looks at this one, as under plain pytest


def overall_seconds(seconds: float) -> float:
    """Returns the limit on everything in a test whose student code may take `seconds`."""
    return 5 + 3 * seconds


def is_limited() -> bool:
    return bool(_watchdog.state.deadline)


def is_paused() -> bool:
    """Returns whether this process is doing something that must not be interrupted."""
    return bool(_watchdog.state.pauses)


def elapsed() -> float:
    """Returns the seconds that have been counted so far, under all limits."""
    return float(_watchdog.state.elapsed)


def follow_sandbox(pid: int) -> None:
    """Counts that process's time too, from now on. 0 stands for none."""
    _watchdog.state.sandbox = pid


@contextmanager
def time_limit(seconds: float, name: str = "") -> Iterator[None]:
    """Raises OverBudget once the block has taken so long. Inside another limit, that one stands."""
    state, sections = _watchdog.state, _watchdog.sections
    if state.deadline:
        yield
        return
    sections[name] += 1
    state.section = hash((name, sections[name]))
    if state.section in _watchdog.hung:
        raise OverBudget("it ran out of time")
    deadline = state.deadline = state.elapsed + seconds
    try:
        yield
    finally:
        state.deadline = 0
    if state.elapsed > deadline:  # the block caught the interruption
        raise OverBudget("it ran out of time")


@contextmanager
def paused() -> Iterator[None]:
    """Neither time nor interrupt the block, which must have limits of its own."""
    _watchdog.state.pauses += 1
    try:
        yield
    finally:
        _watchdog.state.pauses -= 1
