"""Everything stored about one student's work on one assignment, and what follows from it."""

from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from autograder.classroom.deadlines import Rules
from autograder.classroom.standing import FinalMark, Standing
from autograder.results import PartResult, Result
from autograder.store.records import Attempt, Graded, HandMark, RecordedMarks, Student

_UNMARKED = HandMark()


@dataclass
class StudentWork:
    student: Student
    off_roster: bool
    rules: Rules
    extended: bool
    attempts: list[Attempt]  # oldest first
    graded: dict[str, Graded]  # by attempt
    by_hand: dict[str, HandMark]  # by part
    recorded: RecordedMarks | None

    @cached_property
    def admitted(self) -> list[Attempt]:
        return self.rules.admit(self.attempts)[0]

    @cached_property
    def capped(self) -> list[Attempt]:
        return self.rules.admit(self.attempts)[1]

    @cached_property
    def wanted(self) -> list[Attempt]:
        """The attempts to grade: those that could count, and the newest for its feedback."""
        candidates = self.rules.candidates(self.admitted)
        return candidates + [attempt for attempt in self.admitted[-1:] if attempt not in candidates]

    def standing(self) -> Standing:
        standing = Standing(
            student=self.student,
            attempts=self.attempts,
            due=self.rules.due,
            extended=self.extended,
            flags=self._flags(),
        )
        candidates = self.rules.candidates(self.admitted)
        if not candidates:
            return standing
        totals = {
            key: (graded.result.score, sum(p.max_score for p in graded.result.parts.values()))
            for key, graded in self.graded.items()
        }
        attempt = self.rules.choose(candidates, totals)
        standing = replace(
            standing,
            attempt=attempt,
            days_late=self.rules.days_late(attempt),
            ungraded=any(candidate.id not in self.graded for candidate in candidates),
        )
        if attempt.id not in self.graded:
            return standing

        result = self.graded[attempt.id].result
        marks = {
            name: _mark(part, self.by_hand.get(name, _UNMARKED))
            for name, part in result.parts.items()
        }
        flags = [*standing.flags, *result.flags]
        flags += [
            f"grader error in {name}: {part.message}"
            for name, part in result.parts.items()
            if part.status == "grader_error" and marks[name].manual is None
        ]
        if self.rules.is_cut_off(attempt):
            flags.append("submitted after the cut-off")
        standing = replace(standing, result=_marked(result, marks), marks=marks, flags=flags)
        penalty = self.rules.penalty(attempt, standing.raw_score, standing.max_score)
        return replace(standing, penalty=penalty)

    def _flags(self) -> list[str]:
        flags = ["not on the roster"] if self.off_roster else []
        for attempt in self.attempts:
            problems = [f"refused: {attempt.refused}"] if attempt.refused else []
            problems += ["over the daily cap, so not graded"] if attempt in self.capped else []
            for problem in problems + attempt.flags:
                flags.append(f"attempt of {self.rules.show(attempt.time)}: {problem}")
        return flags


def _mark(part: PartResult, hand: HandMark) -> FinalMark:
    automatic: float | None = part.score
    if part.status == "grader_error" or (part.status == "manual" and not _is_blank(part)):
        automatic = None
    return FinalMark(
        automatic=automatic,
        manual=hand.score,
        extra_credit=hand.extra_credit,
        max_score=part.max_score,
        comment=hand.comment,
        waiting=automatic is None if hand.score is None else hand.needs_review,
    )


def _is_blank(part: PartResult) -> bool:
    return part.answer == "" and part.working is None and not part.pictures


def _marked(result: Result, marks: dict[str, FinalMark]) -> Result:
    """The result with a person's marks and comments in it."""
    parts = {}
    for name, part in result.parts.items():
        mark = marks[name]
        if mark.manual is not None:
            status = "passed" if mark.manual >= part.max_score else "failed"
            message = part.message if part.status not in ("manual", "grader_error") else ""
            part = replace(part, status=status, message=message)
        elif part.status == "manual" and _is_blank(part):
            part = replace(part, status="not_attempted", message="No answer was given.")
        parts[name] = replace(part, score=mark.score, comment=mark.comment)
    return Result.total(
        result.submission, parts, notes=result.notes, flags=result.flags, confined=result.confined
    )
