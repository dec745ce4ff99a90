"""Records the marks that follow from the stored results and present settings, and their pages.

Marks and their history are saved in one transaction for each batch. Files are written afterwards
and carry a stamp, so whatever a crash leaves undone is noticed and done by the next command.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from autograder.classroom.pages import Page, page_for
from autograder.classroom.room import Classroom
from autograder.classroom.rules import changes
from autograder.classroom.rules.groups import Groups
from autograder.classroom.rules.standing import Standing
from autograder.classroom.rules.work import StudentWork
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
    now: RecordedMarks | None


class Recorder:
    def __init__(self, room: Classroom, assignment: Assignment, *, dry_run: bool = False) -> None:
        self._room, self._store, self._mirror = room, room.store, room.mirror(assignment)
        self._assignment = assignment
        self._dry_run = dry_run
        if not dry_run:
            room.set_due_date(assignment)

    def record(self, everyone: Iterable[StudentWork]) -> Iterator[Recording]:
        """Writes to the database only for those whose standing has moved."""
        for batch in batches(everyone):
            found = {work.student.id: _recording(work) for work in batch}
            if not self._dry_run:
                unshown = self._mirror.unshown(found)
                moved = [
                    student
                    for student, each in found.items()
                    if each.now != each.work.recorded or (each.now and student in unshown)
                ]
                for student in found.keys() - set(moved):
                    self._write_files(found[student])
                settled = self.settle(moved) if moved else ()
                found |= {who: each for each in settled if (who := each.work.student.id) in found}
            yield from found.values()

    def settle(
        self, students: Collection[str], fresh: Mapping[tuple[str, str], Graded] = {}
    ) -> list[Recording]:
        """Records these students as they stand now. `fresh` are results by (student, attempt)."""
        if self._dry_run:
            everyone = list(self._room.work(self._assignment, students))
            for work in everyone:
                work.graded |= {
                    a.id: g for a in work.attempts if (g := fresh.get((a.student, a.id)))
                }
            return list(map(_recording, everyone))
        store, assignment = self._store, self._assignment
        with store.writing():  # read again, since a person may have given a mark meanwhile
            self._mirror.hold()
            store.marks.save_results(assignment, fresh)
            store.jobs.finish(assignment, fresh)
            recordings = list(map(_recording, self._room.work(assignment, students)))
            current = [each for each in recordings if each.standing.result or not each.now]
            store.roster.note_submitters([each.work.student.id for each in current if each.now])
            store.marks.save(
                assignment,
                {each.work.student.id: each.now for each in current},
                [a for each in current for a in changes.answers_of(each.work, each.standing)],
                [each.change for each in recordings if each.change],
            )
            self._mirror.record([each.standing for each in current])
        for each in recordings:
            self._write_files(each)
        return recordings

    def settle_circle(self, students: Collection[str]) -> list[Recording]:
        """With their partners, after a change to one of them."""
        circle = Groups(self._store, self._assignment).circle(students)
        return [each for batch in batches(sorted(circle)) for each in self.settle(batch)]

    def _write_files(self, recording: Recording) -> None:
        standing = recording.standing
        self._mirror.show_attempt(standing)
        attempt = standing.attempt
        page = page_for(self._assignment, recording.work, standing, attempt) if attempt else None
        if attempt or recording.work.recorded:
            _keep(page_path(self._assignment, standing.student.id), page)


def _recording(work: StudentWork) -> Recording:
    standing = work.standing()
    now = changes.marks_to_record(work, standing)
    if now is None and standing.attempt:  # the last mark stands until the new attempt is graded
        return Recording(work, standing, None, work.recorded)
    is_new = now and now != work.recorded
    change = changes.describe(standing, work.recorded, now) if now and is_new else None
    return Recording(work, standing, change, now)


def _keep(path: Path, page: Page | None) -> None:
    if page is None:
        path.unlink(missing_ok=True)
    elif not has_stamp(path, page.stamp):
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, page.render())
