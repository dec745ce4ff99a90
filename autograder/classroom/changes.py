"""Compares a student's marks with those last written, and says why they differ."""

from datetime import UTC, datetime

from autograder.classroom.standing import Standing
from autograder.classroom.work import StudentWork
from autograder.files import digest
from autograder.store.records import Change, RecordedMarks


def marks_to_record(work: StudentWork, standing: Standing) -> RecordedMarks | None:
    """None while there is no result to record."""
    if standing.attempt is None or standing.result is None:
        return None
    marks = standing.marks
    return RecordedMarks(
        attempt=standing.attempt.id,
        inputs=work.graded[standing.attempt.id].inputs,
        automatic={name: mark.automatic for name, mark in marks.items()},
        by_hand={
            name: (mark.manual, mark.extra_credit)
            for name, mark in marks.items()
            if mark.manual is not None or mark.extra_credit
        },
        answers={
            name: digest(
                ascii(part.answer), ascii(part.working and part.working.latex), *part.pictures
            )
            for name, part in standing.result.parts.items()
            if part.answer is not None
        },
        scores={name: mark.score for name, mark in marks.items()},
        penalty=standing.penalty,
        lateness=digest(work.rules.late, work.rules.counts, work.rules.by_arrival),
        due=standing.due,
    )


def to_review(before: RecordedMarks | None, now: RecordedMarks) -> list[str]:
    """Parts whose hand mark was given to other work than now counts."""
    if before is None or before.attempt == now.attempt:
        return []
    return [
        name
        for name, (manual, _) in now.by_hand.items()
        if manual is not None
        and (name not in now.answers or now.answers[name] != before.answers.get(name))
    ]


def describe(student: str, before: RecordedMarks | None, now: RecordedMarks) -> Change | None:
    """An entry for the history, unless no mark moved."""
    old, new = _marks(before) if before else {}, _marks(now)
    moved = {
        name: (old.get(name), new.get(name)) for name in new | old if old.get(name) != new.get(name)
    }
    if before and not moved:
        return None
    if "late penalty" in moved:
        first, second = moved["late penalty"]
        moved["late penalty"] = (first or 0.0, second or 0.0)
    return Change(
        student=student,
        time=datetime.now(UTC),
        before=before.score if before else None,
        after=now.score,
        parts=moved,
        reason="; ".join(_reasons(before, now)) if before else "first graded",
    )


def _marks(recorded: RecordedMarks) -> dict[str, float]:
    """The parts that have a mark. One that waits, for a person or a mended suite, has none."""
    marks = {
        name: score
        for name, score in recorded.scores.items()
        if recorded.automatic[name] is not None or name in recorded.by_hand
    }
    return marks | ({"late penalty": recorded.penalty} if recorded.penalty else {})


def _reasons(before: RecordedMarks, now: RecordedMarks) -> list[str]:
    same_attempt = before.attempt == now.attempt
    reasons = [] if same_attempt else ["another attempt counts"]
    if before.automatic != now.automatic:
        changed = [
            name
            for name, value in now.inputs.items()
            if value != before.inputs.get(name) and (same_attempt or name != "submission")
        ]
        if changed:
            reasons.append(f"the {' and '.join(changed)} changed")
        elif same_attempt:
            reasons.append("graded again")
    if before.by_hand != now.by_hand:
        reasons.append("marked by hand")
    if not same_attempt or before.penalty != now.penalty:
        if before.due != now.due:
            reasons.append("the due date moved")
        if before.lateness != now.lateness:
            reasons.append("the late policy changed")
    return reasons or ["the points at stake changed"]
