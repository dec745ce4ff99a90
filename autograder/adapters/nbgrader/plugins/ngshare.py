"""What ngshare's plugin would lose or not tell, asked of its server through the same client."""

import base64
import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from autograder.adapters.nbgrader.plugins.runs import PluginRun
from autograder.errors import AutograderError
from autograder.files import write_tree
from autograder.words import count


def is_ngshare(run: PluginRun) -> bool:
    return hasattr(run.operation, "ngshare_api_get")


def submissions(run: PluginRun) -> list[tuple[str, str]]:
    """List every submission's student and timestamp. The plugin collects only the latest."""
    listed = _get(run, "submissions", run.name)["submissions"]
    return [(each["student_id"], each["timestamp"]) for each in listed]


def fetch(run: PluginRun, student: str, stamp: str, folder: Path) -> None:
    """Fetch one submission.

    The plugin's own copying fails on a subfolder whose name the working directory has too.
    """
    files = _get(run, "submission", run.name, student, timestamp=stamp)["files"]
    if any({"", ".."}.intersection(file["path"].split("/")) for file in files):
        raise ValueError("a path leads outside the folder")
    write_tree(folder, {file["path"]: base64.b64decode(file["content"]) for file in files})


def require_instructor(run: PluginRun) -> None:
    _get(run, "students")


def has_handout(run: PluginRun, files: Mapping[str, bytes]) -> bool | None:
    """Tell whether the server has just these files, or return None if it has no such thing."""
    if run.name not in _get(run, "assignments")["assignments"]:
        return None
    released = _get(run, "assignment", run.name, list_only="true")["files"]
    sums = {n: hashlib.md5(data, usedforsecurity=False).hexdigest() for n, data in files.items()}
    return sums == {file["path"].removeprefix("./"): file["checksum"] for file in released}


def needs_release(run: PluginRun, files: Mapping[str, bytes]) -> bool:
    """Tell whether to release. The plugin does so again by deleting submissions and feedback."""
    if (is_same := has_handout(run, files)) is not False:
        return not is_same
    if handed_in := submissions(run):
        raise AutograderError(
            f"not released: ngshare replaces a handout by deleting the assignment, and with it "
            f"{count(len(handed_in), 'submission')}. To go on all the same, collect them and then "
            "run `nbgrader list --remove` on it; those students must submit again to get feedback"
        )
    return True


def _get(run: PluginRun, endpoint: str, *steps: str, **query: str) -> Any:
    path = "/".join(["", endpoint, run.operation.coursedir.course_id, *steps])
    reply = run.operation.ngshare_api_get(path, query)
    if reply is None:
        raise ConnectionError(path)  # the plugin has logged why
    return reply
