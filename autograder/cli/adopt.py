"""`adopt`: taking over a stock nbgrader course."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from autograder.cli.common import (
    account,
    no_sandbox_option,
    open_benches,
    plain,
    progress_bar,
    say,
    warn,
)
from autograder.words import count

if TYPE_CHECKING:
    from autograder.adapters.adoption.adopting import Adoption, Taken
    from autograder.course import Assignment
    from autograder.judge.cells.findings import CellFindings


@click.command()
@click.argument(
    "folder",
    metavar="[DIR]",
    default=".",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
)
@click.option(
    "--compare",
    is_flag=True,
    help="Grade past submissions, list each mark that differs, and leave nbgrader in charge.",
)
@no_sandbox_option
def adopt(folder: Path, compare: bool, no_sandbox: bool) -> None:
    """Take over the nbgrader course in DIR, with its notebooks as they are.

    Students, due dates, extensions, hand marks, comments and submissions come along. Running it
    again adds what is new.
    """
    from autograder.adapters.adoption.adopting import Adoption

    adoption, taken, refused = Adoption(folder), [], False
    for each in adoption.assignments():
        if each.assignment:
            _print_taken(each, each.assignment)
            taken.append(each.assignment)
        else:
            refused = True
            click.echo(plain(f"{each.name} is not adopted: {each.refusal}"))
    if unread := adoption.stock.unread():
        warn([f"these settings of nbgrader's no longer apply: {', '.join(unread)}"])
    kept = (
        f" The old gradebook is copied to {adoption.copy.relative_to(adoption.root)}."
        if adoption.copy
        else ""
    )
    students = f", with {count(adoption.students, 'student')}" if adoption.students else ""
    click.echo(f"\nAdopted {count(len(taken), 'assignment')}{students}; see course.yml.{kept}")
    if compare:
        _compare(adoption, taken, confined=not no_sandbox)
        return
    adoption.switch()
    click.echo(
        "nbgrader's commands and Formgrader now run autograder here. "
        "`autograder grade NAME` grades what was handed in."
    )
    if refused:
        click.echo("For the rest, put `AUTOGRADER=off` before an nbgrader command.")


def _print_taken(taken: Taken, assignment: Assignment) -> None:
    click.echo(plain(taken.name))
    print_findings(assignment, taken.findings)
    brought = taken.brought
    amounts = {
        "submission": brought.submissions,
        "extension": brought.extensions,
        "hand mark": brought.hand_marks,
        "comment": brought.comments,
    }
    if any(amounts.values()):
        click.echo(
            f"  Brought along: {', '.join(count(n, noun) for noun, n in amounts.items() if n)}."
        )
    warn(taken.warnings)


def print_findings(assignment: Assignment, findings: CellFindings) -> None:
    """For each notebook, what the solution scores, and which cells are not trusted and why."""
    from autograder.judge.handout import read_handout

    handout = read_handout(assignment)
    for file, cells in sorted(handout.work.items()):
        rulings = {name: each for name, each in findings.rulings.items() if each.file == file}
        if not cells or file.endswith(".py"):
            continue
        line = "no test cells"
        if rulings:
            score, points = (
                sum(getattr(r, key) for r in rulings.values()) for key in ("score", "points")
            )
            trusted = sum(not ruling.doubt for ruling in rulings.values())
            line = f"the solution scores {score:g}/{points:g}; "
            line += f"{trusted} of {count(len(rulings), 'test cell')} trusted"
        if by_hand := sum(cell.manual_points or 0 for cell in cells):
            line += f"; a person marks {by_hand:g} more"
        click.echo(plain(f"  {file or handout.notebook}: {line}"))
        for name, ruling in rulings.items():
            cell = name.rpartition("/")[2]
            if ruling.fault:
                outcome = "; whoever fails it waits for a person" if ruling.is_our_fault else ""
                trust = " and is not trusted" if ruling.doubt else ""
                click.echo(
                    plain(f"    {cell} fails on the solution{trust}: {ruling.fault}{outcome}")
                )
            elif ruling.doubt:
                click.echo(plain(f"    {cell} is not trusted: it {ruling.doubt}"))


def _compare(adoption: Adoption, assignments: list[Assignment], *, confined: bool) -> None:
    from autograder.adapters.adoption import history
    from autograder.adapters.nbgrader.mirror import open_classroom
    from autograder.classroom.grading import Request, grade
    from autograder.cli.term.rounds import fail_on_errors

    def shown(mark: float | None) -> str:
        return "unmarked" if mark is None else f"{mark:g}"

    rounds = []
    for assignment in assignments:
        with (
            open_benches(confined=confined) as benches,
            open_classroom(assignment.course) as room,
            progress_bar(f"Grading {assignment.name}") as show,
        ):
            rounds.append(grade(room, assignment, benches, Request(account(), confined), show))
            compared, differences = history.compare(room, assignment, adoption.book)
        verdict = (
            f"{len(differences):,} differ{'s' * (len(differences) == 1)}"
            if differences
            else "none differs"
        )
        line = (
            f"{count(compared, 'mark')} compared, {verdict}"
            if compared
            else "no old marks to compare"
        )
        click.echo(plain(f"{assignment.name}: {line}."))
        for each in differences:
            change = f"nbgrader {shown(each.old)}, now {shown(each.new)}"
            click.echo(plain(f"  {each.student}, {each.part}: {change}. {each.why}".rstrip()))
    if not adoption.was_switched:
        say("nbgrader is still in charge here; `autograder adopt` without --compare switches.")
    for round_ in rounds:
        fail_on_errors(round_)
