"""How marks and statuses are written, the same in the terminal and on every page."""

import re

from autograder.results import PartResult, Status

_VERDICTS: dict[Status, str] = {
    "passed": "correct",
    "failed": "not right yet",
    "not_attempted": "not attempted",
    "error": "raised an error",
    "timeout": "ran out of time",
    "manual": "to be marked",
    "grader_error": "could not be graded",
}


def points(value: float) -> str:
    """Format a mark to two decimals at most, with no trailing zeros."""
    return f"{round(value, 2) + 0.0:.10g}"  # adding 0.0 turns -0.0 into 0.0


def is_marked(part: PartResult) -> bool:
    """Whether the part's score is a mark, rather than a place kept for one."""
    return part.status not in ("manual", "grader_error")


def verdict(part: PartResult) -> str:
    if part.status == "failed" and part.score > 0:
        return "partly right"
    return _VERDICTS[part.status]


def tone(part: PartResult) -> str:
    """Return the part's colour class: good, partial, bad, blank or waiting."""
    if not is_marked(part):
        return "waiting"
    if part.status == "passed":
        return "good"
    if part.score > 0:
        return "partial"
    return "blank" if part.status == "not_attempted" else "bad"


def headline(part: PartResult) -> tuple[str, str]:
    """Split the part's hint, or else its message, into the first sentence and the rest."""
    first, *rest = re.split(r"(?<=[.?!])(?<!\.\w\.)\s+", part.hint or part.message, maxsplit=1)
    return first, "".join(rest)
