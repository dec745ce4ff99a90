"""Files every attempt from nbgrader's exchange, trusting nothing that students can write.

nbgrader's own collector follows links with the instructor's rights, keeps one attempt for each
student, and stops at the first bad entry, so its inbound folder is read here instead.
"""

import hashlib
import os
import pwd
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache

from autograder.adapters.nbgrader.backdating import SLACK, BackdatingCheck
from autograder.adapters.nbgrader.exchange import exchange_folder
from autograder.adapters.nbgrader.plugins.collecting import plugin_submissions
from autograder.adapters.nbgrader.plugins.settings import ExchangePlugin, find_plugin
from autograder.adapters.nbgrader.timestamps import (
    holds_time,
    named_stamp,
    parse_timestamp,
    stamp_text,
    stamped_time,
)
from autograder.adapters.nbgrader.untrusted import FolderReading, read_folder
from autograder.classroom.filing import Filing, file_attempts
from autograder.classroom.room import Classroom
from autograder.classroom.rules.deadlines import Rules
from autograder.course import Assignment
from autograder.errors import AutograderError
from autograder.notebook.layout import data_test
from autograder.progress import Progress, unwatched
from autograder.store.attempt_files import attempt_id
from autograder.store.records import Incoming, is_student_id

_QUIET_SECONDS = 1.0  # an unfinished folder that changed more recently is still being written
_MAX_NOTEBOOKS = 20
ADOPTED = "the adopted course"  # the source of an attempt that nbgrader had collected
FETCHABLE = ("exchange", ADOPTED)  # the sources whose students can fetch feedback


@dataclass
class Collection:
    filed: Filing = field(default_factory=Filing)
    strays: list[str] = field(default_factory=list)  # entries that name no student or assignment
    arriving: list[str] = field(default_factory=list)  # students who are submitting right now
    failure: str = ""  # why a plugin stopped part of the way through


def collect(
    room: Classroom,
    assignment: Assignment,
    progress: Progress = unwatched,
    *,
    is_returning: bool = False,
) -> Collection:
    """Keep the attempts that are new, and restore lost ones. The exchange is left as it is.

    With `is_returning`, their pages go into the exchange once they are graded.
    """
    if plugin := find_plugin(assignment.course, "collect"):
        return _collect_through(plugin, room, assignment, is_returning)
    inbound = exchange_folder(assignment.course, "inbound")
    collection = Collection()
    check = BackdatingCheck(room.store, assignment, inbound)

    def arrivals() -> Iterator[Incoming]:
        attempts = room.store.attempts
        known = attempts.by_id(assignment)
        adopted = {(a.student, a.submitted) for a in known.values() if a.source == ADOPTED}
        entries = check.entries
        patience = _QUIET_SECONDS
        limit, is_data = assignment.limits.submission_mb, data_test(assignment)
        for done, entry in enumerate(entries, 1):
            progress(done, len(entries))
            student, ours, _ = entry.partition(f"+{assignment.name}+")
            if not ours or not is_student_id(student):
                if ours or entry.count("+") < 2:
                    collection.strays.append(entry)
                continue
            kept = known.get(attempt_id(assignment, student, entry))
            if kept and not kept.refusal and not attempts.describe_loss(assignment, kept):
                continue
            contents = read_folder(inbound / entry, limit, is_data)
            if patience and _is_arriving(contents):
                time.sleep(patience)
                patience = 0
                contents = read_folder(inbound / entry, limit, is_data)
            if _is_arriving(contents):
                collection.arriving.append(student)
                continue
            incoming = _incoming(assignment, entry, contents)
            if (student, incoming.submitted) not in adopted:
                yield check.checked(entry, incoming)

    collection.filed = file_attempts(room, assignment, arrivals(), is_returning=is_returning)
    check.remember(pending=bool(collection.arriving))
    return collection


def _collect_through(
    plugin: ExchangePlugin, room: Classroom, assignment: Assignment, is_returning: bool
) -> Collection:
    collection = Collection()

    def arrivals() -> Iterator[Incoming]:
        attempts = room.store.attempts
        known = [a for a in attempts.by_id(assignment).values() if a.source in FETCHABLE]
        # A refused one is not fetched again, since it may be huge, and that at every poll.
        kept = {
            (a.student, a.submitted) for a in known if not attempts.describe_loss(assignment, a)
        }
        room.store.stop_reading()  # the plugin may open the gradebook
        try:
            for student, contents in plugin_submissions(plugin, assignment, kept):
                if is_student_id(student):
                    yield _fetched(assignment, student, contents)
                else:
                    collection.strays.append(student)
        except AutograderError as error:  # what has come so far is kept
            failures.append(error)

    failures: list[AutograderError] = []
    collection.filed = file_attempts(room, assignment, arrivals(), is_returning=is_returning)
    if failures and not (collection.filed.new or collection.filed.restored):
        raise failures[0]
    collection.failure = "".join(map(str, failures))
    return collection


def _fetched(assignment: Assignment, student: str, contents: FolderReading) -> Incoming:
    """Make an arrival of what a plugin gave. Its time is the plugin's: ours is when we asked."""
    stamp, submitted = stamp_text(contents), stamped_time(contents, assignment.course.zone)
    unclear = f"the exchange gives no clear time ({stamp[:60]!r}), so it is not late"
    return Incoming(
        student=student,
        files={} if contents.refusal else contents.files,
        source="exchange",
        submitted=submitted,
        flags=[] if submitted else [unclear],
        refusal=contents.refusal,
        key=stamp,
        arrived=submitted,
        addresses=feedback_addresses(assignment, student, contents),
        stamp=stamp,
    )


def _is_arriving(contents: FolderReading) -> bool:
    """Tell whether an entry is still being written. nbgrader writes the secret last."""
    if contents.refusal or contents.files.get("submission_secret.txt"):
        return False
    return abs(time.time() - contents.changed) < _QUIET_SECONDS


def _incoming(assignment: Assignment, entry: str, contents: FolderReading) -> Incoming:
    rules = Rules.for_assignment(assignment)
    student, _, rest = entry.partition(f"+{assignment.name}+")
    arrived = datetime.fromtimestamp(contents.changed or time.time(), UTC)
    in_name = named_stamp(rest)
    named, stamped = parse_timestamp(in_name, rules.zone), stamped_time(contents, rules.zone)
    refusal = contents.refusal or (
        "" if named or holds_time(in_name) else "its folder's name holds no time"
    )
    finished = "timestamp.txt" in contents.names
    # Of two times that disagree, the later is the one that nobody would forge.
    submitted = max((moment for moment in (named, stamped) if moment), default=arrived)

    flags = []
    if not refusal:
        if not finished:
            flags.append("unfinished: it has no timestamp.txt, so files may be missing")
        elif not named:
            flags.append("its time cannot be read as UTC, so the time of arrival is used")
        elif named != stamped:
            flags.append("its timestamp.txt and its folder's name give different times")
        if arrived - submitted > SLACK:
            flags.append(f"backdated or changed later: last written {rules.show(arrived)}")
        elif submitted - arrived > SLACK:
            flags.append(f"dated in the future: last written {rules.show(arrived)}")
    owner = _account(contents.owner)
    # Our own account submits on a student's behalf, and on many hubs everyone is jovyan.
    foreign = contents.owner not in (os.geteuid(), -1) and owner not in (student, "jovyan")
    if foreign:
        flags.append(f"submitted from another account, {owner}")
    return Incoming(
        student=student,
        files={} if refusal else contents.files,
        source="exchange",
        submitted=submitted,
        flags=flags,
        refusal=refusal,
        key=entry if finished or refusal else f"{entry} unfinished",
        arrived=arrived,
        doubtful=foreign or not finished,
        addresses=feedback_addresses(assignment, student, contents),
    )


@lru_cache(maxsize=64)
def _account(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except (KeyError, OverflowError):
        return f"uid {uid}"


def feedback_addresses(assignment: Assignment, student: str, contents: FolderReading) -> list[str]:
    """Return where fetch_feedback looks: a file for each notebook at the submission's top."""
    notebooks = [name for name in contents.names if name.endswith(".ipynb")]
    secret = contents.files.get("submission_secret.txt")
    addresses = []
    for name in notebooks[:_MAX_NOTEBOOKS]:
        stem = os.fsencode(name.removesuffix(".ipynb"))
        if secret:
            text = secret[:1000] + stem
        elif name in contents.files and "timestamp.txt" in contents.files:  # nbgrader before 0.9.3
            course = f"{assignment.course.settings.course_id}+{assignment.name}".encode()
            key = (course, stem, student.encode(), contents.files["timestamp.txt"])
            text = contents.files[name] + b"+".join(key)
        else:
            continue
        addresses.append(f"{hashlib.md5(text, usedforsecurity=False).hexdigest()}.html")
    return addresses
