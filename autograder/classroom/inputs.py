"""Digests of everything that a result depends on, so that only what changed is graded again."""

import ast
import os
import re
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path

from autograder.course import Assignment
from autograder.errors import AutograderError
from autograder.files import digest, read_tree


def course_inputs(assignment: Assignment) -> dict[str, str]:
    """What every submission's result depends on, each under the name that explains a change."""
    course = assignment.course
    if not assignment.handout.is_file():
        raise AutograderError(f"{assignment.name} has no stubs yet; run `autograder build`")
    suite = read_tree(course.root / "tests" / "hidden")
    reference = read_tree(course.root / "reference")
    others = _unrelated(assignment, [*suite.items(), *reference.items()])
    for name in ("../conftest.py", "../../conftest.py"):
        if (path := course.root / "tests" / "hidden" / name).is_file():
            suite[name] = path.read_bytes()

    def of(files: dict[str, bytes]) -> str:
        return digest([(ascii(n), c) for n, c in sorted(files.items()) if _owner(n) not in others])

    handout = read_tree(assignment.handout.parent)
    return {
        "suite": of(suite),
        "reference": of(reference),
        "handout": of({f"./{name}": content for name, content in handout.items()}),
        "settings": digest(course.settings.limits, course.settings.feedback),
        "secret": digest(course.secret()),
        "grader": version("autograder"),
    }


def submission_input(folder: Path) -> str:
    """Changes when an instructor mends a collected file. It reads none of them."""
    listing = []
    pending = [str(folder)] if folder.is_dir() else []
    while pending:
        with os.scandir(pending.pop()) as entries:
            for entry in entries:
                if entry.name.startswith("."):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
                else:
                    status = entry.stat(follow_symlinks=False)
                    listing.append((os.fsencode(entry.name), status.st_size, status.st_mtime_ns))
    return digest(sorted(listing))


def _owner(name: str) -> str:
    return name.partition("/")[0].removesuffix(".py")


def _unrelated(assignment: Assignment, files: list[tuple[str, bytes]]) -> set[str]:
    """Other assignments that this one's code does not use, directly or through a third."""
    others = set(assignment.course.settings.assignments) - {assignment.name}
    unread = [(name, content) for name, content in files if name.endswith(".py")]
    while ours := [file for file in unread if _owner(file[0]) not in others]:
        unread = [file for file in unread if file not in ours]
        others -= {step for _, code in ours for step in _steps(code)}
    return others


@lru_cache(maxsize=256)
def _steps(code: bytes) -> set[str]:
    """The packages, modules and folders that the code imports, or names in a path."""
    try:
        tree = ast.parse(code)
    except (SyntaxError, ValueError):
        return set()  # it cannot run, so it uses nothing
    paths = []
    for node in ast.walk(tree):
        match node:
            case ast.ImportFrom(module=str(path)) | ast.alias(name=path):
                paths.append(path)
            case ast.Constant(str(path)) if " " not in path or "/" in path:
                paths.append(path)
    return {step for path in paths for step in re.split(r"[./]", path)}
