"""Tells when an entry in the exchange claims a time at which it was not there.

Students write their own timestamps. But each `collect` sees what the exchange holds, and so what
appears later was not handed in before that. A copied or restored exchange proves nothing.
"""

import os
from datetime import timedelta
from pathlib import Path

from msgspec.structs import replace

from autograder import times
from autograder.adapters.nbgrader.timestamps import named_stamp, parse_timestamp
from autograder.classroom.rules.deadlines import Rules
from autograder.course import Assignment
from autograder.files import digest
from autograder.store.attempt_files import attempt_id
from autograder.store.records import ExchangeListing, Incoming
from autograder.store.store import Store

SLACK = timedelta(minutes=5)  # for slow copies, and clocks that differ
_FEWEST_REFILLED = 2  # students


class BackdatingCheck:
    """One look into the exchange, with what the last one showed."""

    def __init__(self, store: Store, assignment: Assignment, inbound: Path) -> None:
        self._store, self._assignment = store, assignment
        self._now = ExchangeListing(times.now(), _identity(assignment, inbound))
        self.entries = sorted(os.listdir(inbound))  # noqa: PTH208
        self._known = store.attempts.by_id(assignment)
        last = store.assignments.listing(assignment)
        self._last = last.time if last and last.exchange == self._now.exchange else None
        if self._last and self._is_refilled():
            self._last = None

    def checked(self, entry: str, incoming: Incoming) -> Incoming:
        """Return the arrival, with the time at which it was absent if it claims an earlier one."""
        last, claimed, arrived = self._last, incoming.submitted, incoming.arrived
        if not (last and claimed and arrived) or self._was_seen(incoming.student, entry):
            return incoming
        if claimed >= last - SLACK or arrived <= last:
            return incoming
        shown = Rules.for_assignment(self._assignment).show(last)
        flag = f"it was not in the exchange at {shown}, although it claims to be older"
        return replace(incoming, absent_at=last, flags=[*incoming.flags, flag])

    def remember(self, *, pending: bool) -> None:
        """Store this look, unless an entry is `pending`, and so has no record of being seen."""
        if not pending:
            self._store.assignments.set_listing(self._assignment, self._now)

    def _was_seen(self, student: str, entry: str) -> bool:
        keys = (entry, f"{entry} unfinished")
        return any(attempt_id(self._assignment, student, key) in self._known for key in keys)

    def _is_refilled(self) -> bool:
        """Tell whether most of the class seems to have backdated, as when entries are put back."""
        assert self._last
        zone, marker = self._assignment.course.zone, f"+{self._assignment.name}+"
        everyone, backdated = {each.student for each in self._known.values()}, set()
        for entry in self.entries:
            student, is_ours, rest = entry.partition(marker)
            if is_ours and not self._was_seen(student, entry):
                everyone.add(student)
                claimed = parse_timestamp(named_stamp(rest), zone)
                if claimed and claimed < self._last - SLACK:
                    backdated.add(student)
        return len(backdated) >= _FEWEST_REFILLED and 2 * len(backdated) > len(everyone)


def _identity(assignment: Assignment, inbound: Path) -> str:
    """Return what changes when the exchange is copied or restored, and that no student can set."""
    released = inbound.with_name("outbound") / assignment.name
    return digest(inbound.stat().st_ino, released.exists() and released.stat().st_ctime_ns)
