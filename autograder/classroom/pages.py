"""The feedback page for an attempt and the class's report, with what the course knows of them."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import autograder.report
from autograder.classroom.room import Classroom
from autograder.classroom.standing import Standing
from autograder.classroom.work import StudentWork
from autograder.course import Assignment
from autograder.files import digest, read_tree
from autograder.results import Result
from autograder.store.records import Attempt
from autograder.words import count


@dataclass(frozen=True)
class Page:
    """Its stamp tells whether a file already holds it, without rendering anything."""

    result: Result
    assignment: str
    student: str
    penalty: float
    penalty_rule: str
    remarks: list[str]
    withheld: int  # the number of parts that `result` leaves out

    @cached_property
    def stamp(self) -> str:
        return digest(_design(), self)

    def render(self) -> bytes:
        from autograder.report.feedback import feedback_page

        html = feedback_page(
            self.result,
            assignment=self.assignment,
            student=self.student,
            penalty=self.penalty,
            penalty_rule=self.penalty_rule,
            remarks=self.remarks,
            withheld=self.withheld,
        )
        return f"{html}\n<!-- {self.stamp} -->\n".encode()


def page_for(
    assignment: Assignment, work: StudentWork, standing: Standing, attempt: Attempt
) -> Page | None:
    """None if the attempt is not graded, or the grader failed on it."""
    rules = work.rules
    earned = at_stake = 0.0
    remarks = [f"Submitted {rules.show(rules.time(attempt))}."] if attempt.submitted else []
    result: Result | None = Result(submission=attempt.student, score=0, max_score=0)
    if attempt.refused:
        remarks.append(f"This attempt was not graded, because {attempt.refused}. Submit again.")
    elif attempt in work.capped:
        remarks.append(
            f"This attempt was not graded: the limit is {rules.attempts_per_day} a day. "
            "Submit again on another day."
        )
    elif attempt == standing.attempt:
        result, earned, at_stake = standing.result, standing.raw_score, standing.max_score
        if stale := [name for name in standing.waiting if standing.marks[name].manual is not None]:
            remarks.append(f"The mark for {', '.join(stale)} was given to an earlier attempt.")
    elif graded := work.graded.get(attempt.id):
        result, earned = graded.result, graded.result.score
        at_stake = sum(part.max_score for part in result.parts.values())
    else:
        return None
    if result is None or result.has_grader_error:
        return None

    if result.parts and standing.due and (days := rules.days_late(attempt)):
        late = "after the cut-off" if rules.is_cut_off(attempt) else f"{count(days, 'day')} late"
        remarks.append(f"It was due {rules.show(standing.due)}, and came {late}.")
    if standing.attempt and attempt != standing.attempt:
        counted = rules.show(rules.time(standing.attempt))
        remarks.append(f"Your mark comes from your attempt of {counted}, not from this one.")
    withheld = result.withheld(past_due=rules.is_past_due())
    shown = result.shown(assignment.course.settings.feedback, withheld).without(withheld)
    if withheld:  # a penalty is capped at what was earned, and would give that away
        earned = round(sum(part.score for part in shown.parts.values()), 6)
    penalty = rules.penalty(attempt, earned, at_stake)
    rule = rules.penalty_rule(attempt, earned, at_stake) if penalty else ""
    student = standing.student.name or attempt.student
    return Page(shown, assignment.name, student, penalty, rule, remarks, len(withheld))


def report_page(room: Classroom, assignment: Assignment) -> str:
    from autograder.report.class_report import class_report

    missing = sum(not standing.attempts for standing in room.standings(assignment))
    results = (standing.result for standing in room.standings(assignment) if standing.result)
    return class_report(results, assignment=assignment.name, missing=missing)


@cache
def _design() -> str:
    """Changes with the code and templates that render a page."""
    return digest(sorted(read_tree(Path(autograder.report.__file__).parent).items()))
