"""Brings nbgrader's tables and folders into line with the stored results and present settings.

Marks and their history are saved in one transaction for each batch. Files are written afterwards
and carry a stamp, so whatever a crash leaves undone is noticed and done by the next command.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec

from autograder.classroom import changes
from autograder.classroom import layout
from autograder.classroom.work import Dossier
from autograder.files import digest
from autograder.files import has_stamp
from autograder.files import replace_file
from autograder.classroom.pages import Page
from autograder.classroom.pages import page_for
from autograder.store.records import Change
from autograder.store.records import Graded
from autograder.store.records import Settled
from autograder.store.records import Standing
from autograder.adapters.nbgrader.sheet import Sheets
from autograder.store.store import Store
from autograder.store.store import batches
from autograder.course import Assignment


@dataclass(frozen=True)
class Settlement:
    dossier: Dossier
    standing: Standing
    change: Change | None


class Settler:
    """The caller holds the assignment's lock."""

    def __init__(self, store: Store, assignment: Assignment, *, dry_run: bool = False) -> None:
        self._store = store
        self._assignment = assignment
        self._dry_run = dry_run
        if not dry_run:
            store.set_due_date(assignment)

    def settle(
        self, dossiers: Iterable[Dossier], fresh: Mapping[str, Mapping[str, Graded]] = {}
    ) -> Iterator[Settlement]:
        """`fresh` holds results that are not stored yet, by student and attempt."""
        for batch in batches(dossiers):
            results: dict[tuple[str, str], Graded] = {}
            moved: list[tuple[Standing, Settled]] = []
            review: list[tuple[str, str]] = []
            settlements = []
            for dossier in batch:
                student = dossier.student.id
                for attempt, graded in fresh.get(student, {}).items():
                    results[student, attempt] = dossier.graded[attempt] = graded
                standing = dossier.standing()
                before, now = dossier.settled, changes.settled_form(dossier, standing)
                change = None
                if now and now != before:
                    if parts := changes.to_review(before, now):
                        review += [(student, part) for part in parts]
                        standing = _under_review(dossier, parts).standing()
                    moved.append((standing, now))
                    change = changes.describe(student, before, now)
                settlements.append(Settlement(dossier, standing, change))
            if not self._dry_run:
                history = [each.change for each in settlements if each.change]
                self._store.commit(
                    self._assignment, results=results, settled=moved, review=review, changes=history
                )
                for each in settlements:
                    self._write_files(each.dossier, each.standing)
            yield from settlements

    @cached_property
    def _sheets(self) -> Sheets:
        return Sheets(self._assignment)

    def _write_files(self, dossier: Dossier, standing: Standing) -> None:
        assignment, attempt = self._assignment, standing.attempt
        if attempt is None:
            return
        layout.link_submitted(assignment, attempt)
        if graded := dossier.graded.get(attempt.id):
            path, stamp = layout.sheet_path(assignment, attempt.student), digest(attempt.id, graded)
            if not has_stamp(path, stamp):
                folder = layout.attempt_folder(assignment, attempt)
                _write(path, self._sheets.render(graded.result, folder, stamp))
        _keep(
            layout.page_path(assignment, attempt.student),
            page_for(assignment, dossier, standing, attempt),
        )


def _under_review(dossier: Dossier, parts: list[str]) -> Dossier:
    for part in parts:
        dossier.by_hand[part] = msgspec.structs.replace(dossier.by_hand[part], needs_review=True)
    return dossier


def _keep(path: Path, page: Page | None) -> None:
    if page is None:
        path.unlink(missing_ok=True)
    elif not has_stamp(path, page.stamp):
        _write(path, page.render())


def _write(path: Path, content: bytes) -> None:
    path.parent.parent.mkdir(exist_ok=True)
    path.parent.mkdir(exist_ok=True)
    replace_file(path, content)
