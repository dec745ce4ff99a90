"""Grades loose pieces of code against a small course."""

from msgspec import to_builtins

from autograder.workers.pool import Judges
from tests.support import course_of


def course_with(root, solution, suite, settings=""):
    """`solution` is all answer, and `suite` is one file of tests or several by name."""
    files = {"test_work.py": suite} if isinstance(suite, str) else suite
    marked = f"# %%\n### BEGIN SOLUTION\n{solution}\n### END SOLUTION\n"
    return course_of(root, marked, files, settings)


def scores(desk, **work):
    """The results by name. One worker grades them, in the order given."""
    for name, code in work.items():
        (desk.root / f"{name}.py").write_text(code)
    with Judges(desk.assignment, workers=1) as judges:
        results = judges.grade((name, desk.root / f"{name}.py") for name in work)
        return {name: {"flags": []} | to_builtins(result) for name, result in results}


def lost(result):
    return [name for name, part in result["parts"].items() if part["status"] != "passed"]
