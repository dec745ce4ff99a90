"""All that another machine needs in order to grade one assignment, and nothing else."""

from pathlib import Path

import msgspec

from autograder.course import Assignment
from autograder.course import Settings


def bundle(assignment: Assignment) -> dict[str, bytes]:
    """A course of its own, by path. It knows no student, exchange or gradebook."""
    course, name = assignment.course, assignment.name
    settings = Settings(
        course_id=course.settings.course_id,
        feedback=course.settings.feedback,
        assignments={name: None},
        limits=course.settings.limits,
    )
    files = {"course.yml": msgspec.yaml.encode(settings), "state/secret": course.secret().encode()}
    folders = (f"solutions/{name}", f"assignments/{name}", "reference", "tests/hidden")
    paths = [path for folder in folders for path in (course.root / folder).rglob("*")]
    for path in sorted([*paths, course.root / "tests" / "__init__.py"]):
        relative = path.relative_to(course.root)
        if path.is_file() and not any(p.startswith((".", "__pycache__")) for p in relative.parts):
            files[relative.as_posix()] = path.read_bytes()
    return files


def unpack(files: dict[str, bytes], folder: Path) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
