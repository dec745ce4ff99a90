"""What all staff see: the course, an assignment, a student, and the requests for a regrade."""

from collections.abc import Callable, Sequence
from typing import Any

from autograder.adapters.nbgrader.release import released_folder
from autograder.classroom.pages import page_for
from autograder.classroom.room import by_due_date
from autograder.classroom.rules.deadlines import Rules
from autograder.classroom.service import requests
from autograder.classroom.service.overview import summaries
from autograder.classroom.totals import course_total, graded_points
from autograder.course import Assignment
from autograder.errors import RefusalError
from autograder.files import digest
from autograder.store.answers import Question
from autograder.store.paths import attempt_folder
from autograder.store.records import Attempt, Student, Summary
from autograder.web.views.files import download
from autograder.web.visit import STAFF, Response, Visit, main_of, route

_ROWS = 50
FILTERS: dict[str, Callable[[Summary], object]] = {
    "submitted": lambda each: each.state not in ("missing", "excused"),
    "missing": lambda each: each.state == "missing",
    "late": lambda each: each.days_late,
    "flagged": lambda each: each.flags,
    "waiting": lambda each: each.state == "waiting",
    "ungraded": lambda each: each.state in ("ungraded", "grader_error", "refused"),
}
_REPORTS = {"report": "Class report", "similar": "Similar pairs"}


def _state(visit: Visit, assignment: Assignment, found: dict[str, Summary]) -> dict[str, Any]:
    own = assignment.settings
    return {
        "name": assignment.name,
        "due": Rules.of(assignment).due,
        "is_released": bool(released_folder(visit.room, assignment)),
        "holds": {"marks": own.marks_after, "feedback": own.feedback_after},
        "is_published": visit.room.store.marks.publication(assignment).is_published,
        "counts": {key: sum(map(bool, map(test, found.values()))) for key, test in FILTERS.items()},
        "problem": visit.service.graders.problems.get(assignment.name, (0, ""))[1],
    }


def _page_of(visit: Visit, students: Sequence[Student]) -> dict[str, Any]:
    words = visit.text("search").casefold().split()
    if words:
        students = [
            each
            for each in students
            if all(
                w in f"{each.id} {each.name} {each.group} {each.section}".casefold() for w in words
            )
        ]
    last = max((len(students) - 1) // _ROWS + 1, 1)
    asked = visit.text("page")[:6]
    number = min(max(int(asked) if asked.isdecimal() else 1, 1), last)
    return {"rows": students[(number - 1) * _ROWS : number * _ROWS], "number": number, "last": last}


@route("GET", "staff", STAFF)
def dashboard(visit: Visit) -> Response:
    room, roster = visit.room, visit.room.store.roster.ids()
    rows = [
        _state(visit, each, summaries(room, each, roster)) for each in by_due_date(visit.course)
    ]
    asked = sum(not each.answered for each in room.store.requests.find())
    return visit.page("staff_home.html", rows=rows, students=len(roster), requests=asked)


@route("GET", "staff/assignments/<name>", STAFF)
def assignment(visit: Visit, name: str) -> Response:
    assignment, store = visit.assignment(name), visit.room.store
    known = {each.id: each for each in store.roster.known()}
    found = summaries(visit.room, assignment, store.roster.ids())
    test = FILTERS.get(visit.text("show"), lambda each: True)
    students = [known.get(key) or Student(key) for key in sorted(found) if test(found[key])]
    parts = store.marks.parts(assignment)
    progress = {part: store.answers.progress(Question(name, part)) for part in parts}
    return visit.page(
        "staff_assignment.html",
        state=_state(visit, assignment, found),
        found=found,
        listing=_page_of(visit, students),
        parts=parts,
        progress={part: counts for part, counts in progress.items() if any(counts)},
        events=store.terms.events(assignment, "")[-10:],
    )


@route("GET", "staff/assignments/<name>/pages/<kind>", STAFF)
def report(visit: Visit, name: str, kind: str) -> Response:
    """Made in the background, and again once a mark or an attempt has changed."""
    assignment, service, store = visit.assignment(name), visit.service, visit.room.store
    if kind not in _REPORTS:
        raise RefusalError("There is no such page.", 404)
    stamp = digest(
        store.marks.last_change(assignment),
        store.attempts.count(assignment),
        len(store.roster.ids()),
    )
    path = visit.course.state / f"{name}-{kind}.html"
    title = _REPORTS[kind]

    def make() -> tuple[str, bytes]:
        service.command(kind, f"--output={path}", "--", name)
        return stamp, path.read_bytes()

    tasks = [
        each for each in service.tasks.values() if (each.title, each.assignment) == (title, name)
    ]
    made = [t for t in tasks if t.outcome.done() and not t.outcome.exception()]
    if made and (made[-1].outcome.result()[0] == stamp or visit.text("task") == made[-1].id):
        content = main_of(made[-1].outcome.result()[1])
        return visit.page("staff_report.html", name=name, kind=kind, title=title, content=content)
    task = service.begin(title, name, make)
    return visit.redirect("staff", "tasks", task.id)


@route("GET", "staff/tasks/<task>", STAFF)
def task(visit: Visit, key: str) -> Response:
    if not (task := visit.service.tasks.get(key)):
        raise RefusalError("That task is no longer known.", 404)
    error = task.outcome.exception() if task.outcome.done() else None
    outcome = task.outcome.result() if task.outcome.done() and not error else None
    for kind, title in _REPORTS.items():
        if outcome and title == task.title:
            return visit.redirect("staff", "assignments", task.assignment, "pages", kind, task=key)
    return visit.page("staff_task.html", task=task, error=error, outcome=outcome)


@route("GET", "staff/students", STAFF)
def students(visit: Visit) -> Response:
    roster = visit.room.store.roster
    return visit.page(
        "staff_students.html", listing=_page_of(visit, roster.known()), enrolled=roster.ids()
    )


@route("GET", "staff/students/<student>", STAFF)
def student(visit: Visit, key: str) -> Response:
    room, store, order = visit.room, visit.room.store, by_due_date(visit.course)
    rows: list[dict[str, Any]] = [
        {
            "name": assignment.name,
            "standing": work.standing(),
            "terms": work.terms,
            "events": store.terms.events(assignment, key),
            "changes": store.marks.history(assignment, key),
        }
        for term in room.term(order, [key])
        for assignment, work in zip(order, term, strict=True)
    ]
    standings = {row["name"]: row["standing"] for row in rows}
    known = store.roster.known([key])
    if not known and not any(each.attempts for each in standings.values()):
        raise RefusalError("There is no such student.", 404)
    who = known[0] if known else Student(key)
    own = {name: each.summary() for name, each in standings.items()}
    total = course_total(visit.course, who, own, graded_points(room, visit.course))
    return visit.page("staff_student.html", student=who, rows=rows, total=total)


def _attempt(visit: Visit, name: str, key: str) -> tuple[Assignment, Attempt]:
    assignment, attempts = visit.assignment(name), visit.room.store.attempts
    for owner in attempts.owners(assignment, [key]).values():
        return assignment, attempts.of(assignment, [owner])[owner][key]
    raise RefusalError("There is no such attempt.", 404)


@route("GET", "staff/assignments/<name>/attempts/<attempt>", STAFF)
def attempt(visit: Visit, name: str, key: str) -> Response:
    assignment, attempt = _attempt(visit, name, key)
    (work,) = visit.room.work(assignment, [visit.text("student") or attempt.student])
    if attempt not in work.attempts:
        raise RefusalError("There is no such attempt.", 404)
    standing = work.standing()
    page = page_for(assignment, work, standing, attempt, for_staff=True)
    return visit.page(
        "staff_attempt.html",
        name=name,
        attempt=attempt,
        standing=standing,
        feedback=page and main_of(page.render()),
    )


@route("GET", "staff/assignments/<name>/attempts/<attempt>/files", STAFF)
def files(visit: Visit, name: str, key: str) -> Response:
    assignment, attempt = _attempt(visit, name, key)
    return download(attempt_folder(assignment, attempt), f"{name}-{attempt.id}")


@route("GET", "staff/requests", STAFF)
def open_requests(visit: Visit) -> Response:
    found = [
        r
        for r in visit.room.store.requests.find()
        if r.assignment in visit.course.settings.assignments
    ]
    answered = [each for each in found if each.answered]
    return visit.page(
        "staff_requests.html",
        waiting=[each for each in found if not each.answered][:200],
        answered=answered[::-1][:_ROWS],
    )


@route("POST", "staff/requests/<number>", STAFF)
def answer_request(visit: Visit, number: str) -> Response:
    requests.reply(visit.room, visit.course, number, visit.text("reply"), visit.who.name)
    return visit.redirect("staff", "requests", notice="Your reply is sent.")
