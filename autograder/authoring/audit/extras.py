"""Finds the optional packages that an assignment's suite needs and that are not installed."""

from importlib.util import find_spec

from autograder.authoring.imports import imports
from autograder.course import Assignment

_EXTRAS = ("pandas",)  # each is named after the package that it installs


def missing_extra(assignment: Assignment) -> str:
    """Return a line that says how to install a package that the suite lacks, or else ""."""
    for name in _EXTRAS:
        sources = (path.read_text("utf-8", "replace") for path in assignment.suite.glob("*.py"))
        if not find_spec(name) and name in imports(sources).values():
            return f"{assignment.name} needs {name}; run `pip install 'autograder[{name}]'`"
    return ""
