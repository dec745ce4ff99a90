"""The attempts in a bulk download from Canvas or Moodle."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from autograder.adapters.lms.archives import Entry, RefusedError, open_entries, take
from autograder.adapters.lms.people import Directory, Person, people
from autograder.adapters.lms.sheets import read_sheet
from autograder.classroom.deadlines import Rules
from autograder.course import Assignment
from autograder.errors import AutograderError
from autograder.files import digest
from autograder.notebook.layout import data_test
from autograder.store.records import Incoming, Student

# Each takes its first match, because all that follows is the student's to choose.
_CANVAS = re.compile(
    r"(?P<name>.*?)_(?P<late>(?i:late)_)?(?P<id>[0-9]{1,20})_(?:(?P<upload>[0-9]+)_"
    r"(?!assignsubmission_)|(?=(?:text|link)\.html$))(?P<file>.+)",
    re.DOTALL,
)
_CANVAS_ANONYMOUS = re.compile(
    r"(?P<name>)(?P<late>LATE_)?(?P<id>anon_[A-Za-z0-9]{5})_(?:(?P<upload>[0-9]+)_)?(?P<file>.+)",
    re.DOTALL,
)
_MOODLE = re.compile(
    r"(?P<name>.*?)_(?P<id>[0-9]{1,20})_assignsubmission_[a-z]+_?(?P<file>.*)", re.DOTALL
)
_MOODLE_TIMES = [
    f"%A, {day}, {hour}" for day in ("%d %B %Y", "%B %d, %Y") for hour in ("%I:%M %p", "%H:%M")
]


@dataclass(frozen=True)
class _Sender:
    system: str
    id: str

    @property
    def stand_in(self) -> str:
        return f"{self.system.lower()}-{self.id}"


@dataclass
class _Upload:
    name: str = ""
    late: bool = False
    numbers: set[str] = field(default_factory=set)  # Canvas numbers each file it is sent
    files: list[tuple[str, Entry]] = field(default_factory=list)


def read_download(
    path: Path,
    assignment: Assignment,
    roster: Sequence[Student],
    *,
    worksheet: Path | None = None,
    warn: Callable[[str], None],
) -> Iterator[Incoming]:
    """An attempt for each submitter in a zip or a folder, read one student at a time.

    `worksheet` is Moodle's, which tells namesakes apart and holds the times of submission.
    """
    listed = _read_worksheet(worksheet) if worksheet else {}
    with open_entries(path) as entries:
        uploads, strays = _sort(entries)
        if not uploads:
            raise AutograderError(
                f"{path.name} holds no file named as Canvas or Moodle names them, such as "
                "doejane_12_345_hw.ipynb or Jane Doe_12_assignsubmission_file/hw.ipynb"
            )
        for stray in strays:
            warn(f"Skipped {stray[:200]!r}: its name does not say whose it is.")
        rules, is_data = Rules.of(assignment), data_test(assignment)
        if rules.due and not worksheet and any(sender.system == "Moodle" for sender in uploads):
            warn("A Moodle download holds no times, so nobody is late. --worksheet gives them.")

        crowd = {sender.stand_in: _person(sender, upload) for sender, upload in uploads.items()}
        crowd |= {stand_in: person for stand_in, (person, _) in listed.items()}
        matches = dict(zip(crowd, Directory(roster).match([*crowd.values()]), strict=True))
        for sender, upload in uploads.items():
            student = matches[sender.stand_in]
            incoming = _incoming(sender, upload, student, assignment, is_data)
            if worksheet and sender.system == "Moodle":
                written = listed[sender.stand_in][1] if sender.stand_in in listed else ""
                incoming = _timed(incoming, written, rules)
            yield incoming


def _sort(entries: Sequence[Entry]) -> tuple[dict[_Sender, _Upload], list[str]]:
    uploads: dict[_Sender, _Upload] = defaultdict(_Upload)
    strays = []
    for entry in sorted(entries, key=lambda entry: entry.path):
        if not (named := _parse(entry.path)):
            strays.append(entry.path)
            continue
        found, below = named
        system = "Moodle" if found.re is _MOODLE else "Canvas"
        upload = uploads[_Sender(system, found["id"])]
        upload.name, name = found["name"], "/".join([found["file"], *below]).lstrip("/")
        if system == "Canvas":
            upload.late |= bool(found["late"])
            upload.numbers.add(found["upload"] or "")
        upload.files.append((name, entry))
    return uploads, strays


def _parse(path: str) -> tuple[re.Match[str], list[str]] | None:
    """The step of the path that names the submitter, and the steps below it."""
    steps = path.split("/")
    canvas = None
    for depth, step in enumerate(steps, 1):
        from_canvas = _CANVAS_ANONYMOUS.fullmatch(step) or _CANVAS.fullmatch(step)
        from_moodle = _MOODLE.fullmatch(step)
        if from_moodle and not (from_canvas and from_canvas.start("id") < from_moodle.start("id")):
            return from_moodle, steps[depth:]
        if from_canvas:  # the last one, since a folder round the download may be named alike
            canvas = from_canvas, steps[depth:]
    return canvas


def _person(sender: _Sender, upload: _Upload) -> Person:
    if sender.system == "Canvas":
        return Person(last_name=upload.name, lms_id=sender.id)
    # Moodle leaves no underscore in a name, so one sets off an id that the site has added.
    return Person(last_name=max(upload.name.split("_"), key=lambda piece: " " in piece))


def _incoming(
    sender: _Sender,
    upload: _Upload,
    student: Student | None,
    assignment: Assignment,
    is_data: Callable[[str], bool],
) -> Incoming:
    flags = []
    if student is None:
        flags.append(f"{sender.system}'s {upload.name or sender.id!r} fits no one student")
    elif sender.system == "Canvas" and student.lms_id != sender.id:
        flags.append(f"matched to Canvas user {sender.id} by name alone")
    if upload.late:
        flags.append("late in Canvas, which gives no time, so no penalty is taken here")
    files, refused = {}, ""
    try:
        files = take(upload.files, assignment.limits.submission_mb, is_data)
    except RefusedError as error:
        refused = str(error)
    if sender.system == "Canvas":
        _restore_module_names(files)
    return Incoming(
        student=student.id if student else sender.stand_in,
        files=files,
        source=sender.system,
        flags=flags,
        refused=refused,
        key=digest(sorted(upload.numbers), sorted(files.items()), refused),
    )


def _restore_module_names(files: dict[str, bytes]) -> None:
    """Canvas may number a file that is sent again, and helpers-1.py cannot be imported."""
    for name in sorted(files, reverse=True):
        first = re.sub(r"-\d+\.py$", ".py", name)
        if "/" not in name and first not in {other.partition("/")[0] for other in files}:
            files[first] = files.pop(name)


def _read_worksheet(path: Path) -> dict[str, tuple[Person, str]]:
    sheet = read_sheet(path)
    if sheet.kind != "Moodle worksheet":
        raise AutograderError(f"{path.name} is not a Moodle worksheet: it has no Identifier column")
    return {
        person.stand_in: (person, sheet.text(row, "Last modified (submission)"))
        for row, person in people(sheet)
    }


def _timed(incoming: Incoming, written: str, rules: Rules) -> Incoming:
    """Reads only Moodle's own spelling: a spreadsheet's 01/02/27 could be either month."""
    for form in _MOODLE_TIMES:
        with suppress(ValueError):
            moment = datetime.strptime(" ".join(written.split()), form)
            return replace(incoming, submitted=moment.replace(tzinfo=rules.zone))
    flag = f"the worksheet gives no time that can be read ({written[:60]!r}), so it is not late"
    return replace(incoming, flags=[*incoming.flags, flag])
