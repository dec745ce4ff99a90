"""`extend`, `status` and `report`: looking after the class."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from autograder.cli.common import (
    describe_change,
    find_assignment,
    find_assignments,
    plain,
    save,
    say,
)
from autograder.errors import AutograderError
from autograder.words import count

if TYPE_CHECKING:
    from autograder.classroom.room import Classroom
    from autograder.course import Assignment

_GROUPS = ("Missing", "Not graded yet", "Late", "Flagged", "Waiting for a person")


@click.command()
@click.argument("name")
@click.argument("student")
@click.argument("until", nargs=-1)
@click.option("--days", type=click.FloatRange(0, 3650, min_open=True), help="After the due date.")
@click.option("--remove", is_flag=True, help="Take the extension back.")
def extend(name: str, student: str, until: tuple[str], days: float | None, remove: bool) -> None:
    """Give one student a later due date, also before they submit.

    UNTIL is a time on the course's clock, such as 2027-02-03 23:59, or a date for its end.
    """
    if [bool(until), days is not None, remove].count(True) != 1:
        raise click.UsageError("give one of UNTIL, --days and --remove")
    assignment = find_assignment(name)

    from autograder.adapters.nbgrader.mirror import open_classroom
    from autograder.classroom.deadlines import Rules, add_days
    from autograder.classroom.recording import Recorder
    from autograder.store.locks import lock
    from autograder.times import parse_time

    rules = Rules.of(assignment)
    if not rules.due:
        raise AutograderError(f"{name} has no due date; set assignments.{name}.due in course.yml")
    moment = None
    if not remove:
        zone = rules.zone
        moment = add_days(rules.due, days, zone) if days else parse_time(" ".join(until), zone)
        if moment <= rules.due:
            raise AutograderError(f"that is not after the due date, {rules.show(rules.due)}")
    with open_classroom(assignment.course) as room, lock(assignment.course, name):
        if student not in room.students(assignment):
            if not room.store.roster.is_empty():
                raise AutograderError(f"{student!r} is not on the roster and has not submitted")
            say(f"There is no roster, and {student} has not submitted: check the id.")
        room.store.extensions.grant(assignment, student, moment)
        (recorded,) = Recorder(room, assignment).record(room.work(assignment, [student]))
    click.echo(plain(f"{name} is due {rules.show(moment or rules.due)} for {student}."))
    if recorded.change:
        click.echo(plain(describe_change(recorded.change)))


@click.command()
@click.argument("name", required=False)
@click.option("--student", metavar="ID", help="Show this student's attempts, marks and history.")
def status(name: str | None, student: str | None) -> None:
    """Show who is missing, late, flagged or waiting for a person.

    Without NAME, counts them for every assignment.
    """
    assignments = find_assignments(name)

    from autograder.adapters.nbgrader.mirror import open_classroom

    with open_classroom(assignments[0].course) as room:
        for assignment in assignments:
            if student:
                _print_student(room, assignment, student)
            else:
                _print_class(room, assignment, by_name=bool(name))


def _print_class(room: Classroom, assignment: Assignment, *, by_name: bool) -> None:
    from autograder.classroom.deadlines import Rules

    rules = Rules.of(assignment)
    groups: dict[str, list[str]] = defaultdict(list)
    submitted = 0
    for standing in room.standings(assignment):
        who = standing.student.id
        submitted += bool(standing.attempts)
        if not standing.attempts:
            until = standing.due if standing.extended else None
            groups["Missing"].append(f"{who}: due {rules.show(until)}" if until else who)
        if standing.ungraded:
            groups["Not graded yet"].append(who)
        if standing.days_late:
            late = count(standing.days_late, "day")
            groups["Late"].append(f"{who}: {late}, penalty {standing.penalty:g}")
        if standing.flags:
            groups["Flagged"].append(f"{who}: {'; '.join(standing.flags)}")
        if standing.waiting:
            groups["Waiting for a person"].append(f"{who}: {', '.join(standing.waiting)}")
    counts = [f"{len(groups[group]):,} {group.lower()}" for group in _GROUPS if groups[group]]
    due = f" (due {rules.show(rules.due)})" if rules.due else ""
    click.echo(f"{assignment.name}{due}: {', '.join([f'{submitted:,} submitted', *counts])}")
    for group in _GROUPS if by_name else ():
        if groups[group]:
            click.secho(f"\n{group}", bold=True)
            click.echo("\n".join(f"  {plain(line)}" for line in groups[group]))


def _print_student(room: Classroom, assignment: Assignment, student: str) -> None:
    (work,) = room.work(assignment, [student])
    standing, show = work.standing(), work.rules.show
    mark = f"{standing.score:g} of {standing.max_score:g}" if standing.result else "no mark"
    lines = [f"{assignment.name}, {student}: {mark if standing.attempts else 'nothing submitted'}"]
    if standing.due:
        lines.append(f"  due {show(standing.due)}{', by extension' if standing.extended else ''}")
    for attempt in standing.attempts:
        counts = ", counts" if attempt == standing.attempt else ""
        lines.append(f"  attempt {attempt.id} of {show(attempt.time)}{counts}")
    lines += [f"  flag: {flag}" for flag in standing.flags]
    for change in room.store.marks.history(assignment, student):
        lines.append(f"  {show(change.time)}: {describe_change(change)}")
    click.echo("\n".join(map(plain, lines)))


@click.command()
@click.argument("name")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Write to FILE instead of state/NAME-report.html.",
)
def report(name: str, output: Path | None) -> None:
    """Write a page on how the class did, and what to teach again."""
    assignment = find_assignment(name)

    from autograder.adapters.nbgrader.mirror import open_classroom
    from autograder.classroom.pages import report_page

    with open_classroom(assignment.course) as room:
        if not room.store.marks.parts(assignment):
            raise AutograderError(f"{name} has no marks yet; run `autograder grade {name}`")
        page = report_page(room, assignment)
    save(output or assignment.course.state / f"{name}-report.html", page.encode())
