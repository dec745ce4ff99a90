"""The time that a student's code has used, which does not depend on how busy the machine is.

That is its CPU time, in all threads, plus the time for which it chose to sleep. Waiting for a core
or for the judge is neither.
"""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

TICK = 0.025  # seconds of waiting between looks at a process


class Clock:
    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._cpu = self._cpu_at_look = self._slept = 0.0

    def spent(self) -> float:
        with suppress(OSError, psutil.Error):  # it has ended
            if sys.platform == "linux":  # what clock_getcpuclockid gives
                self._cpu = time.clock_gettime((~self._pid << 3) | 2)
            else:
                self._cpu = sum(psutil.Process(self._pid).cpu_times()[:2])
        return self._cpu + self._slept

    def look(self, waited: float, has_answered: Callable[[], bool]) -> None:
        """Charge any sleep in the `waited` seconds for which the judge has wanted an answer.

        Asking `has_answered` last matters: a process that has done its part sleeps for our sake.
        """
        self.spent()
        ran, self._cpu_at_look = self._cpu - self._cpu_at_look, self._cpu
        if self.is_asleep() and not has_answered():
            # If it ran at all, it may also have waited for a core: count this sample only.
            self._slept += max(0.0, min(waited, TICK if ran else 1.0) - ran)

    def is_asleep(self) -> bool:
        """Returns whether every thread sleeps, as against running or waiting for a core."""
        self.spent()
        try:
            if sys.platform != "linux":
                return bool(psutil.Process(self._pid).status() == psutil.STATUS_SLEEPING)
            tasks = f"/proc/{self._pid}/task"
            states = [Path(tasks, task, "stat").read_bytes() for task in os.listdir(tasks)]  # noqa: PTH208
        except (OSError, psutil.Error):
            return False
        before = self._cpu
        self.spent()  # threads that hand work to each other can each be seen asleep in turn
        return self._cpu == before and all(s.rpartition(b") ")[2][:1] in b"SZ" for s in states)
