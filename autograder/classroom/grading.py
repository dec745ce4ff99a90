"""Grades what is new or changed, and records it."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from autograder.classroom.inputs import course_inputs, submission_input
from autograder.classroom.recording import Recorder, Recording
from autograder.classroom.room import Classroom
from autograder.classroom.rules.groups import Groups
from autograder.classroom.rules.standing import Standing
from autograder.classroom.rules.work import StudentWork
from autograder.course import Assignment
from autograder.judge.handout import in_notebook_order, read_handout
from autograder.progress import Progress, unwatched
from autograder.store.locks import lock
from autograder.store.losses import loss
from autograder.store.paths import attempt_folder
from autograder.store.records import Attempt, Change, Graded, Part
from autograder.workers.pool import Judges

SAMPLE = 60  # standings kept for showing; a whole class of them would not fit a screen or memory
_SAVE_SECONDS = 1.0  # the most finished work that a crash loses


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
    lost: set[str] = field(default_factory=set)  # students whose stored files are not whole

    def add(self, recordings: Iterable[Recording], *, graded: bool) -> None:
        for each in recordings:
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
                for attempt in (each.work.wanted if graded else ())
                if attempt.id in each.work.graded
                for name, part in each.work.graded[attempt.id].result.parts.items()
                if part.status == "grader_error"
            ][:1]


def grade(
    room: Classroom,
    assignment: Assignment,
    judges: Judges,
    *,
    confined: bool = True,
    only: Collection[str] | None = None,
    force: bool = False,
    dry_run: bool = False,
    progress: Progress = unwatched,
) -> Round:
    """With nothing to grade, `judges` is never started."""
    round_ = Round()
    assignment.course.secret(in_use=room.store.marks.any_results())
    inputs = course_inputs(assignment)
    to_grade: dict[str, tuple[Attempt, dict[str, str]]] = {}
    remaining: dict[str, set[str]] = defaultdict(set)  # attempts, by the students who wait for them
    waiters: dict[str, list[str]] = defaultdict(list)

    def is_lost(attempt: Attempt, graded: Graded | None = None) -> bool:
        """Then nothing is recorded for it, and so an earlier result stands."""
        problem = loss(assignment, attempt, graded)
        if problem and attempt.student not in round_.lost:
            round_.lost.add(attempt.student)
            round_.errors.append(
                f"grader error for {attempt.student}: {problem}; {lost_remedy(assignment)}"
            )
        return bool(problem)

    def finished_already(everyone: Iterable[StudentWork]) -> Iterator[StudentWork]:
        for work in everyone:
            for attempt in work.wanted:
                if is_lost(attempt, work.graded.get(attempt.id)):
                    continue
                now = inputs_for(assignment, attempt, inputs)
                if force or is_stale(work.graded.get(attempt.id), now, confined):
                    to_grade[attempt.id] = attempt, now
                    remaining[work.student.id].add(attempt.id)
                    waiters[attempt.id].append(work.student.id)
            if work.student.id not in remaining:
                yield work

    with lock(assignment.course, assignment.name):
        if not dry_run:
            for incoming in room.mirror(assignment).handed_in():
                room.file_attempts(assignment, [incoming])
        recorder = Recorder(room, assignment, dry_run=dry_run)
        only = None if only is None else Groups(room.store, assignment).circle(only)
        round_.add(recorder.record(finished_already(room.work(assignment, only))), graded=False)
        if not to_grade:
            return round_
        if not dry_run:
            room.set_parts(assignment, parts_of(assignment, judges.parts()))
            room.store.jobs.add(assignment, (a for a, _ in to_grade.values()), leased=True)

        fresh: dict[tuple[str, str], Graded] = {}
        ready: list[str] = []
        saved = time.monotonic()
        folders = ((key, attempt_folder(assignment, a)) for key, (a, _) in to_grade.items())
        for done, (key, result) in enumerate(judges.grade(folders), 1):
            attempt, now = to_grade[key]
            result.submission = attempt.student
            if result.score or not is_lost(attempt):  # while it waited for its turn
                fresh[attempt.student, key] = Graded(result, now)
            for student in waiters.pop(key):
                remaining[student].remove(key)
                ready += [student] * (not remaining[student])
            if done == len(to_grade) or time.monotonic() - saved > _SAVE_SECONDS:
                round_.add(recorder.settle(ready, fresh), graded=True)
                # A dry run saves nothing, and needs a result until its last student is done.
                awaited = {s for students in waiters.values() for s in students} if dry_run else ()
                fresh = {place: graded for place, graded in fresh.items() if place[0] in awaited}
                ready, saved = [], time.monotonic()
            progress(done, len(to_grade))
    round_.sample.sort(key=lambda standing: standing.student.id)
    round_.changes.sort(key=lambda change: change.student)
    return round_


def inputs_for(assignment: Assignment, attempt: Attempt, inputs: dict[str, str]) -> dict[str, str]:
    return {"submission": submission_input(attempt_folder(assignment, attempt)), **inputs}


def lost_remedy(assignment: Assignment) -> str:
    return f"run `autograder collect {assignment.name}` again, or restore it from a backup"


def parts_of(assignment: Assignment, automatic: dict[str, float]) -> dict[str, Part]:
    """The automatic parts and the handout's written questions, in the order of a result's."""
    parts = {name: Part(points) for name, points in automatic.items()}
    for cell in (handout := read_handout(assignment)).all_cells():
        if cell.manual_points is not None:
            parts.setdefault(cell.grade_id, Part(cell.manual_points, written=True))
    return in_notebook_order(parts, handout) if assignment.adopted else parts


def is_stale(graded: Graded | None, inputs: dict[str, str], confined: bool) -> bool:
    return (
        graded is None
        or graded.inputs != inputs
        or graded.result.has_grader_error
        or (confined and not graded.result.confined)
    )
