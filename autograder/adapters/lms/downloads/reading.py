"""The attempts in a bulk download from Canvas or Moodle, or in a plain folder."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from autograder.adapters.lms.downloads.archives import Entry, open_entries
from autograder.adapters.lms.downloads.canvas import (
    canvas_name,
    canvas_uploads,
    restore_module_names,
)
from autograder.adapters.lms.downloads.folders import is_work, plain_uploads, set_stamped_time
from autograder.adapters.lms.downloads.moodle import moodle_name, moodle_uploads, read_worksheet
from autograder.adapters.lms.downloads.uploads import Upload
from autograder.classroom.work_reader import groups_of
from autograder.course import Assignment
from autograder.errors import AutograderError
from autograder.files import digest
from autograder.notebook.layout import data_test, meant_for
from autograder.store.records import Incoming, Student
from autograder.store.store import Store
from autograder.words import some

_PLAIN = "a folder"
_Named = tuple[re.Match[str], str, Entry]  # the step that names the sender, and the file's own name


def read_download(
    path: Path,
    assignment: Assignment,
    store: Store,
    *,
    worksheet: Path | None = None,
    warn: Callable[[str], None],
) -> Iterator[Incoming]:
    """Yield an attempt for each student or group in a zip or a folder, one at a time.

    `worksheet` is Moodle's, which tells namesakes, groups, drafts and times. Files that were
    collected before stay one attempt, and take the time that is given now.
    """
    groups = groups_of(store, assignment).labels
    roster = [replace(each, group=groups.get(each.id, "")) for each in store.roster.students()]
    submitters = store.attempts.submitters(assignment)
    zone, is_data = assignment.course.zone, data_test(assignment)
    unzoned = []
    with open_entries(path) as entries:
        uploads = _uploads(path, entries, assignment, roster, worksheet, warn)
        others = Counter(meant_for(assignment, dict(upload.files)) for _, upload in uploads)
        for other, number in others.items():
            if other and 2 * number > len(uploads):
                raise AutograderError(
                    f"most of the work in {path.name} is named for {other}, not for "
                    f"{assignment.name}. Nothing was collected"
                )
        for source, upload in uploads:
            if upload.is_draft:
                kept = submitters.intersection(upload.members)
                warn(
                    f"Not taken, because it is a draft in Moodle: {' + '.join(upload.members)}"
                    + (
                        " (what was collected earlier still counts, unless you --undo that)"
                        if kept
                        else ""
                    )
                )
                continue
            files, refused = upload.read(assignment.limits.submission_mb, is_data)
            if source == "Canvas":
                restore_module_names(files)
            elif source == _PLAIN and set_stamped_time(upload, files, zone):
                unzoned.append(upload.members[0])
            student, *partners = upload.members
            yield Incoming(
                student=student,
                partners=partners,
                files=files,
                source=source,
                submitted=upload.submitted,
                flags=upload.flags,
                refusal=refused,
                key=digest(sorted(upload.numbers), sorted(files.items()), refused, *partners),
                corrects_time=upload.submitted is not None,
                return_names=upload.return_names,
            )
    if unzoned:
        warn(f"Read as UTC, as nbgrader does, a timestamp.txt with no zone: {some(unzoned)}.")


def _uploads(
    path: Path,
    entries: Sequence[Entry],
    assignment: Assignment,
    roster: Sequence[Student],
    worksheet: Path | None,
    warn: Callable[[str], None],
) -> list[tuple[str, Upload]]:
    """Settle whose every file is before any is read, so that an error saves nothing."""

    def skip(name: str, why: str = "its name does not say whose it is") -> None:
        warn(f"Skipped {name[:200]!r}: {why}.")

    entries = sorted(entries, key=lambda entry: entry.path)
    named: dict[str, list[_Named]] = {"Canvas": [], "Moodle": []}
    strays = []
    for entry in entries:
        if found := _parse(entry):
            named[found[0]].append(found[1])
        else:
            strays.append(entry.path)
    if worksheet and not named["Moodle"]:
        warn(f"{worksheet.name} is not used: {path.name} is not a download from Moodle.")

    if not named["Moodle"] and not _is_canvas(named["Canvas"], strays, roster):
        if uploads := plain_uploads(entries, assignment, roster, skip):
            return [(_PLAIN, upload) for upload in uploads]
        raise AutograderError(
            f"{path.name} holds no work on {assignment.name} that is named as STUDENT/hw.ipynb or "
            "STUDENT.ipynb, as Canvas's doejane_12_345_hw.ipynb, or as Moodle's "
            "Jane Doe_12_assignsubmission_file/hw.ipynb"
        )
    for stray in strays:
        skip(stray)
    sorted_out = [("Canvas", upload) for upload in canvas_uploads(named["Canvas"], roster)]
    if named["Moodle"]:
        rows = read_worksheet(worksheet, roster) if worksheet else None
        uploads = moodle_uploads(named["Moodle"], roster, rows, assignment.course.zone, warn)
        sorted_out += [("Moodle", upload) for upload in uploads]
    return sorted_out


def _parse(entry: Entry) -> tuple[str, _Named] | None:
    steps = entry.path.split("/")
    canvas = None
    for depth, step in enumerate(steps, 1):
        from_canvas, from_moodle = canvas_name(step), moodle_name(step)
        if from_moodle and not (from_canvas and from_canvas.start("id") <= from_moodle.end("name")):
            return "Moodle", (from_moodle, _own_name(from_moodle, steps[depth:]), entry)
        if from_canvas:  # the last one, since a folder round the download may be named alike
            canvas = "Canvas", (from_canvas, _own_name(from_canvas, steps[depth:]), entry)
    return canvas


def _own_name(found: re.Match[str], below: Sequence[str]) -> str:
    return "/".join([found["file"], *below]).lstrip("/")


def _is_canvas(named: Sequence[_Named], strays: Sequence[str], roster: Sequence[Student]) -> bool:
    """Tell whether Canvas named these. A student's own hw_1_2_final.ipynb lies in a folder."""
    ids = {student.id for student in roster}
    places: dict[str, set[str]] = {}
    for found, _, entry in named:
        place = entry.path[: entry.path.rindex(found.string)]
        if ids.intersection(place.split("/")):
            return False
        places.setdefault(found["id"], set()).add(place)
    if any(found["id"] == student.lms_id for student in roster for found, _, _ in named[:20]):
        return True
    is_spread = any(len(each) > 1 for each in places.values())
    return len(named) > sum(map(is_work, strays)) and not is_spread
