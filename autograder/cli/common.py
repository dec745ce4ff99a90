"""What several commands share: finding the course, progress and wording."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from autograder.course import Assignment, Course

no_sandbox_option = click.option(
    "--no-sandbox",
    is_flag=True,
    help="Run student code without confinement, where the system offers none.",
)


def find_course() -> Course:
    from autograder.course import Course

    return Course.find(Path.cwd())


def find_assignment(name: str) -> Assignment:
    return find_course().assignment(name)


def find_assignments(name: str | None) -> list[Assignment]:
    """The named assignment, or all of them."""
    return [find_assignment(name)] if name else find_course().assignments


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yields `show(done, total)`, which draws a bar if stderr is a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    # No refresh thread: the judge may fork while the bar is up.
    bar = Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False)
    with bar:
        task = bar.add_task(label, total=None)
        bar.refresh()

        def show(done: int, total: int) -> None:
            if done % (total // 100 + 1) == 0:
                bar.update(task, completed=done, total=total, refresh=True)

        yield show


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def plain(text: str) -> str:
    """Text from a student, without the control characters that a terminal would obey."""
    return "".join(c if c.isprintable() else " " for c in text)
