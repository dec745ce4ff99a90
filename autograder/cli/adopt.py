"""`adopt`: taking over a stock nbgrader course."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from autograder.cli.authoring import print_findings
from autograder.cli.common import (
    account,
    no_sandbox_option,
    open_classroom,
    open_judge_cache,
    plain,
    progress_bar,
    say,
    warn,
)
from autograder.cli.rounds import fail_on_errors
from autograder.words import count

if TYPE_CHECKING:
    from autograder.adapters.adoption.adopting import Adoption, AdoptionOutcome
    from autograder.course import Assignment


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


def _print_taken(taken: AdoptionOutcome, assignment: Assignment) -> None:
    click.echo(plain(taken.name))
    print_findings(assignment, taken.findings)
    imported = taken.imported
    amounts = {
        "submission": imported.submissions,
        "extension": imported.extensions,
        "hand mark": imported.hand_marks,
        "comment": imported.comments,
    }
    if any(amounts.values()):
        click.echo(
            f"  Imported along: {', '.join(count(n, noun) for noun, n in amounts.items() if n)}."
        )
    warn(taken.warnings)


def _compare(adoption: Adoption, assignments: list[Assignment], *, confined: bool) -> None:
    from autograder.adapters.adoption import history
    from autograder.classroom.grading import GradeOptions, grade

    def shown(mark: float | None) -> str:
        return "unmarked" if mark is None else f"{mark:g}"

    rounds = []
    for assignment in assignments:
        with (
            open_judge_cache(confined=confined) as judge_cache,
            open_classroom(assignment.course) as room,
            progress_bar(f"Grading {assignment.name}") as show,
        ):
            rounds.append(
                grade(room, assignment, judge_cache, GradeOptions(account(), confined), show)
            )
            compared, differences = history.compare(room, assignment, adoption.book)
        verdict = {0: "none differs", 1: "1 differs"}.get(len(differences))
        line = f"{count(compared, 'mark')} compared, {verdict or f'{len(differences):,} differ'}"
        if not compared:
            line = "no old marks to compare"
        click.echo(plain(f"{assignment.name}: {line}."))
        for each in differences:
            change = f"nbgrader {shown(each.old)}, now {shown(each.new)}"
            click.echo(plain(f"  {each.student}, {each.part}: {change}. {each.why}".rstrip()))
    if not adoption.was_switched:
        say("nbgrader is still in charge here; `autograder adopt` without --compare switches.")
    for round_ in rounds:
        fail_on_errors(round_)
