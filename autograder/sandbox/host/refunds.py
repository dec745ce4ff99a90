"""How much of a sandboxed process's time was not its student's.

The process reports what it spent on messages and on importing libraries. Student code could forge
those reports, so each kind has a ceiling.
"""

from dataclasses import dataclass
from time import process_time
from typing import Literal

# The judge unpacks what the sandbox packs, and compares the same shared values. So it believes a
# report of up to this many times its own CPU time, plus a little for a new process's page faults.
_TIMES_OUR_OWN, _START_SECONDS = 4, 0.05
_MAX_PACKING_SECONDS = 10  # for one message


@dataclass
class ImportAllowance:
    """The seconds that all the processes of one submission may still spend on importing."""

    seconds: float = 30


class Refunds:
    """The time that one process has reported as not its student's, within the ceilings."""

    def __init__(self, imports: ImportAllowance) -> None:
        self._imports = imports
        self._begun: set[str] = set()  # the kinds of work that are under way
        self._granted = self._claimed = 0.0
        self._our_start = process_time()

    @property
    def total(self) -> float:
        """Return the seconds to take off the process's clock."""
        return self._granted + min(self._claimed, self._ceiling())

    @property
    def pending(self) -> float:
        """Return the most that the process's next report could add."""
        importing = self._imports.seconds if "import" in self._begun else 0
        return importing + (_MAX_PACKING_SECONDS if "boundary" in self._begun else _START_SECONDS)

    def _ceiling(self) -> float:
        return _START_SECONDS + _TIMES_OUR_OWN * (process_time() - self._our_start)

    def settle(self) -> None:
        """Starts a new period, so that the judge's work in one test buys nothing in the next."""
        self._granted, self._claimed, self._our_start = self.total, 0.0, process_time()

    def record(self, work: Literal["import", "boundary"], seconds: float | None) -> None:
        """Records that some work took so long or, with None, that it has begun."""
        if seconds is None:
            self._begun.add(work)
            return
        self._begun.discard(work)
        if work == "boundary":
            self._claimed += seconds
        else:
            granted = min(seconds, self._imports.seconds)
            self._imports.seconds -= granted
            self._granted += granted
