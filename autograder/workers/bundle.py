"""All that another machine needs in order to grade one assignment, and nothing else."""

import msgspec

from autograder.course import Assignment, Settings
from autograder.files import read_tree


def bundle(assignment: Assignment) -> dict[str, bytes]:
    """A course of its own, by path. It knows no student, exchange or gradebook."""
    course, name = assignment.course, assignment.name
    settings = Settings(
        course_id=course.settings.course_id,
        feedback=course.settings.feedback,
        assignments={name: None},
        limits=assignment.limits,
    )
    files = {"course.yml": msgspec.yaml.encode(settings), "state/secret": course.secret().encode()}
    for folder in (f"solutions/{name}", f"assignments/{name}", "reference", "tests/hidden"):
        files |= {f"{folder}/{n}": data for n, data in read_tree(course.root / folder).items()}
    if (package := course.root / "tests" / "__init__.py").is_file():
        files["tests/__init__.py"] = package.read_bytes()
    return files
