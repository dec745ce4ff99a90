"""`demo`: a whole round with a simulated class."""

from pathlib import Path

import click

from autograder.cli.common import no_sandbox_option
from autograder.cli.common import progress_bar


@click.command()
@click.argument(
    "folder", metavar="[DIR]", required=False, type=click.Path(file_okay=False, path_type=Path)
)
@no_sandbox_option
def demo(folder: Path | None, no_sandbox: bool) -> None:
    """Take a simulated class through every assignment.

    Makes a course in DIR, or in a temporary folder, and leaves it there to look at.
    """
    from tempfile import mkdtemp

    from autograder.demo.term import STUDENTS
    from autograder.demo.term import fetched_feedback
    from autograder.demo.term import play
    from autograder.demo.term import start_demo
    from autograder.cli.rounds import fail_on_errors
    from autograder.cli.rounds import print_marks

    course = start_demo(folder or Path(mkdtemp(prefix="autograder-demo-")))
    click.echo(f"A simulated class of {len(STUDENTS)} fetches and submits through nbgrader.\n")
    for assignment in course.assignments:
        with progress_bar(assignment.name) as show:
            round_ = play(assignment, show, confined=not no_sandbox)
        print_marks(assignment, round_)
        fail_on_errors(round_)
        click.echo()

    place = folder or course.root
    click.echo(f"Fetched feedback lies in {place}/students/STUDENT/ASSIGNMENT/feedback/. For one:")
    first = course.assignments[0]
    for student in STUDENTS:
        for page in fetched_feedback(first, student):
            click.echo(f"  {place / page.relative_to(course.root)}")
    click.echo(f"\nIn {place}, try `autograder status` and `autograder report {first.name}`.")
