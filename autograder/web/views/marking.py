"""Marking by question. The page is loaded once, and asks for one card after another."""

from typing import Annotated

from msgspec import Meta, Struct

from autograder.classroom.releases import as_released
from autograder.classroom.rules.deadlines import normalise_label
from autograder.classroom.service import requests
from autograder.classroom.service.marking import Marking, Pile
from autograder.classroom.service.questions import Questions
from autograder.course import Assignment
from autograder.errors import RefusalError
from autograder.notebook.cells import Cell
from autograder.notebook.submission import read_submission
from autograder.store.paths import attempt_folder
from autograder.store.rubrics import Rubric
from autograder.web.request import STAFF, Request, Response, as_json, route

_MAX_CELLS = 100


class GivenMark(Struct):
    versions: Annotated[dict[str, int], Meta(min_length=1)]
    rubric: int
    items: list[int] = []
    score: float | None = None
    note: Annotated[str, Meta(max_length=20_000)] = ""


class CardQuery(Struct):
    """Which card a marker asks for: that of `attempt`, or else the next after `after`."""

    attempt: str = ""
    after: str = ""


def _marking(request: Request, name: str) -> Marking:
    part, section = request.text("part"), request.text("section")
    return Marking(request.room, request.assignment(name), part, request.who.name, section)


@route("GET", "staff/assignments/<name>/marking", STAFF)
def page(request: Request, name: str) -> Response:
    marking, part = _marking(request, name), request.text("part")
    questions = Questions(as_released(request.room.store, request.assignment(name)))
    asked = requests.find(request.room, number) if (number := request.text("request")) else None
    return request.page(
        "marking.html",
        name=name,
        part=part,
        points=marking.points,
        question=questions.question(part),
        model=questions.model(part),
        sections={
            normalise_label(each): each for each in request.room.store.roster.sections()
        }.values(),
        asked=asked,
    )


@route("POST", "staff/assignments/<name>/marking/card", STAFF)
def card(request: Request, name: str) -> Response:
    marking, wanted = _marking(request, name), request.json(CardQuery)
    if (student := request.text("student")) or wanted.attempt:
        pile: Pile | None = marking.open(attempt=wanted.attempt, student=student)
    else:
        pile = marking.next(wanted.after, waiting=not request.text("all"))
    waiting, answers = marking.progress()
    shown = {"rubric": marking.rubric, "waiting": waiting, "answers": answers}
    if not pile:
        return as_json(shown | {"attempt": ""})
    assignment, mark = request.assignment(name), pile.mark
    is_anonymous = bool(request.text("anonymous"))
    html = request.html(
        "card.html",
        name=name,
        pile=pile,
        students=[] if is_anonymous else request.room.store.roster.all_students(pile.students[:5]),
        cells=_code(
            assignment, as_released(request.room.store, assignment), pile, request.text("part")
        ),
    )
    start = mark if mark.score is not None or not pile.suggestion else pile.suggestion
    return as_json(
        shown
        | {
            "html": html,
            "attempt": pile.attempt.id,
            "versions": pile.versions,
            "items": start.items,
            "score": start.score,
            "note": start.note if start.items else start.comment,
            "automatic": pile.answer.score
            if pile.answer.status not in ("manual", "grader_error")
            else None,
            "isWaiting": pile.is_waiting,
            "isProposal": pile.is_waiting and start.score is not None,
        }
    )


def _code(assignment: Assignment, released: Assignment, pile: Pile, part: str) -> list[Cell]:
    """Return the code to show for a part: the cell that answers it, or else all of their own."""
    if pile.answer.answer is not None:
        return []
    questions = Questions(released)
    cells = read_submission(attempt_folder(assignment, pile.attempt), released).all_cells()
    own = [cell for cell in cells if cell.source.strip() and cell.source not in questions.provided]
    return [found] if (found := questions.code(part, own)) else own[:_MAX_CELLS]


@route("POST", "staff/assignments/<name>/marking/mark", STAFF)
def mark(request: Request, name: str) -> Response:
    marking, given = _marking(request, name), request.json(GivenMark)
    students = marking.give(
        given.versions, given.items, given.score, given.note.strip(), given.rubric
    )
    if not students:
        raise RefusalError("There is no such attempt.", 404)
    return as_json({"versions": {key: version + 1 for key, version in given.versions.items()}})


@route("POST", "staff/assignments/<name>/marking/rubric", STAFF)
def rubric(request: Request, name: str) -> Response:
    students = _marking(request, name).change_rubric(request.json(Rubric))
    return as_json({"remarked": len(students)})
