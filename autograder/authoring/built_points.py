"""Remembers each part's points at a build, so that it has a worth before any release."""

from collections.abc import Mapping
from pathlib import Path

import msgspec

from autograder.course import Assignment
from autograder.files import replace_file


def note_points(assignment: Assignment, points: Mapping[str, float]) -> None:
    if built_points(assignment) != points:
        _path(assignment).parent.mkdir(parents=True, exist_ok=True)
        replace_file(_path(assignment), msgspec.json.encode(points))


def built_points(assignment: Assignment) -> dict[str, float]:
    """Return the points by part, or none if the assignment was never built here."""
    try:
        return msgspec.json.decode(_path(assignment).read_bytes(), type=dict[str, float])
    except (OSError, msgspec.DecodeError):
        return {}


def _path(assignment: Assignment) -> Path:
    return assignment.course.state / "cells" / f"{assignment.name}.points.json"
