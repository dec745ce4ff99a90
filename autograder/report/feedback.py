"""The page a student gets back: one file, with no script and nothing to fetch."""

from collections.abc import Sequence

from autograder.report.pages import render
from autograder.report.wording import is_marked
from autograder.results import Result


def feedback_page(
    result: Result,
    *,
    assignment: str,
    student: str = "",
    penalty: float = 0.0,
    penalty_rule: str = "",
    remarks: Sequence[str] = (),
    withheld: int = 0,
) -> str:
    """The HTML for `result`, all of which is shown: pass `result.shown(detail)`.

    `penalty` is the number of points taken off for lateness, by `penalty_rule`. `remarks` are
    sentences about the submission as a whole, shown above the result's own notes. A part with
    status "manual" is shown as waiting; once a person has marked it, give it another status and
    keep its `answer`. `withheld` is the number of parts that were taken out of `result`.
    """
    parts = result.parts.values()
    return render(
        "feedback.html",
        result=result,
        assignment=assignment,
        student=student,
        penalty=penalty,
        penalty_rule=penalty_rule,
        withheld=withheld,
        total=max(result.score - penalty, 0.0),
        notes=[*remarks, *result.notes],
        correct=sum(part.status == "passed" for part in parts),
        marked=sum(is_marked(part) for part in parts),
        waiting=sum(part.max_score for part in parts if part.status == "manual"),
    )
