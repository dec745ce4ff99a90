"""The zip of feedback pages that Canvas or Moodle takes back."""

import io
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from autograder import times
from autograder.adapters.lms.downloads.moodle import read_worksheet
from autograder.classroom.pages import Page, page_for
from autograder.classroom.room import Classroom
from autograder.classroom.rules.standing import Standing
from autograder.course import Assignment
from autograder.errors import AutograderError


@dataclass
class FeedbackZip:
    """The zip, and students by what became of their page."""

    content: bytes = b""
    is_plain: bool = False  # nothing came from an LMS, so it has a folder for each student
    packed: list[str] = field(default_factory=list)
    unnamed: list[str] = field(default_factory=list)  # the LMS's name for them is not known
    private: list[str] = field(default_factory=list)  # their group would see a mark of their own


@dataclass(frozen=True)
class _Letter:
    student: str
    name: str
    page: Page | None
    marks: object  # equal for partners whose pages say the same


def feedback_zip(
    room: Classroom,
    assignment: Assignment,
    *,
    only: Collection[str] | None = None,
    worksheet: Path | None = None,
) -> FeedbackZip:
    """Pack the pages. `worksheet` gives Moodle's numbers for students in no download."""
    rows = read_worksheet(worksheet, room.store.roster.students()) if worksheet else []
    if any(row.person.group for row in rows):
        raise AutograderError(
            "Moodle takes a group's feedback by the group's number, which only its download "
            "holds; collect that, and leave --worksheet out here"
        )
    letters = [*_letters(room, assignment, {row.id: row.return_name for row in rows})]
    made = FeedbackZip(is_plain=not any(letter.name for letter in letters))
    by_name: dict[str, list[_Letter]] = {}
    for letter in letters:
        plain = f"{letter.student.replace(chr(92), '_')}/feedback.html"
        by_name.setdefault(plain if made.is_plain else letter.name, []).append(letter)

    content = io.BytesIO()
    with ZipFile(content, "w", ZIP_DEFLATED) as archive:
        for name, readers in by_name.items():
            pages = {
                r.student: r.page for r in readers if r.page and (not only or r.student in only)
            }
            if not name:
                made.unnamed += pages
            elif any(reader.marks != readers[0].marks for reader in readers):
                made.private += pages
            elif pages:
                archive.writestr(name, next(iter(pages.values())).render())
                made.packed += pages
    made.content = content.getvalue()
    return made


def _letters(
    room: Classroom, assignment: Assignment, names: Mapping[str, str]
) -> Iterator[_Letter]:
    """Yield a page for everyone who handed something in. If nothing counts, it says why."""
    now = times.now()
    for work in room.work(assignment):
        seen = room.disclosure(assignment, work, now)
        standing = seen.standing
        if attempt := standing.attempt or next(reversed(standing.attempts), None):
            student = standing.student.id
            page = page_for(assignment, seen, attempt)
            marks = (attempt.id, standing.score, standing.result)
            yield _Letter(student, names.get(student) or _remembered(standing), page, marks)


def _remembered(standing: Standing) -> str:
    """Return the newest name for the page: Canvas takes only that of the present submission."""
    student = standing.student.id
    attempts = sorted(standing.attempts, key=lambda attempt: attempt.arrived, reverse=True)
    return next(filter(None, (attempt.return_names.get(student) for attempt in attempts)), "")
