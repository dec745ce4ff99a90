"""Tries the solution and the stub both ways, to learn which test cells can run in the judge."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from msgspec import msgpack

from autograder.files import digest, read_tree
from autograder.judge.cells.findings import CellFindings, Ruling, libraries_digest
from autograder.judge.cells.notebooks import Notebooks, Runs, enter_fork
from autograder.judge.cells.replay import Ending
from autograder.judge.cells.source.script import CellCheck, provided_number
from autograder.judge.isolation import in_fork
from autograder.notebook.statements import split
from autograder.notebook.submission import Submission
from autograder.sandbox.host.launcher import SandboxError

Endings = dict[str, dict[int, Ending]]
_OUR_FAULTS = {"ImportError", "OSError", "MemoryError"}
_REPORTS_ON_STDERR = re.compile(
    r"stderr|print_exc|logging\.(error|exception|critical)|unittest\.main|TextTestRunner"
)


def made_from(notebooks: Notebooks) -> str:
    """Changes with all that the findings depend on."""
    handout, launcher = notebooks.handout, notebooks.launcher
    return digest(
        [(script.cells, list(script.checks)) for script in notebooks.scripts.values()],
        [sorted(each.files.items()) for each in (notebooks.source, handout)],
        handout.all_code(),
        [(name, Path(path).stat().st_mtime_ns) for name, path in handout.data.items()],
        sorted(notebooks.students_own),
        (launcher.limits, launcher.confined, notebooks.secret, libraries_digest()),
        sorted(read_tree(Path(__file__).parent).items()),
    )


def study(notebooks: Notebooks) -> CellFindings:
    """Decide which test cells to trust, and leave those staged in `notebooks`."""
    notebooks.stagings = {}  # so that the first runs have every hidden line, as under nbgrader
    solved, written = _run(notebooks, notebooks.source, in_judge=False)
    blank, _ = _run(notebooks, notebooks.handout, in_judge=False)
    findings = CellFindings(made_from=made_from(notebooks), written=written)
    findings.seconds = max(each.seconds for file in solved.values() for each in file.values())
    findings.was_stopped = any(each.stop for file in solved.values() for each in file.values())
    doubts: dict[str, str] = {}
    for file, check in _checks(notebooks):
        ruling = findings.rulings[check.name] = _ruling(file, check, solved[file])
        if ruling.fault and not ruling.score:
            doubts[check.name] = "fails on the solution"

    rewritten = {name for names in written.values() for name in names} & notebooks.given.keys()
    while True:
        notebooks.stage(doubts, findings.unsteady)
        new = {
            name: f"reads {file}, which the answers write"
            for name, staging in notebooks.stagings.items()
            for file in sorted(rewritten)
            if PurePosixPath(file).name in staging.reach
        }
        if not new:
            notebooks.warm_up()
            judged, _ = _run(notebooks, notebooks.source, in_judge=True)
            if _note_unsteady(findings, judged):
                continue
            new = dict(_differences(notebooks, findings, (solved, judged), blank))
            new = new or _needed_by_untrusted(notebooks, findings, solved)
        if not new:
            break
        doubts |= new
    for name, doubt in doubts.items():
        findings.rulings[name].doubt = doubt
    return findings


def _checks(notebooks: Notebooks) -> list[tuple[str, CellCheck]]:
    return [
        (f, check) for f, script in notebooks.scripts.items() for check in script.checks.values()
    ]


def _run(
    notebooks: Notebooks, submission: Submission, *, in_judge: bool
) -> tuple[Endings, dict[str, list[str]]]:
    def work() -> bytes:
        enter_fork()
        runs = Runs(notebooks, submission, None, notebooks.launcher.limits.cell_seconds)
        wanted = notebooks.stagings if in_judge else [check.name for _, check in _checks(notebooks)]
        endings = runs.run(wanted, in_judge=in_judge)
        if runs.mishap:
            raise SandboxError(runs.mishap)
        return msgpack.encode((endings, runs.written))

    return msgpack.decode(in_fork(work), type=tuple[Endings, dict[str, list[str]]])


def _ruling(file: str, check: CellCheck, endings: dict[int, Ending]) -> Ruling:
    number = provided_number(check.index)
    ending = endings[number]
    ruling = Ruling(file=file, points=check.points, value=ending.run.value)
    ruling.fails_on_stderr = not ending.complained and bool(_REPORTS_ON_STDERR.search(check.source))
    ruling.score = score(ruling, ending) or 0
    if ending.failed:
        ruling.fault = _failure(ending)
        for cell, before in endings.items():
            lacking = before.run.error and _OUR_FAULTS.intersection(before.run.error.types)
            if lacking or (before.stop and not before.stop.timed_out):
                ruling.is_our_fault = True
                ruling.fault += (
                    f", after {_failure(before)}" if _failure(before) != ruling.fault else ""
                )
            if ruling.is_our_fault or cell == number:
                break
        ruling.is_our_fault |= bool(ending.run.skipped)
    elif ruling.score < check.points:
        ruling.fault = f"it earns {ruling.score:g} of {check.points:g}"
    return ruling


def score(ruling: Ruling, ending: Ending) -> float | None:
    if ending.failed or (ruling.fails_on_stderr and ending.complained):
        return 0
    return ruling.earned(ending.run.value)


def _failure(ending: Ending) -> str:
    if error := ending.run.error:
        return f"{error.types[0]}: {' '.join(error.message.split())[:200]}".rstrip(": ")
    return f"it {ending.stop and ending.stop.reason}"


def _note_unsteady(findings: CellFindings, judged: Endings) -> bool:
    """Whether there are any more."""
    before = {file: list(names) for file, names in findings.unsteady.items()}
    for file, endings in judged.items():
        if altered := {name for ending in endings.values() for name in ending.altered}:
            findings.unsteady[file] = sorted(altered.union(before.get(file, ())))
    return findings.unsteady != before


def _needed_by_untrusted(
    notebooks: Notebooks, findings: CellFindings, solved: Endings
) -> dict[str, str]:
    """Return a trusted cell without whose hidden lines an untrusted one marks differently."""
    checks, staged = _checks(notebooks), notebooks.stagings
    secret = [check for _, check in checks if check.hidden and check.name in staged]
    if not secret or len(staged) == len(checks):
        return {}
    plain, _ = _run(notebooks, notebooks.source, in_judge=False)
    earlier: list[CellCheck] = []
    for file, check in checks:
        if check in secret:
            earlier.append(check)
        elif (
            earlier and check.name not in staged and _differs(findings, file, check, solved, plain)
        ):
            words = set(re.findall(r"\w+", check.source))
            likely = [each for each in earlier if words & _set_by_hidden_lines(each)] or earlier
            return {
                likely[-1].name: f"has hidden lines that {check.name}, an untrusted cell, needs"
            }
    return {}


def _set_by_hidden_lines(check: CellCheck) -> set[str]:
    hidden = (each for each in split(check.source) if each.line in check.hidden)
    return {name for each in hidden if not each.is_import for name in each.binds | each.changes}


def _differs(findings: CellFindings, file: str, check: CellCheck, *runs: Endings) -> bool:
    endings = (each[file][provided_number(check.index)] for each in runs)
    return len({(score(findings.rulings[check.name], e), e.failed) for e in endings}) > 1


def _differences(
    notebooks: Notebooks, findings: CellFindings, solved: tuple[Endings, Endings], blank: Endings
) -> Iterator[tuple[str, str]]:
    """The staged cells whose verdict changes in the judge, and how."""
    staged = [
        (file, check) for file, check in _checks(notebooks) if check.name in notebooks.stagings
    ]
    for file, check in staged:
        judged = solved[1][file][provided_number(check.index)]
        findings.rulings[check.name].operations = judged.operations
        if _differs(findings, file, check, *solved):
            how = f" ({_failure(judged)})" if judged.failed else ""
            yield check.name, f"gives the solution another mark in the judge{how}"
            return  # later cells may differ only because of this one
    judged_blank, _ = _run(notebooks, notebooks.handout, in_judge=True)
    for file, check in staged:
        if _differs(findings, file, check, blank, judged_blank):
            yield check.name, "gives the stub another mark in the judge"
