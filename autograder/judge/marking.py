"""Turns the tests that a submission passes into its result."""

from contextlib import closing

from autograder.judge.diagnosis.explain import explain
from autograder.judge.handout import configure, read_handout
from autograder.judge.markers import HiddenTest
from autograder.judge.model import Model
from autograder.judge.requests import Scope
from autograder.judge.suite import Suite
from autograder.judge.trial import Run, Trial
from autograder.judge.values.compare import identical
from autograder.judge.verdict import SuiteError, Verdict
from autograder.judge.written import written_answer
from autograder.notebook.submission import Submission
from autograder.results import Check, PartResult, Result
from autograder.sandbox.host.launcher import Launcher, SandboxError
from autograder.sandbox.host.sandbox import Sandbox
from autograder.sandbox.protocol.messages import Extent

_NO_RESULT = ("error", "timeout", "not_attempted")


class Judge:
    def __init__(self, suite: Suite, launcher: Launcher, secret: str, *, confined: bool) -> None:
        self._suite, self._launcher, self._secret = suite, launcher, secret
        self._handout = read_handout(suite.assignment)
        self._functions = list(dict.fromkeys(test.function for test in suite.tests))
        self._model = Model(suite, self._trial)
        configure(launcher, suite.assignment, self._handout.cells, suite.tests, confined=confined)

    def grade(self, submission: Submission, scope: Scope) -> Result:
        names = scope.parts or list(self._suite.parts)
        notes, flags = list(submission.notes), list(submission.flags)
        if problem := submission.problem:
            parts = {
                name: PartResult(
                    score=0, max_score=self._points(name), status="error", message=problem
                )
                for name in names
            }
            notes.append(problem)
            flags.append(problem)
        else:
            parts, trial, faults = self._try(submission, names, scope)
            if _mishap(trial, parts):
                parts, trial, faults = self._try(submission, names, scope)
            if fault := _mishap(trial, parts) or self._handout_fault(trial, parts):
                parts |= {name: _not_graded(parts[name], fault) for name in _lost(parts)}
            elif trial.started and _lost(parts):
                flags += _doubts(trial.started)
            notes += trial.notes
            flags += faults
            flags += [
                f"{name} could not be read, and waits for a person"
                for name, part in parts.items()
                if part.status == "manual"
            ]
        if not scope.parts:
            parts |= self._written(submission)
        confined = self._launcher.confined
        return Result.total(submission.name, parts, notes=notes, flags=flags, confined=confined)

    def _try(
        self, submission: Submission, names: list[str], scope: Scope
    ) -> tuple[dict[str, PartResult], Trial, list[str]]:
        key = f"{self._secret} {submission.digest()}"
        with closing(self._trial(submission, key)) as trial:
            marked = {}
            for name in names:
                marked[name] = self._mark(name, trial, scope)
                if scope.audit and marked[name][0].status != "passed":
                    break
            # Last, so that nothing in it can change a mark.
            faults = [] if scope.audit else explain(self._suite, trial, marked)
        return {name: part for name, (part, _) in marked.items()}, trial, faults

    def _trial(self, submission: Submission, key: str, extent: Extent = "notebook") -> Trial:
        return Trial(self._launcher, submission, self._handout.files, self._functions, key, extent)

    def _handout_fault(self, trial: Trial, parts: dict[str, PartResult]) -> str:
        for gap in trial.started.loaded.gaps if trial.started and _lost(parts) else ():
            if self._model.shares(gap):
                statement = gap.provided.partition("\n")[0]
                return f"the handout's `{statement}` does not run on this grader ({gap.reason})"
        return ""

    def _points(self, part: str) -> float:
        return round(sum(test.points for test in self._suite.parts[part]), 6)

    def _written(self, submission: Submission) -> dict[str, PartResult]:
        cells = self._handout.cells
        return {
            cell.grade_id: PartResult(
                score=0,
                max_score=cell.manual_points,
                status="manual",
                answer=written_answer(number, cells, submission.cells),
            )
            for number, cell in enumerate(cells)
            if cell.manual_points is not None and cell.grade_id not in self._suite.parts
        }

    def _mark(self, name: str, trial: Trial, scope: Scope) -> tuple[PartResult, list[Run]]:
        tests, points = self._suite.parts[name], self._points(name)
        runs: list[Run] = []
        try:
            for test in tests:
                runs.append(run := self._run(test, trial, scope.salt))
                verdict = run.verdict
                if verdict and (
                    scope.audit or verdict.forfeits_part or verdict.status == "timeout"
                ):
                    break
        except SuiteError as error:
            message = f"{test.name}: {error}"
            return PartResult(score=0, max_score=points, status="grader_error", message=message), []

        passed = {run.test for run in runs if not run.verdict}
        part = PartResult(score=points, max_score=points, status="passed")
        part.message = " ".join(run.remark for run in runs if run.remark)
        part.working = next((run.working for run in runs if run.working), None)
        if verdicts := [run.verdict for run in runs if run.verdict]:
            verdict = max(verdicts, key=_importance)
            if passed and not verdict.forfeits_part and _is_constant(runs):
                verdict = Verdict(
                    f"`{tests[0].function}` gave the same answer to every input, "
                    "which earns nothing.",
                    forfeits_part=True,
                )
            if verdict.forfeits_part or verdict.status == "manual":
                passed = set()
            part.score = round(sum(test.points for test in passed), 6)
            part.status = (
                "failed" if passed and verdict.status == "not_attempted" else verdict.status
            )
            part.message, part.mistake, part.hint = verdict.message, verdict.mistake, verdict.hint
            part.location, part.working = verdict.location, verdict.working or part.working
        if part.working:
            part.answer = f"$${part.working.latex}$$"
        elif part.status != "not_attempted":
            part.checks = [Check(test.label, test.points, test in passed) for test in tests]
        return part, runs

    def _run(self, test: HiddenTest, trial: Trial, salt: str) -> Run:
        """Sets the run's verdict if the student is at fault, and raises if the suite is."""
        run, raised = self._suite.run(test, trial, salt)
        if isinstance(raised, SuiteError | SandboxError):
            raise raised
        if raised and not run.verdict:
            if isinstance(raised.__cause__, Verdict):  # the student's own exception
                run.verdict = raised.__cause__
            else:
                run.verdict = Verdict(f"It did not pass this check: {test.label}", doubtful=True)
        if run.verdict and run.verdict.doubtful:
            self._model.confirm(test, trial.key, salt, any_inputs=False)
        elif run.verdict and run.verdict.status in _NO_RESULT and trial.started:
            self._model.confirm(test, trial.key, salt, any_inputs=True)
        return run


def _lost(parts: dict[str, PartResult]) -> list[str]:
    return [name for name, part in parts.items() if part.status in ("failed", *_NO_RESULT)]


def _not_graded(part: PartResult, why: str) -> PartResult:
    return PartResult(score=0, max_score=part.max_score, status="grader_error", message=why)


def _mishap(trial: Trial, parts: dict[str, PartResult]) -> str:
    return trial.started.mishap if trial.started and _lost(parts) else ""


def _doubts(sandbox: Sandbox) -> list[str]:
    """Where marks may have been lost to how the notebook was run, rather than to its answers."""
    if not sandbox.loads or sandbox.is_cut_down:
        return ["the notebook passed the limits on loading, and was not run in full"]
    own = [gap for gap in sandbox.loaded.gaps if not (gap.provided or gap.is_definition)]
    return [f"an answer depends on {gap.place}, which was skipped: {gap.reason}" for gap in own[:3]]


def _importance(verdict: Verdict) -> tuple[bool, ...]:
    return verdict.forfeits_part, verdict.status == "timeout", verdict.status != "not_attempted"


def _is_constant(runs: list[Run]) -> bool:
    calls = [call for run in runs for call in run.calls]
    if len({packed for packed, _ in calls}) < 2 or not all(got.returned for _, got in calls):
        return False
    first, *others = (got.value for _, got in calls)
    return all(identical(first, value) for value in others)
