"""`similar`: pairs of submissions for a person to look at."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from autograder.cli.common import (
    find_assignment,
    open_classroom,
    output_option,
    plain,
    save,
    say,
    warn,
)
from autograder.words import count

if TYPE_CHECKING:
    from autograder.similarity.records import Comparison

_ROWS = 20


@click.command()
@click.argument("name")
@click.option("--json", "as_json", is_flag=True, help="Print the pairs and their evidence as JSON.")
@output_option("Write the page to FILE instead of state/NAME-similar.html.")
@click.option(
    "--common-above",
    type=click.IntRange(2, 100),
    metavar="N",
    help="Discount what more than N submissions share. By default it suits the class's size.",
)
def similar(name: str, as_json: bool, output: Path | None, common_above: int | None) -> None:
    """List pairs of submissions that are unusually alike.

    A page shows them side by side. Likeness is not proof, and no mark changes.
    """
    assignment = find_assignment(name)

    import msgspec

    from autograder.classroom.copies import compare_class
    from autograder.similarity.page import similar_page

    with open_classroom(assignment.course) as room:
        comparison = compare_class(room, assignment, common_above=common_above)
    warn(comparison.notes)
    if not comparison.compared:
        say(f"There is no work to compare; `autograder collect {name}` fetches it.")
    if as_json:
        import json  # escapes the control characters that a terminal would obey

        click.echo(json.dumps(msgspec.to_builtins(comparison.pairs)))
    else:
        _print_table(comparison)
    if output or not as_json:
        page = similar_page(comparison, assignment=name)
        save(output or assignment.course.state / f"{name}-similar.html", page.encode())


def _print_table(comparison: Comparison) -> None:
    pairs, among = comparison.pairs, f"among {count(comparison.compared, 'submission')}"
    if not pairs:
        click.echo(f"No pair stands out {among}.")
        return
    click.echo(f"{count(len(pairs), 'pair')} to look at, {among}. Likeness is not proof.\n")
    click.secho("Strength  Code  Prose  Mistakes  Students", bold=True)
    for pair in pairs[:_ROWS]:
        names = " and ".join(
            f"{student} (with {', '.join(partners)})" if partners else student
            for student, partners in zip(pair.students, pair.partners, strict=True)
        )
        figures = f"{pair.strength:8.1f}  {pair.code:4.0%}  {pair.prose:5.0%}"
        click.echo(f"{figures}  {len(pair.mistakes):8}  {plain(names)}")
    if pairs[_ROWS:]:
        click.echo(f"The page has {len(pairs) - _ROWS:,} more.")
