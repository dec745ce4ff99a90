"""What only an instructor does: release, regrade, publish, export, decide and let people in."""

from collections.abc import Callable

from autograder.adapters.lms import export
from autograder.adapters.nbgrader import release as releasing
from autograder.adapters.nbgrader.collect import collect
from autograder.authoring.audit.auditing import QUICK_SEEDS, audit
from autograder.classroom import actions, grading
from autograder.classroom.returning import return_pages
from autograder.classroom.room import Classroom
from autograder.errors import AutograderError, RefusalError
from autograder.progress import unwatched
from autograder.times import parse_time
from autograder.web import access
from autograder.web.visit import INSTRUCTORS, Response, Visit, route
from autograder.words import count, some

_CSV = "text/csv; charset=utf-8"
_PREVIEW = "Preview of a regrade"


def _run(visit: Visit, title: str, name: str, work: Callable[[Classroom], list[str]]) -> Response:
    """Start a task whose outcome is a few sentences."""
    assignment = visit.assignment(name)
    visit.room.store.terms.note(assignment, "", visit.who.name, f"started: {title.lower()}")
    task = visit.service.begin(title, assignment, lambda room: "\n".join(work(room)))
    return visit.redirect("staff", "tasks", task.id)


@route("POST", "staff/assignments/<name>/release", INSTRUCTORS)
def release(visit: Visit, name: str) -> Response:
    assignment, service, by = visit.assignment(name), visit.service, visit.who.name

    def work(room: Classroom) -> list[str]:
        from autograder.authoring.readiness import GapsError, build_for_release, require_no_gap

        said: list[str] = []
        build_for_release(assignment, said.extend)
        if not assignment.adopted:
            with service.benches() as benches, benches.lend(assignment) as judges:
                try:
                    said.append(require_no_gap(audit(assignment, judges, QUICK_SEEDS, unwatched)))
                except GapsError as error:
                    gaps = (f"{gap.part}: {gap.name} {gap.gap}" for gap in error.audit.gaps)
                    raise AutograderError("\n".join([str(error), *gaps])) from error
        with service.benches() as benches:
            return [*said, f"Released {name} to {releasing.release(room, assignment, benches, by)}"]

    return _run(visit, "Release", name, work)


@route("POST", "staff/assignments/<name>/exchange", INSTRUCTORS)
def exchange(visit: Visit, name: str) -> Response:
    assignment = visit.assignment(name)

    def work(room: Classroom) -> list[str]:
        collection = collect(room, assignment, is_returning=True)
        deliveries = return_pages(room, assignment)
        students = deliveries.students
        if students["failed"]:
            raise AutograderError(
                f"not returned to {some(students['failed'])}: {deliveries.problem}"
            )
        said = [
            f"Collected {count(len(collection.filed.new), 'new attempt')}.",
            f"Returned feedback to {count(len(students['sent']), 'student')}.",
        ]
        if students["ungraded"]:
            said.append(f"The pages for {some(students['ungraded'])} follow once they are graded.")
        return [*said, collection.failure] if collection.failure else said

    return _run(visit, "Collect and return", name, work)


@route("POST", "staff/assignments/<name>/preview", INSTRUCTORS)
def preview(visit: Visit, name: str) -> Response:
    service, assignment = visit.service, visit.assignment(name)
    request = grading.Request(visit.who.name, service.confined)

    def work(room: Classroom) -> grading.Preview:
        with service.benches() as benches:
            return grading.preview(room, assignment, benches, request)

    return visit.redirect("staff", "tasks", service.begin(_PREVIEW, assignment, work).id)


@route("POST", "staff/assignments/<name>/regrade", INSTRUCTORS)
def regrade(visit: Visit, name: str) -> Response:
    service, assignment, by = visit.service, visit.assignment(name), visit.who.name
    task = service.latest(_PREVIEW, name)
    if not (task and task.has_succeeded and visit.text("preview") in ("", task.id)):
        raise RefusalError("That preview is no longer the latest. Preview the regrade again.", 409)
    previewed: grading.Preview = task.outcome.result()

    def work(room: Classroom) -> list[str]:
        grading.apply(room, assignment, previewed, by)
        with service.benches() as benches:
            grading.drain(room, assignment, benches)
        return [f"{count(len(previewed.round.changes), 'mark')} moved, as previewed."]

    return _run(visit, "Regrade", name, work)


@route("POST", "staff/assignments/<name>/publish", INSTRUCTORS)
def publish(visit: Visit, name: str) -> Response:
    is_published = not visit.text("undo")
    actions.publish(visit.room, visit.assignment(name), is_published, visit.who.name)
    notice = (
        "Students now see their marks and feedback."
        if is_published
        else "They are held back again."
    )
    return visit.redirect("staff", "assignments", name, notice=notice)


def _csv(text: str, name: str) -> Response:
    encoding = "utf-8" if text.isascii() else "utf-8-sig"  # or Excel garbles accented names
    return Response(text.encode(encoding), _CSV, download=f"{name}.csv")


@route("GET", "staff/export", INSTRUCTORS)
def export_course(visit: Visit) -> Response:
    text = export.course_export(visit.room, visit.course, lambda remark: None)
    return _csv(text, visit.course.settings.course_id)


@route("GET", "staff/assignments/<name>/export", INSTRUCTORS)
def export_assignment(visit: Visit, name: str) -> Response:
    text = export.assignment_export(visit.room, visit.assignment(name), lambda remark: None)
    return _csv(text, name)


@route("POST", "staff/students/<student>/<name>", INSTRUCTORS)
def decide(visit: Visit, student: str, name: str) -> Response:
    room, assignment, by = visit.room, visit.assignment(name), visit.who.name
    outcome = ""
    match visit.text("decision"):
        case "extend":
            until = parse_time(typed, visit.course.zone) if (typed := visit.text("until")) else None
            actions.extend(room, assignment, student, until, by)
        case "excuse" | "count" as decision:
            actions.excuse(room, assignment, student, decision == "excuse", by)
        case "adjust":
            try:
                points = float(visit.text("points") or 0)
            except ValueError:
                raise RefusalError("An adjustment must be a number.") from None
            reason = visit.text("reason")[:500]
            outcome = actions.adjust(room, assignment, student, points, reason, by)
        case _:
            raise RefusalError("There is no such decision.")
    notice = f"Saved, for {name}. {outcome}".strip()
    return visit.redirect("staff", "students", student, notice=notice)


@route("GET", "staff/access", INSTRUCTORS)
def people(visit: Visit) -> Response:
    store = visit.room.store
    return visit.page(
        "staff_access.html",
        staff=access.staff_with_links(store),
        students=len(store.roster.ids()),
        link="",
    )


@route("POST", "staff/access/links", INSTRUCTORS)
def links(visit: Visit) -> Response:
    return _csv(access.links_csv(visit.room.store, visit.service.key, visit.service.base), "links")


@route("POST", "staff/access/link", INSTRUCTORS)
def link(visit: Visit) -> Response:
    store, name, role = visit.room.store, visit.text("name"), visit.text("role")
    if role not in access.ROLES or (role == "student" and not store.roster.students([name])):
        raise RefusalError(f"{name!r} is not on the roster.")
    (token,) = access.tokens(store, visit.service.key, [(name, access.ROLES[role])]).values()
    return visit.page(
        "staff_access.html",
        staff=access.staff_with_links(store),
        students=len(store.roster.ids()),
        link=f"{visit.service.base}signin/{token}",
    )


@route("POST", "staff/access/revoke", INSTRUCTORS)
def revoke(visit: Visit) -> Response:
    access.revoke(visit.room.store, name := visit.text("name"))
    return visit.redirect("staff", "access", notice=f"The link of {name} no longer works.")
