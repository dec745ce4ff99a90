"""Grades what is new or changed, and records it."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from autograder.classroom import layout
from autograder.adapters.nbgrader.collect import adopt
from autograder.classroom.work import Dossier
from autograder.classroom.inputs import course_inputs
from autograder.classroom.inputs import submission_input
from autograder.store.records import Attempt
from autograder.store.records import Change
from autograder.store.records import Graded
from autograder.store.records import Part
from autograder.store.records import Progress
from autograder.store.records import Standing
from autograder.classroom.recording import Settlement
from autograder.classroom.recording import Settler
from autograder.store.store import Store
from autograder.course import Assignment
from autograder.workers.pool import Judges
from autograder.notebook.cells import notebook_cells

SAMPLE = 60  # standings kept for showing; a whole class of them would not fit a screen or memory
_SAVE_SECONDS = 0.5  # the most finished work that a crash loses


@dataclass
class Round:
    """What one run of grading did."""

    submitters: int = 0
    graded: int = 0
    waiting: int = 0  # students with a part that a person must mark
    flagged: int = 0
    sample: list[Standing] = field(default_factory=list)  # the first of those graded
    changes: list[Change] = field(default_factory=list)  # apart from first marks
    errors: list[str] = field(default_factory=list)  # the grader's own, one for each student

    def add(self, settlements: Iterable[Settlement], *, graded: bool) -> None:
        for each in settlements:
            standing = each.standing
            self.submitters += bool(standing.attempts)
            self.graded += graded
            self.waiting += bool(standing.waiting)
            self.flagged += bool(standing.flags)
            if graded and len(self.sample) < SAMPLE:
                self.sample.append(standing)
            if each.change and each.change.before is not None:
                self.changes.append(each.change)
            self.errors += [
                f"grader error in {name} for {standing.student.id}: {part.message}"
                for attempt in (each.dossier.wanted if graded else ())
                if attempt.id in each.dossier.graded
                for name, part in each.dossier.graded[attempt.id].result.parts.items()
                if part.status == "grader_error"
            ][:1]


def grade(
    store: Store,
    assignment: Assignment,
    judges: Judges,
    *,
    confined: bool = True,
    only: Collection[str] | None = None,
    force: bool = False,
    dry_run: bool = False,
    progress: Progress = lambda done, total: None,
) -> Round:
    """With nothing to grade, `judges` is never started."""
    round_ = Round()
    inputs = course_inputs(assignment)
    work: dict[str, tuple[Attempt, dict[str, str]]] = {}
    remaining: dict[str, int] = defaultdict(int)

    def finished_already(dossiers: Iterable[Dossier]) -> Iterator[Dossier]:
        for dossier in dossiers:
            for attempt in dossier.wanted:
                folder = layout.attempt_folder(assignment, attempt)
                now = {"submission": submission_input(folder), **inputs}
                if force or _is_stale(dossier.graded.get(attempt.id), now, confined):
                    work[attempt.id] = attempt, now
                    remaining[attempt.student] += 1
            if dossier.student.id not in remaining:
                yield dossier

    with layout.lock(assignment.course, assignment.name):
        if not dry_run:
            adopt(store, assignment)
        settler = Settler(store, assignment, dry_run=dry_run)
        round_.add(settler.settle(finished_already(store.dossiers(assignment, only))), graded=False)
        if not work:
            return round_
        if not dry_run:
            store.set_parts(assignment, parts_of(assignment, judges.parts()))

        fresh: dict[str, dict[str, Graded]] = defaultdict(dict)
        ready: list[str] = []
        saved = time.monotonic()
        folders = ((key, layout.attempt_folder(assignment, a)) for key, (a, _) in work.items())
        for done, (key, result) in enumerate(judges.grade(folders), 1):
            attempt, now = work[key]
            result.submission = attempt.student
            fresh[attempt.student][key] = Graded(result, now)
            if len(fresh[attempt.student]) == remaining[attempt.student]:
                ready.append(attempt.student)
            if done == len(work) or time.monotonic() - saved > _SAVE_SECONDS:
                results = {student: fresh.pop(student) for student in ready}
                round_.add(settler.settle(store.dossiers(assignment, ready), results), graded=True)
                ready, saved = [], time.monotonic()
            progress(done, len(work))
    round_.sample.sort(key=lambda standing: standing.student.id)
    round_.changes.sort(key=lambda change: change.student)
    return round_


def parts_of(assignment: Assignment, automatic: dict[str, float]) -> dict[str, Part]:
    """The suite's parts, then the handout's written questions."""
    parts = {name: Part(points) for name, points in automatic.items()}
    for cell in notebook_cells(assignment.handout.read_bytes()):
        if cell.manual_points is not None:
            parts.setdefault(cell.grade_id, Part(cell.manual_points, written=True))
    return parts


def _is_stale(graded: Graded | None, inputs: dict[str, str], confined: bool) -> bool:
    return (
        graded is None
        or graded.inputs != inputs
        or graded.result.has_grader_error
        or (confined and not graded.result.confined)
    )
