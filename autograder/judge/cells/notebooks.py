"""An assignment's notebooks with test cells, and running a submission's through them."""

import os
import sys
from collections.abc import Collection, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path

import autograder
from autograder.course import Assignment
from autograder.judge.cells.alignment import Turn, align
from autograder.judge.cells.findings import CellFindings, with_autotests
from autograder.judge.cells.guard import Guard
from autograder.judge.cells.replay import Ending, Replay, Setting, Stop
from autograder.judge.cells.source.imports import libraries
from autograder.judge.cells.source.script import SourceScript, provided_number
from autograder.judge.cells.source.staging import Staging, stage
from autograder.judge.handout import notebook_seconds
from autograder.judge.objects import surroundings
from autograder.judge.trial import ANYWHERE, working_folder
from autograder.notebook.layout import module_name
from autograder.notebook.submission import Submission
from autograder.sandbox.confine.libraries import Libraries
from autograder.sandbox.host.launcher import Launcher
from autograder.sandbox.host.loading import likely_imports


class Notebooks:
    def __init__(
        self,
        assignment: Assignment,
        launcher: Launcher,
        source: Submission,
        handout: Submission,
        parts: Collection[str],
        secret: str,
    ) -> None:
        self.assignment, self.launcher, self.secret = assignment, launcher, secret
        self.source, self.handout = source, handout
        kept = assignment.adopted.students_own if assignment.adopted else ()
        self.students_own = {n for n in handout.files if f"{assignment.name}/{n}" in kept}
        theirs = handout.work.keys() | self.students_own
        self.given = {name: data for name, data in handout.files.items() if name not in theirs}
        modules = {module_name(name).partition(".")[0] for name in theirs if name.endswith(".py")}
        self.scripts = {
            file: SourceScript(
                file,
                with_autotests(assignment, cells),
                handout.work.get(file, []),
                parts,
                self.given,
                modules,
            )
            for file, cells in sorted(source.work.items())
            if cells and not file.endswith(".py")
        }
        self.stagings: dict[str, Staging] = {}
        self.imports = {
            file: [*libraries(script, of_tests=False), *libraries(script, of_tests=True)]
            for file, script in self.scripts.items()
        }
        course = assignment.course
        readable = Libraries(course.private_folders).readable()
        readable = [*readable, *map(Path, launcher.data.values()), Path(autograder.__file__).parent]
        self.guard = Guard(readable, launcher.workspace)

    def stage(self, doubts: dict[str, str], unsteady: Mapping[str, list[str]]) -> None:
        self.stagings = {}
        for file, script in self.scripts.items():
            self.stagings |= stage(script, doubts, unsteady.get(file, ()))

    def warm_up(self) -> None:
        """Imports here, once, what each fork of this process would."""
        text = "\n".join(staging.reach for staging in self.stagings.values())
        for path in (path for paths in self.imports.values() for path in paths):
            if path.partition(".")[0] in text or path.endswith("*"):
                with suppress(Exception):
                    import_module(path.removesuffix(".*"))
        surroundings.install()


def enter_fork() -> None:
    """Makes this process what a test cell expects. It must not be one that lasts."""
    os.environ["NBGRADER_EXECUTION"] = "autograde"
    sys.path.insert(0, "")
    sys.dont_write_bytecode = True


@dataclass
class Runs:
    """The runs of one submission. Without `findings`, it is the instructor's own."""

    notebooks: Notebooks
    submission: Submission
    findings: CellFindings | None
    cell_seconds: float
    mishap: str = ""
    written: dict[str, list[str]] = field(default_factory=dict)
    _turns: dict[str, list[Turn]] = field(default_factory=dict)
    _stops: dict[str, dict[int, Stop]] = field(default_factory=dict)

    def turns(self, file: str) -> list[Turn]:
        if file not in self._turns:
            work = self.submission.work
            own = (
                file if file in work or file != self.notebooks.source.main else self.submission.main
            )
            cells = self.submission.numbered(own) if own in work else {}
            self._turns[file] = align(self.notebooks.scripts[file], cells)
        return self._turns[file]

    def run(
        self,
        wanted: Collection[str],
        *,
        in_judge: bool,
        hidden: bool = True,
        students_data: Set[str] = frozenset(),
    ) -> dict[str, dict[int, Ending]]:
        """How each cell ended, by file and number, as far as the `wanted` test cells.

        `Replay` says what the options mean.
        """
        notebooks, findings = self.notebooks, self.findings
        last = {
            file: provided_number(check.index)
            for file, script in notebooks.scripts.items()
            for check in script.checks.values()
            if check.name in wanted
        }
        given = {
            n: d for n, d in notebooks.handout.files.items() if n not in notebooks.students_own
        }
        files = working_folder(self.submission, given, notebooks.launcher.data)
        files = {n: notebooks.handout.files[n] for n in notebooks.students_own} | files
        endings, saw_hidden = {}, False
        for file in notebooks.scripts:
            # As under nbgrader, a notebook finds the files that those before it have written.
            is_followed = any(other > file for other in last)
            keeps_files = findings is None or (is_followed and bool(findings.written.get(file)))
            if file not in last and not (keeps_files and is_followed):
                continue
            turns = self.turns(file)
            if not (keeps_files and is_followed):
                turns = turns[: 1 + [turn.number for turn in turns].index(last[file])]
            stops = self._stops.setdefault(file, {})
            setting = self._setting(file, turns)
            replay = Replay(setting, turns, files, stops, in_judge, hidden, keeps_files, saw_hidden)
            replay.students_data = students_data
            replay.run()
            endings[file], self.written[file] = replay.endings, list(replay.written)
            files, self.mishap = files | replay.written, self.mishap or replay.mishap
            saw_hidden |= bool(replay.written) and replay.saw_hidden
        return endings

    def _setting(self, file: str, turns: list[Turn]) -> Setting:
        notebooks, precedents = self.notebooks, None
        if self.findings:
            # A stub's NotImplementedError is an error like any other, as in Jupyter.
            rulings = self.findings.rulings.items()
            precedents = {name: {*each.operations, "NotImplementedError"} for name, each in rulings}
            precedents[ANYWHERE] = {operation for each in precedents.values() for operation in each}
        script = notebooks.scripts[file]
        own = [turn.source for turn in turns if turn.number >= 0]
        cells = sum(cell.kind == "code" for cell in script.cells)
        return Setting(
            launcher=notebooks.launcher,
            guard=notebooks.guard,
            given=notebooks.given,
            seed=f"{notebooks.secret} {file}",
            stagings=notebooks.stagings,
            precedents=precedents,
            imports=[*notebooks.imports[file], *likely_imports(own)],
            cell_seconds=self.cell_seconds,
            seconds=notebook_seconds(notebooks.assignment.limits, cells),
        )
