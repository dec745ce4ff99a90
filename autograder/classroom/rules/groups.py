"""Who is in a group with whom on one assignment, and so for whom a new attempt would count."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime

from autograder.classroom.rules.deadlines import normalise_label


class Groups:
    """The groups that `labels` names. `dropped` says when each former student left the roster."""

    def __init__(self, labels: Mapping[str, str], dropped: Mapping[str, float]) -> None:
        self.labels, self._dropped = labels, dropped
        self._members: dict[str, list[str]] = defaultdict(list)
        for student, label in sorted(labels.items()):
            self._members[normalise_label(label)].append(student)

    def members(self, student: str, at: datetime | None = None) -> list[str]:
        """Return the student's group, with them in it, now or as it was at an earlier time."""
        label = self.labels.get(student)
        if not label or self._has_left(student, at):
            return [student]
        return [who for who in self._members[normalise_label(label)] if not self._has_left(who, at)]

    def groupmates(self, student: str, at: datetime) -> list[str]:
        return [member for member in self.members(student, at) if member != student]

    def _has_left(self, student: str, at: datetime | None) -> bool:
        left = self._dropped.get(student)
        return left is not None and (at is None or left <= at.timestamp())
