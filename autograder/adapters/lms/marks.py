"""Final marks as a CSV file."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from zoneinfo import ZoneInfo

from autograder.adapters.lms.sheets import as_text, write_rows
from autograder.classroom.standing import Standing
from autograder.store.records import Student

_WHO = ("id", "last_name", "first_name", "email")
_TOTALS = ("raw_score", "late_penalty", "score", "max_score")
_FACTS = ("status", "submitted", "days_late", "comments")


def status(standing: Standing) -> str:
    if standing.attempt is None:
        return "refused" if standing.attempts else "missing"
    if standing.result is None or standing.ungraded:
        return "ungraded"
    if standing.result.has_grader_error:
        return "grader_error"
    return "waiting" if standing.waiting else "graded"


def final_mark(standing: Standing, *, zero_missing: bool) -> float | None:
    """None where a number would claim more than is known."""
    state = status(standing)
    if state in ("graded", "waiting"):
        return standing.score
    return 0.0 if state == "missing" and zero_missing else None


def assignment_csv(
    standings: Iterable[Standing], parts: Sequence[str], zone: ZoneInfo, *, zero_missing: bool
) -> str:
    """A row for each student and a column for each part."""

    def rows() -> Iterator[list[str]]:
        taken = {*_WHO, *_TOTALS, *_FACTS}
        titles = [f"part_{part}" if part in taken else part for part in parts]
        yield [*_WHO, *titles, *_TOTALS, *_FACTS]
        for standing in standings:
            known = {
                name: mark.score
                for name, mark in standing.marks.items()
                if mark.automatic is not None or mark.manual is not None
            }
            score = final_mark(standing, zero_missing=zero_missing)
            totals = (standing.raw_score, standing.penalty, score, standing.max_score or None)
            time = standing.attempt and standing.attempt.submitted
            yield [
                *_who(standing.student),
                *(_number(known.get(part)) for part in parts),
                *(_number(None if score is None else total) for total in totals),
                status(standing),
                time.astimezone(zone).isoformat(" ", "seconds") if time else "",
                str(standing.days_late) if time else "",
                "\n".join(
                    f"{name}: {m.comment}" for name, m in standing.marks.items() if m.comment
                ),
            ]

    return write_rows([as_text(cell) for cell in row] for row in rows())


def course_csv(standings: Mapping[str, Iterable[Standing]], *, zero_missing: bool) -> str:
    """A row for each student and a column for each assignment."""
    marks: dict[Student, dict[str, float | None]] = {}
    for name, of_assignment in standings.items():
        for standing in of_assignment:
            mark = final_mark(standing, zero_missing=zero_missing)
            marks.setdefault(standing.student, {})[name] = mark
    rows = [[*_WHO, *standings]]
    for student in sorted(marks, key=lambda student: student.id):
        rows.append([*_who(student), *(_number(marks[student].get(name)) for name in standings)])
    return write_rows([as_text(cell) for cell in row] for row in rows)


def _who(student: Student) -> list[str]:
    return [student.id, student.last_name, student.first_name, student.email]


def _number(value: float | None) -> str:
    return "" if value is None else f"{round(value, 4) + 0.0:.12g}"
