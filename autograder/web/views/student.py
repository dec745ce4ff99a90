"""What a student sees and does. Nothing here takes a student's id from the request."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from autograder.adapters.lms.downloads import archives
from autograder.adapters.nbgrader.release import released_folder
from autograder.classroom.pages import Page, page_for
from autograder.classroom.room import by_due_date
from autograder.classroom.rules.standing import Standing
from autograder.classroom.rules.work import StudentWork
from autograder.classroom.service import requests, uploads
from autograder.classroom.totals import course_total, graded_points
from autograder.course import Assignment
from autograder.errors import RefusalError
from autograder.files import is_clutter
from autograder.notebook.layout import data_test
from autograder.store.paths import attempt_folder
from autograder.store.records import Attempt
from autograder.web.views.files import download
from autograder.web.visit import STAFF, STUDENTS, Response, Visit, as_json, main_of, route

_FORM_BYTES = 1 << 19  # around the files of an upload


@dataclass
class Seen:
    """One assignment, as far as its student may know."""

    assignment: Assignment
    work: StudentWork

    def __post_init__(self) -> None:
        self.standing: Standing = self.work.standing()
        self.page = self.page_of(self.standing.attempt) if self.standing.attempt else None

    def page_of(self, attempt: Attempt) -> Page | None:
        return page_for(self.assignment, self.work, self.standing, attempt)

    @property
    def is_held(self) -> bool:
        is_marked_later = self.work.held(self.assignment.settings.marks_after)
        return bool(is_marked_later or (self.page and self.page.withheld))

    def attempt(self, key: str) -> Attempt:
        for attempt in self.standing.attempts:
            if attempt.id == key:
                return attempt
        raise RefusalError("You have no such attempt.", 404)


def _seen(visit: Visit, name: str) -> Seen:
    """One that is not released does not exist, unless the student has handed it in."""
    assignment = visit.assignment(name)
    (work,) = visit.room.work(assignment, [visit.who.name])
    if not (work.attempts or released_folder(visit.room, assignment)):
        raise RefusalError("There is no such assignment.", 404)
    return Seen(assignment, work)


@route("GET", "", STUDENTS | STAFF)
def home(visit: Visit) -> Response:
    if visit.who.is_staff:
        return visit.redirect("staff")
    room, course, order = visit.room, visit.course, by_due_date(visit.course)
    rows = [
        Seen(assignment, work)
        for term in room.term(order, [visit.who.name])
        for assignment, work in zip(order, term, strict=True)
        if work.attempts or released_folder(room, assignment)
    ]
    total = rows and course_total(
        course,
        rows[0].work.student,
        {row.assignment.name: row.standing.summary() for row in rows},
        graded_points(room, course),
        held=[row.assignment.name for row in rows if row.is_held],
    )
    return visit.page("student_home.html", rows=rows, total=total, now=datetime.now(UTC))


def _assignment_page(visit: Visit, seen: Seen, attempt: Attempt | None) -> Response:
    name, room = seen.assignment.name, visit.room
    page = seen.page_of(attempt) if attempt else None
    return visit.page(
        "student_assignment.html",
        seen=seen,
        attempt=attempt,
        page=page,
        feedback=page and main_of(page.render()),
        has_failed=bool(attempt and not page and attempt.id in seen.work.graded),
        is_open=bool(released_folder(room, seen.assignment)),
        requests=room.store.requests.find(assignment=name, student=visit.who.name),
        now=datetime.now(UTC),
    )


@route("GET", "assignments/<name>", STUDENTS)
def assignment(visit: Visit, name: str) -> Response:
    seen = _seen(visit, name)
    visit.service.graders.warm_up(name)
    return _assignment_page(visit, seen, next(reversed(seen.standing.attempts), None))


@route("GET", "assignments/<name>/handout", STUDENTS | STAFF)
def handout(visit: Visit, name: str) -> Response:
    if not (folder := released_folder(visit.room, visit.assignment(name))):
        raise RefusalError("There is no such assignment.", 404)
    return download(folder, name)


def admit_upload(visit: Visit, name: str, stated_bytes: int) -> int:
    """How many bytes may follow."""
    assignment = visit.assignment(name)
    if not released_folder(visit.room, assignment):
        raise RefusalError("There is no such assignment.", 404)
    megabytes = assignment.limits.submission_mb
    if stated_bytes > (limit := (megabytes << 20) + _FORM_BYTES):
        raise RefusalError(
            f"That is larger than {megabytes} MB. Leave out data files, or clear outputs.", 413
        )
    uploads.require_turn(visit.room, assignment, visit.who.name)
    return limit


@route("POST", "assignments/<name>/attempts", STUDENTS)
def upload(visit: Visit, name: str) -> Response:
    """Its time is when the last byte came."""
    time, assignment = datetime.now(UTC), visit.assignment(name)
    named = [
        (path, archives.Entry(path, len(content), partial(bytes, content)))
        for given, content in visit.files
        if (path := given.replace("\\", "/").encode(errors="replace").decode())
        if not any(map(is_clutter, path.split("/")))
    ]
    if not all(path.isprintable() for path, _ in named):
        raise RefusalError("A file's name holds a control character.")
    try:
        files = archives.take(named, assignment.limits.submission_mb, data_test(assignment))
    except archives.RefusedError as error:
        raise RefusalError(f"That was not taken, because {error}.") from error
    attempt = uploads.hand_in(visit.room, assignment, visit.who.name, files, time)
    visit.service.graders.wake()
    return visit.redirect("assignments", name, "attempts", attempt.id)


@route("GET", "assignments/<name>/attempts/<attempt>", STUDENTS)
def attempt(visit: Visit, name: str, key: str) -> Response:
    seen = _seen(visit, name)
    return _assignment_page(visit, seen, seen.attempt(key))


@route("GET", "assignments/<name>/attempts/<attempt>/progress", STUDENTS)
def progress(visit: Visit, name: str, key: str) -> Response:
    seen = _seen(visit, name)
    is_ready = key in seen.work.graded or seen.page_of(seen.attempt(key)) is not None
    return as_json({"ready": is_ready}, 200 if is_ready else 202)


@route("GET", "assignments/<name>/attempts/<attempt>/files", STUDENTS)
def files(visit: Visit, name: str, key: str) -> Response:
    seen = _seen(visit, name)
    return download(attempt_folder(seen.assignment, seen.attempt(key)), name)


@route("POST", "assignments/<name>/requests", STUDENTS)
def request(visit: Visit, name: str) -> Response:
    assignment = _seen(visit, name).assignment
    requests.ask(visit.room, assignment, visit.who.name, visit.text("part"), visit.text("reason"))
    return visit.redirect(
        "assignments", name, notice="Your request is sent. The reply will appear here."
    )
