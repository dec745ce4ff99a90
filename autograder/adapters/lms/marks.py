"""Final marks as a CSV file."""

from collections.abc import Iterable, Iterator, Sequence
from zoneinfo import ZoneInfo

from autograder.adapters.lms.sheets import as_text, write_rows
from autograder.classroom.rules.standing import Standing
from autograder.classroom.rules.totals import CourseTotal
from autograder.store.records import Enrolment, Student, Summary

_WHO = ("id", "last_name", "first_name", "email")
_TOTALS = ("raw_score", "late_penalty", "score", "max_score")
_IF_USED = ("adjustment", "late_days_used", "section", "partners", "enrolment")
_FACTS = ("status", "submitted", "days_late", "comments")


def final_mark(standing: Standing | Summary, *, zero_missing: bool) -> float | None:
    return 0.0 if standing.state == "missing" and zero_missing else standing.total


def assignment_csv(
    standings: Iterable[Standing], parts: Sequence[str], zone: ZoneInfo, *, zero_missing: bool
) -> str:
    """Return a CSV with a row for each student and a column for each part."""

    def rows() -> Iterator[list[str]]:
        taken = {*_WHO, *_TOTALS, *_FACTS, *_IF_USED}
        titles = [f"part_{part}" if part in taken else part for part in parts]
        yield [*_WHO, *titles, *_TOTALS, *_FACTS, *_IF_USED]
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
                standing.state,
                time.astimezone(zone).isoformat(" ", "seconds") if time else "",
                str(standing.days_late) if time else "",
                "\n".join(
                    f"{name}: {m.comment}" for name, m in standing.marks.items() if m.comment
                ),
                _number(standing.adjustment or None),
                _number(standing.late_days_used or None),
                standing.student.section,
                " ".join(standing.partners),
                _unless_enrolled(standing.enrolment),
            ]

    return _written(list(rows()), len(_IF_USED))


def course_csv(totals: Iterable[CourseTotal], names: Sequence[str], *, zero_missing: bool) -> str:
    """Return a CSV with a row for each student: these assignments, and the course total."""
    last = ("letter", "late_days_used", "section", "group", "enrolment")
    rows: list[list[str]] = []
    categories: list[str] = []
    for total in totals:
        summaries = [total.entries[name].summary for name in names]
        named = [each for each in total.subtotals if each.name]
        categories = [f"{each.name}_percent" for each in named]
        rows.append(
            [
                *_who(total.student),
                *(
                    "excused"
                    if each.state == "excused"
                    else _number(final_mark(each, zero_missing=zero_missing))
                    for each in summaries
                ),
                *(_number(None if total.pending else each.percent, 2) for each in named),
                _number(total.percent),
                " ".join(total.working()),
                total.letter,
                str(total.late_days_used) if total.late_days else "",
                total.student.section,
                total.student.group,
                _unless_enrolled(total.enrolment),
            ]
        )
    ours = [*categories, "total_percent", "working", *last]
    titles = [f"assignment_{name}" if name in (*_WHO, *ours) else name for name in names]
    return _written([[*_WHO, *titles, *ours], *rows], len(last))


def _written(rows: list[list[str]], optional: int) -> str:
    """Write the rows as CSV, without those of the last `optional` columns that are empty."""
    width = len(rows[0])
    kept = [i for i in range(width) if i < width - optional or any(row[i] for row in rows[1:])]
    return write_rows([as_text(row[i]) for i in kept] for row in rows)


def _unless_enrolled(enrolment: Enrolment) -> str:
    return "" if enrolment == "enrolled" else enrolment


def _who(student: Student) -> list[str]:
    return [student.id, student.last_name, student.first_name, student.email]


def _number(value: float | None, digits: int = 4) -> str:
    return "" if value is None else f"{round(value + 1e-9, digits) + 0.0:.12g}"
