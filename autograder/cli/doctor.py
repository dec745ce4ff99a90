"""`doctor`: whether this machine and course are fit to grade."""

from pathlib import Path

import click

from autograder.cli.common import plain
from autograder.errors import AutograderError
from autograder.words import count


@click.command()
def doctor() -> None:
    """Check this machine and course, and say how to mend what is wrong.

    Tries the sandbox. In a course it also checks the exchange, the secret, the gradebook and
    each handout's imports.
    """
    from autograder.doctor import examine

    problems = 0
    for finding in examine(Path.cwd()):
        problems += len(finding.problems)
        if not finding.problems:
            click.echo(f"{click.style('ok', 'green')}     {finding.subject}: {finding.if_sound}")
        for text, remedy in finding.problems:
            click.echo(f"{click.style('WRONG', 'red')}  {finding.subject}: {plain(text)}")
            if remedy:
                click.echo(f"       {plain(remedy)}")
    if problems:
        raise AutograderError(f"found {count(problems, 'problem')}")
