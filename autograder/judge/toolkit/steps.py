"""`expect_step`: one step of a typed derivation as a hidden test."""

from autograder.derivation.declaration import Derivation
from autograder.derivation.marking.steps import mark_step
from autograder.derivation.reading.markdown import plain_tag, tagged_equations
from autograder.judge.toolkit.student import StudentCode
from autograder.judge.trial import Trial
from autograder.judge.verdict import SuiteError, Verdict
from autograder.results import Working


def expect_step(student: StudentCode, derivation: Derivation, tag: str) -> None:
    """Passes if the equation tagged `tag` is right, or follows from the student's own slip."""
    trial = student._trial
    if tag not in derivation.steps:
        raise SuiteError(f"the derivation has no step {tag!r}")
    if "equations" not in trial.memo:
        trial.memo["equations"] = tagged_equations(trial.markdown)
    equations = trial.memo["equations"]
    if plain_tag(tag) not in equations:
        raise trial.fail(_untagged(trial, tag))
    try:
        mark = mark_step(derivation, tag, equations, trial.run.draw())
    except Exception as error:  # it must not be taken for a wrong answer
        raise SuiteError(f"marking the step raised {type(error).__name__}") from error
    trial.run.working = mark.working
    if mark.outcome in ("right", "follows"):
        trial.run.remark = mark.message
        return
    raise trial.fail(
        Verdict(
            mark.message,
            "manual" if mark.outcome == "unreadable" else "failed",
            mistake=mark.mistake,
            hint=mark.hint,
        )
    )


def _untagged(trial: Trial, tag: str) -> Verdict:
    missing = f"No equation in a Markdown cell has `\\tag{{{tag}}}`."
    for cell in trial.submission.all_cells():
        in_place = cell.grade_id == trial.run.test.part and "=" in cell.source
        if in_place or (cell.kind == "code" and f"\\tag{{{tag}}}" in cell.source):
            working = Working(cell.source, caret=len(cell.source.rstrip()) - 1)
            return Verdict(
                f"{missing} A person will mark what you wrote.", "manual", working=working
            )
    return Verdict(missing, "not_attempted")
