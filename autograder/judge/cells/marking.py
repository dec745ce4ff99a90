"""Turns the runs of a submission's test cells into their parts' results."""

from collections.abc import Collection

from msgspec import Struct, msgpack
from msgspec.structs import replace

from autograder.judge.cells import feedback
from autograder.judge.cells.alignment import Turn
from autograder.judge.cells.findings import CellFindings, store, stored_findings
from autograder.judge.cells.notebooks import Notebooks, Runs, enter_fork
from autograder.judge.cells.replay import Ending
from autograder.judge.cells.source.script import provided_number
from autograder.judge.cells.study import Endings, made_from, score, study
from autograder.judge.isolation import in_fork
from autograder.judge.redaction import known_names
from autograder.notebook.statements import split
from autograder.notebook.submission import Submission
from autograder.results import PartResult
from autograder.sandbox.host.launcher import SandboxError


class CellMarks(Struct):
    parts: dict[str, PartResult] = {}
    notes: list[str] = []
    flags: list[str] = []


class CellJudge:
    def __init__(self, notebooks: Notebooks, *, afresh: bool = False) -> None:
        self._notebooks = notebooks
        self.findings = stored_findings(notebooks.assignment)
        if afresh or self.findings.made_from != made_from(notebooks):
            self.findings = study(notebooks)
            store(notebooks.assignment, "findings", self.findings)
        doubts = {name: each.doubt for name, each in self.findings.rulings.items() if each.doubt}
        notebooks.stage(doubts, self.findings.unsteady)
        notebooks.warm_up()

    def grade(
        self, submission: Submission, names: Collection[str], short: Collection[str], *, audit: bool
    ) -> CellMarks:
        """Mark the cells in `names`, of which those in `short` are short questions.

        It works in a fork, so that test cells leave nothing behind for the next submission.
        """
        seconds = self._notebooks.launcher.limits.cell_seconds
        if audit:  # many mutants never end
            seconds = min(seconds, 1 + 5 * self.findings.seconds)
        runs = Runs(self._notebooks, submission, self.findings, seconds)
        marker = _Marker(runs, self.findings, short)
        return msgpack.decode(in_fork(lambda: marker.mark(names, audit)), type=CellMarks)


class _Marker:
    def __init__(self, runs: Runs, findings: CellFindings, short: Collection[str]) -> None:
        self._runs, self._rulings, self._short = runs, findings.rulings, short
        self._scripts = runs.notebooks.scripts
        self._checks = {c.name: c for each in self._scripts.values() for c in each.checks.values()}
        self._marks = CellMarks()

    def mark(self, names: Collection[str], audit: bool) -> bytes:
        enter_fork()
        submission, parts = self._runs.submission, self._marks.parts
        for name in names:
            ruling = self._rulings[name]
            part = parts[name] = PartResult(score=0, max_score=ruling.points, status="failed")
            part.trusted = not ruling.doubt
            if why := submission.missing.get(ruling.file):
                part.status, part.message = "not_attempted", f"{ruling.file} {why}."
        names = [name for name in names if not parts[name].message]
        trusted = [name for name in names if parts[name].trusted]
        judged = self._runs.run(trusted, in_judge=True)
        untrusted = [name for name in names if name not in trusted]
        # Only now may a sandbox be given hidden text, and it is not the one that was judged.
        plain = self._runs.run(untrusted, in_judge=False)
        for group, endings in ((trusted, judged), (untrusted, plain)):
            for name in group:
                self._score(name, self._ending(endings, name))
        self._look_again(
            {n: self._ending(judged, n) for n in trusted if parts[n].status == "failed"}
        )
        lost = [name for name in names if parts[name].status != "passed"]
        if lost and self._runs.mishap:
            raise SandboxError(self._runs.mishap)
        if not audit:
            self._explain([name for name in lost if name in trusted], judged, in_judge=True)
            self._explain([name for name in lost if name in untrusted], plain, in_judge=False)
        return msgpack.encode(self._marks)

    def _look_again(self, failed: dict[str, Ending]) -> None:
        """Refer the trusted cells that may have failed only because they ran in the judge."""
        parts = self._marks.parts
        altered = {name: ending.altered for name, ending in failed.items() if ending.altered}
        data = {variable for variables in altered.values() for variable in variables}
        again = self._runs.run(altered, in_judge=True, students_data=data)
        for name, variables in altered.items():
            if (score(self._rulings[name], self._ending(again, name)) or 0) > parts[name].score:
                self._refer(name, f"passes only with the student's own {', '.join(variables)}")

        # Its hidden lines cannot be tried in the student's process, so a person decides on them.
        puzzling = [n for n, e in failed.items() if e.is_puzzling and parts[n].status == "failed"]
        plain = self._runs.run(puzzling, in_judge=False, hidden=False)
        for name in puzzling:
            ending = self._ending(plain, name)
            is_better = (score(self._rulings[name], ending) or 0) > parts[name].score
            if is_better or (self._checks[name].hidden and not ending.failed):
                self._refer(name, "may pass only inside the student's process")

        for name, ending in failed.items():
            if ending.withheld and parts[name].status == "failed":
                reads = f"reads {ending.withheld[0]}, which a test cell binds and keeps to itself"
                self._marks.flags.append(f"{name} failed, and a function of the student's {reads}")

    def _ending(self, endings: Endings, name: str) -> Ending:
        return endings[self._rulings[name].file][provided_number(self._checks[name].index)]

    def _score(self, name: str, ending: Ending) -> None:
        ruling, part = self._rulings[name], self._marks.parts[name]
        earned = score(ruling, ending)
        part.score = round(earned or 0, 6)
        if earned is None:
            self._refer(name, "gives more than its points")
        elif not ending.failed and earned == ruling.points:
            part.status = "passed"
        elif ruling.is_our_fault:
            self._refer(name, "cannot pass on this grader, even for the solution")
        elif not ending.failed:
            part.message = f"This test cell gave {earned:g} of its {ruling.points:g}."
        if part.status == "failed" and ruling.fault and part.score >= ruling.score:
            self._marks.flags.append(f"the solution loses marks on {name} too")

    def _refer(self, name: str, why: str) -> None:
        part = self._marks.parts[name]
        part.score, part.status = 0, "manual"
        part.message = "This test could not decide, so a person will look at it."
        self._marks.flags.append(f"{name} {why}, and waits for a person")

    def _explain(self, lost: list[str], marked: Endings, *, in_judge: bool) -> None:
        """From a run without the hidden lines, wherever the one that was marked had met any."""
        parts, seconds = self._marks.parts, self._runs.cell_seconds
        files = {self._rulings[name].file for name in lost}
        failures = {file: self._own_failures(file, marked) for file in sorted(files)}
        failed = [name for name in lost if not parts[name].message]
        tainted = [
            self._ending(marked, name) for name in failed if self._may_fail_openly(name, marked)
        ]
        tainted += [ending for each in failures.values() for _, ending in each]
        shown = marked
        if any(ending.saw_hidden for ending in tainted):
            shown = self._runs.run(lost, in_judge=in_judge, hidden=False)

        for name in failed:
            check, ending, file = (
                self._checks[name],
                self._ending(shown, name),
                self._rulings[name].file,
            )
            first = self._ending(marked, name)
            is_shown = ending.failed and not ending.saw_hidden and self._is_open(name, shown)
            if is_shown and self._may_fail_openly(name, marked):
                feedback.explain(parts[name], check, ending, seconds)
            else:
                self._explain_hidden(name, first)
            if first.run.error and first.run.error.types[0] == "NameError":
                number = provided_number(check.index)
                feedback.unwritten(parts[name], self._runs.turns(file), marked[file], number)
            self._flag_rules(name, first)
        for file, own in failures.items():
            notes = feedback.notes(file, self._own_failures(file, shown))
            self._marks.notes += [note for note in notes if note not in self._marks.notes]
            for turn, ending in own[:3]:
                self._flag_rules(f"cell {turn.number}{file and f' of {file}'}", ending)

    def _explain_hidden(self, name: str, ending: Ending) -> None:
        runs, check = self._runs, self._checks[name]
        if name in self._short:  # any word on how it differs would help a search
            ending = replace(ending, finding="")
        if not ending.culprit:  # it did not run in the judge
            script = self._scripts[self._rulings[name].file]
            ending = replace(ending, culprit=script.function_at(check, ending.run.line))
        known = known_names(runs.notebooks.handout, runs.notebooks.source)
        feedback.explain_hidden(
            self._marks.parts[name], ending, runs.cell_seconds, runs.submission, known
        )

    def _may_fail_openly(self, name: str, endings: Endings) -> bool:
        """Whether the cell failed on a visible line, or before it reached all of them."""
        ending = self._ending(endings, name)
        is_cut_short = any(s.line > ending.run.line for s in split(self._checks[name].visible))
        return self._is_open(name, endings) or (is_cut_short and not ending.stop)

    def _is_open(self, name: str, endings: Endings) -> bool:
        return not feedback.is_hidden_failure(self._checks[name], self._ending(endings, name))

    def _own_failures(self, file: str, endings: Endings) -> list[tuple[Turn, Ending]]:
        turns = self._runs.turns(file)
        return list(feedback.own_failures(self._scripts[file], turns, endings.get(file, {})))

    def _flag_rules(self, place: str, ending: Ending) -> None:
        """Where marks may have been lost to the sandbox, and not to a wrong answer."""
        error, flag = ending.run.error, ""
        if error and ("In grading, " in error.message or "ModuleNotFoundError" in error.types):
            flag = f"{place} needs a package, a file or a right that the sandbox lacks"
        elif ending.stop and not (ending.stop.timed_out and ending.stop.line):
            flag = f"{place} {ending.stop.reason}"
        if flag and flag not in self._marks.flags:
            self._marks.flags.append(flag)
