"""Measures the CPU time that is not the student's: the boundary's work, and libraries' imports."""

import signal
import sys
import threading
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from time import thread_time
from typing import Any, Literal, TypeVar

from autograder.sandbox.protocol.messages import Uncharged

T = TypeVar("T")
Account = Literal["student", "boundary", "import"]
# Code that resumes after a message is slowed by cold caches, by up to about this much.
_RESUMING_SECONDS = 50e-6
_LONG_SECONDS = 0.02  # of work on one message


class _ThreadState(threading.local):
    account: Account = "student"
    since = 0.0
    has_alarm = False  # only the main thread can take a signal
    has_announced = False


class Meter:
    """Each thread's time goes to one account at a time. A new thread's is the student's."""

    def __init__(self) -> None:
        self._thread = _ThreadState()
        self._report: Callable[[Uncharged], None]
        self._seconds: dict[Account, float] = {"student": 0, "boundary": 0, "import": 0}

    def start(self, folder: str, report: Callable[[Uncharged], None]) -> None:
        """Begins to measure in a new process. What lies in its working `folder` is no library."""
        self._thread.account, self._thread.since = "boundary", thread_time()
        self._seconds = dict.fromkeys(self._seconds, 0)
        self._report = report
        signal.signal(signal.SIGVTALRM, self._announce)
        self._thread.has_alarm = True
        places = [f"{entry}/" for entry in sys.path if entry not in ("", folder)]
        libraries = ("built-in", "frozen", *places)
        machinery = vars(sys.modules["importlib._bootstrap"])
        load = machinery["_load_unlocked"]  # every import of a new module goes through it

        def measured_load(spec: ModuleSpec) -> Any:
            origin = spec.origin or ""
            if origin.startswith(f"{folder}/") or not origin.startswith(libraries):
                return self.run("student", load, spec) if origin else load(spec)
            if self._thread.account == "import":
                return load(spec)
            report(Uncharged("import"))
            try:
                return self.run("import", load, spec)
            finally:
                report(Uncharged("import", self._take("import")))

        machinery["_load_unlocked"] = measured_load

    def _announce(self, *_: object) -> None:
        """Tells the judge of long work on a message, which it might take for an endless loop."""
        if self._thread.account == "boundary":
            self._thread.has_announced = True
            self._report(Uncharged("boundary"))

    def switch(self, account: Account) -> Account:
        """Sends this thread's time to `account` from now on, and returns the one before."""
        thread, now = self._thread, thread_time()
        before = thread.account
        self._seconds[before] += now - thread.since
        thread.account, thread.since = account, now
        if thread.has_alarm:
            signal.setitimer(signal.ITIMER_VIRTUAL, _LONG_SECONDS if account == "boundary" else 0)
        if thread.has_announced and account != "boundary":
            thread.has_announced = False
            self._report(Uncharged("boundary", self._take("boundary")))
        return before

    def run(self, account: Account, work: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
        """Calls `work` on that account."""
        before = self.switch(account)
        try:
            return work(*args, **kwargs)
        finally:
            self.switch(before)

    def overhead(self) -> float:
        """Returns what the boundary has cost since this was last asked."""
        self.switch(self._thread.account)
        return self._take("boundary") + min(self._take("student"), _RESUMING_SECONDS)

    def _take(self, account: Account) -> float:
        seconds, self._seconds[account] = self._seconds[account], 0
        return max(seconds, 0.0)
