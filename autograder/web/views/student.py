"""What a student sees and does. Nothing here takes a student's id from the request."""

from functools import partial

from autograder.adapters.lms.downloads import archives
from autograder.adapters.nbgrader.release import released_folder
from autograder.classroom.pages import Page, page_for
from autograder.classroom.releases import as_released
from autograder.classroom.room import by_due_date
from autograder.classroom.rules.disclosure import disclosure, own_total
from autograder.classroom.rules.totals import is_overdue
from autograder.classroom.service import requests, uploads
from autograder.course import Assignment
from autograder.errors import DiskFullError, RefusalError
from autograder.files import is_clutter
from autograder.notebook.layout import data_test
from autograder.store.disk import has_room
from autograder.store.paths import attempt_folder
from autograder.store.records import Attempt
from autograder.web.views.files import download
from autograder.web.visit import STAFF, STUDENTS, Frame, Response, Visit, as_json, main_of, route

_FORM_BYTES = 1 << 19  # around the files of an upload


class Seen:
    """One assignment, as far as the visiting student may know."""

    def __init__(self, visit: Visit, assignment: Assignment) -> None:
        self.assignment = assignment
        self.disclosure = disclosure(visit.room.work_of(assignment, visit.who.name), visit.now)
        self.work, self.standing = self.disclosure.work, self.disclosure.standing
        self.page = self.page_of(self.standing.attempt) if self.standing.attempt else None
        self.is_overdue = is_overdue(self.disclosure.summary, visit.now)
        self.is_open = bool(released_folder(visit.room, assignment))

    @property
    def exists(self) -> bool:
        """An assignment that is not released does not, unless there is work or a mark for it."""
        return self.is_open or bool(self.work.attempts) or self.standing.total is not None

    def page_of(self, attempt: Attempt) -> Page | None:
        return page_for(self.assignment, self.disclosure, attempt)

    def has_failed(self, attempt: Attempt) -> bool:
        graded = self.work.graded.get(attempt.id)
        return bool(graded and graded.result.has_grader_error and not self.page_of(attempt))

    def attempt(self, key: str) -> Attempt:
        for attempt in self.standing.attempts:
            if attempt.id == key:
                return attempt
        raise RefusalError("You have no such attempt.", 404)


def _seen(visit: Visit, name: str) -> Seen:
    seen = Seen(visit, visit.assignment(name))
    if not seen.exists:
        raise RefusalError("There is no such assignment.", 404)
    return seen


@route("GET", "", STUDENTS | STAFF)
def home(visit: Visit) -> Response:
    if visit.who.is_staff:
        return visit.redirect("staff")
    course = visit.course
    everything = [Seen(visit, assignment) for assignment in by_due_date(course)]
    rows = [seen for seen in everything if seen.exists]
    total = everything and own_total(
        course,
        {seen.assignment.name: seen.disclosure for seen in everything},
        visit.room.worth(course),
        visit.now,
        known=[seen.assignment.name for seen in rows],
    )
    return visit.page("student_home.html", rows=rows, total=total)


def _assignment_page(visit: Visit, seen: Seen, attempt: Attempt | None) -> Response:
    store, student = visit.room.store, visit.who.name
    page = seen.page_of(attempt) if attempt else None
    queued = store.pending.steps(seen.assignment, [student]).values()
    return visit.page(
        "student_assignment.html",
        seen=seen,
        attempt=attempt,
        page=page,
        feedback=page and main_of(page.render()),
        has_failed=bool(attempt and seen.has_failed(attempt)),
        is_delayed=any(step.failures for _, step in queued),
        requests=store.requests.find(assignment=seen.assignment.name, student=student),
    )


@route("GET", "assignments/<name>", STUDENTS)
def assignment(visit: Visit, name: str) -> Response:
    seen = _seen(visit, name)
    visit.service.background.warm_up(name)
    return _assignment_page(visit, seen, next(reversed(seen.standing.attempts), None))


@route("GET", "assignments/<name>/handout", STUDENTS | STAFF)
def handout(visit: Visit, name: str) -> Response:
    if not (folder := released_folder(visit.room, visit.assignment(name))):
        raise RefusalError("There is no such assignment.", 404)
    return download(folder, name)


def upload_limit(frame: Frame, name: str) -> int:
    """Return how many bytes an upload's request may have."""
    return (Assignment(frame.course, name).limits.submission_mb << 20) + _FORM_BYTES


def admit_upload(visit: Visit, name: str, stated_bytes: int) -> Response:
    """Refuse an upload for any reason that is known before its files have come."""
    assignment = visit.assignment(name)
    if not released_folder(visit.room, assignment):
        raise RefusalError("There is no such assignment.", 404)
    if stated_bytes > upload_limit(visit, name):
        megabytes = assignment.limits.submission_mb
        raise RefusalError(
            f"That is larger than {megabytes} MB. Leave out data files, or clear outputs.", 413
        )
    if not has_room(visit.course):
        raise DiskFullError
    uploads.require_turn(visit.room, assignment, visit.who.name, visit.now)
    return Response()


@route("POST", "assignments/<name>/attempts", STUDENTS)
def upload(visit: Visit, name: str) -> Response:
    """Take an upload. `visit.now` is when its last byte came."""
    assignment = visit.assignment(name)
    named = [
        (path, archives.Entry(path, len(content), partial(bytes, content)))
        for given, content in visit.files
        if (path := given.replace("\\", "/").encode(errors="replace").decode())
        if not any(map(is_clutter, path.split("/")))
    ]
    if not all(path.isprintable() for path, _ in named):
        raise RefusalError("A file's name holds a control character.")
    is_data = data_test(as_released(visit.room.store, assignment))
    try:
        files = archives.take(named, assignment.limits.submission_mb, is_data)
    except archives.RefusedError as error:
        raise RefusalError(f"That was not taken, because {error}.") from error
    attempt = uploads.hand_in(visit.room, assignment, visit.who.name, files, visit.now)
    return visit.redirect("assignments", name, "attempts", attempt.id)


@route("GET", "assignments/<name>/attempts/<attempt>", STUDENTS)
def attempt(visit: Visit, name: str, key: str) -> Response:
    seen = _seen(visit, name)
    return _assignment_page(visit, seen, seen.attempt(key))


@route("GET", "assignments/<name>/attempts/<attempt>/progress", STUDENTS)
def progress(visit: Visit, name: str, key: str) -> Response:
    seen = _seen(visit, name)
    attempt = seen.attempt(key)
    is_ready = seen.page_of(attempt) is not None or seen.has_failed(attempt)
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
