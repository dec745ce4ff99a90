"""The optional packages without which an assignment's suite cannot be used."""

from importlib.util import find_spec

from autograder.authoring.imports import imports
from autograder.course import Assignment

_EXTRAS = ("pandas",)  # each is named after the package that it installs


def missing_extra(assignment: Assignment) -> str:
    """A line that names the remedy, or nothing."""
    for name in _EXTRAS:
        sources = (path.read_text("utf-8", "replace") for path in assignment.suite.glob("*.py"))
        if not find_spec(name) and name in imports(sources).values():
            return f"{assignment.name} needs {name}; run `pip install 'autograder[{name}]'`"
    return ""
