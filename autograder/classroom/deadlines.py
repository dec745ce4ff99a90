"""Lateness, and which of a student's attempts counts."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

from autograder.course import Assignment, Counts, Late
from autograder.store.records import Attempt
from autograder.times import parse_time
from autograder.words import count


def add_days(moment: datetime, days: float, zone: ZoneInfo) -> datetime:
    """The same time on the local clock, though a day may last 23 or 25 hours."""
    return (moment.astimezone(zone) + timedelta(days=days)).astimezone(UTC)


@dataclass(frozen=True)
class Rules:
    """The rules of one assignment, for the class or for a student with an extension."""

    zone: ZoneInfo
    due: datetime | None
    late: Late
    counts: Counts
    attempts_per_day: int | None
    by_arrival: bool

    @classmethod
    def of(cls, assignment: Assignment) -> "Rules":
        course, own = assignment.course, assignment.settings
        return cls(
            zone=course.zone,
            due=parse_time(own.due, course.zone) if own.due else None,
            late=own.late or course.settings.late,
            counts=own.counts or course.settings.counts,
            attempts_per_day=own.attempts_per_day or course.settings.attempts_per_day,
            by_arrival=course.settings.clock == "arrived",
        )

    def time(self, attempt: Attempt) -> datetime:
        from_exchange = attempt.source == "exchange"
        return attempt.arrived if self.by_arrival and from_exchange else attempt.time

    def show(self, moment: datetime) -> str:
        return f"{moment.astimezone(self.zone):%Y-%m-%d %H:%M %Z}"

    def is_past_due(self) -> bool:
        return self.due is None or datetime.now(UTC) > self.due

    def days_late(self, attempt: Attempt) -> int:
        """Days begun since the due time, or 0 within the grace period."""
        moment = self.time(attempt)
        if self.due is None or attempt.submitted is None:
            return 0
        if moment <= self.due + timedelta(minutes=self.late.grace_minutes):
            return 0
        days = max(1, (moment - self.due).days)
        while moment > add_days(self.due, days, self.zone):
            days += 1
        return days

    def is_cut_off(self, attempt: Attempt) -> bool:
        cutoff = self.late.cutoff_days
        return cutoff is not None and self.days_late(attempt) > cutoff

    def penalty(self, attempt: Attempt, score: float, max_score: float) -> float:
        score = max(score, 0.0)
        if self.is_cut_off(attempt):
            return score
        share = self.days_late(attempt) * self.late.percent_per_day / 100
        return round(min(score, share * max_score), 6)

    def penalty_rule(self, attempt: Attempt, score: float, max_score: float) -> str:
        """How `penalty` comes about, for the student."""
        if self.is_cut_off(attempt):
            return f"work that is more than {count(self.late.cutoff_days or 0, 'day')} late earns 0"
        days, rate = self.days_late(attempt), self.late.percent_per_day
        rule = f"{rate:g}% of the assignment's {max_score:g} points a day, for {count(days, 'day')}"
        capped = days * rate / 100 * max_score > score
        return f"{rule}, but no more than you earned" if capped else rule

    def admit(self, attempts: Sequence[Attempt]) -> tuple[list[Attempt], list[Attempt]]:
        """The attempts that may count and those over the daily cap, each oldest first."""
        taken = sorted(
            (attempt for attempt in attempts if not attempt.refused),
            key=lambda attempt: (self.time(attempt), attempt.arrived, attempt.id),
        )
        admitted: list[Attempt] = []
        capped: list[Attempt] = []
        used: Counter[date] = Counter()
        for attempt in [attempt for attempt in taken if not attempt.doubtful] or taken:
            if self.attempts_per_day and attempt.source == "exchange":
                day = self.time(attempt).astimezone(self.zone).date()
                used[day] += 1
                if used[day] > self.attempts_per_day:
                    capped.append(attempt)
                    continue
            admitted.append(attempt)
        return admitted, capped

    def candidates(self, admitted: Sequence[Attempt]) -> list[Attempt]:
        """The attempts whose marks decide which one counts: just one, unless the best does."""
        usable = [attempt for attempt in admitted if not self.is_cut_off(attempt)]
        if not usable:
            return list(admitted[-1:])
        if self.counts == "best":
            return usable
        if self.counts == "on_time":
            usable = [attempt for attempt in usable if not self.days_late(attempt)] or usable
        return usable[-1:]

    def choose(
        self, candidates: Sequence[Attempt], totals: Mapping[str, tuple[float, float]]
    ) -> Attempt:
        """The one worth most, given (score, maximum) for those graded. The later wins a tie."""

        def worth(attempt: Attempt) -> float:
            if attempt.id not in totals:
                return -1
            score, max_score = totals[attempt.id]
            return round(score - self.penalty(attempt, score, max_score), 6)

        return max(reversed(candidates), key=worth)
