"""Records the marks that follow from the stored results and present settings, and their pages.

Marks and their history are saved in one transaction for each batch. Files are written afterwards
and carry a stamp, so whatever a crash leaves undone is noticed and done by the next command.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec

from autograder.classroom import changes
from autograder.classroom.pages import Page, page_for
from autograder.classroom.room import Classroom
from autograder.classroom.standing import Standing
from autograder.classroom.work import StudentWork
from autograder.course import Assignment
from autograder.files import has_stamp, replace_file
from autograder.store.database import batches
from autograder.store.paths import page_path
from autograder.store.records import Change, Graded, RecordedMarks


@dataclass(frozen=True)
class Recording:
    work: StudentWork
    standing: Standing
    change: Change | None


class Recorder:
    """The caller holds the assignment's lock."""

    def __init__(self, room: Classroom, assignment: Assignment, *, dry_run: bool = False) -> None:
        self._store, self._mirror = room.store, room.mirror(assignment)
        self._assignment = assignment
        self._dry_run = dry_run
        if not dry_run:
            room.set_due_date(assignment)

    def record(
        self, everyone: Iterable[StudentWork], fresh: Mapping[str, Mapping[str, Graded]] = {}
    ) -> Iterator[Recording]:
        """`fresh` holds results that are not stored yet, by student and attempt."""
        for batch in batches(everyone):
            results: dict[tuple[str, str], Graded] = {}
            moved: dict[str, RecordedMarks] = {}
            review: list[tuple[str, str]] = []
            recordings = []
            for work in batch:
                student = work.student.id
                for attempt, graded in fresh.get(student, {}).items():
                    results[student, attempt] = work.graded[attempt] = graded
                standing = work.standing()
                before, now = work.recorded, changes.marks_to_record(work, standing)
                change = None
                if now and now != before:
                    if parts := changes.to_review(before, now):
                        review += [(student, part) for part in parts]
                        standing = _under_review(work, parts).standing()
                    moved[student] = now
                    change = changes.describe(student, before, now)
                recordings.append(Recording(work, standing, change))
            if not self._dry_run:
                history = [each.change for each in recordings if each.change]
                self._store.marks.save(self._assignment, results, moved, history)
                if moved:
                    self._store.roster.note_submitters(moved)
                    standings = [r.standing for r in recordings if r.work.student.id in moved]
                    self._mirror.record(standings, review)
                self._store.commit()
                for each in recordings:
                    self._write_files(each.work, each.standing)
            yield from recordings

    def _write_files(self, work: StudentWork, standing: Standing) -> None:
        if attempt := standing.attempt:
            self._mirror.show_attempt(attempt, work.graded.get(attempt.id))
            page = page_for(self._assignment, work, standing, attempt)
            _keep(page_path(self._assignment, attempt.student), page)


def _under_review(work: StudentWork, parts: list[str]) -> StudentWork:
    for part in parts:
        work.by_hand[part] = msgspec.structs.replace(work.by_hand[part], needs_review=True)
    return work


def _keep(path: Path, page: Page | None) -> None:
    if page is None:
        path.unlink(missing_ok=True)
    elif not has_stamp(path, page.stamp):
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, page.render())
