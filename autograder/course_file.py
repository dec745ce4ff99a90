"""Changes course.yml, and keeps its comments and layout."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from ruamel.yaml import YAML
from ruamel.yaml.resolver import VersionedResolver
from ruamel.yaml.util import load_yaml_guess_indent

from autograder.course import read_settings
from autograder.errors import AutograderError
from autograder.files import replace_file


class _AsTyped(VersionedResolver):
    """Leaves every scalar but an empty one as text, so that it is written back as it was."""

    def add_version_implicit_resolver(self, version: Any, tag: str, *others: Any) -> None:
        if tag.endswith((":null", ":merge")):
            super().add_version_implicit_resolver(version, tag, *others)


@contextmanager
def editing(root: Path, otherwise: str = "") -> Iterator[dict[str, Any]]:
    """Yield course.yml's content, or else the text `otherwise`, and save it if it is valid."""
    path, yaml = root / "course.yml", YAML()
    text = path.read_text(encoding="utf-8-sig") if path.exists() else otherwise
    yaml.Resolver, yaml.preserve_quotes, yaml.width = _AsTyped, True, 1000
    yaml.indent(mapping=load_yaml_guess_indent(text)[1] or 2)
    yield (document := yaml.load(text))
    yaml.dump(document, edited := io.StringIO())
    try:
        read_settings(content := edited.getvalue().encode())
    except AutograderError as error:
        raise AutograderError(f"course.yml cannot be changed: {error}") from error
    if not path.exists():
        replace_file(path, content)
    elif edited.getvalue() != text:
        replace_file(path.resolve(), content, path.stat().st_mode & 0o777)


def set_due(document: dict[str, Any], name: str, due: datetime | None, zone: ZoneInfo) -> None:
    """Set an assignment's due date in the document, listing the assignment if need be."""
    if document.get("assignments") is None:
        document["assignments"] = {}
    listed = document["assignments"]
    is_weighted = any(own and own.get("weight", "0") != "0" for own in listed.values())
    if name not in listed and (is_weighted or document.get("categories")):
        listed[name] = {"weight": "0"}  # until the instructor gives it its place in the total
    if due and listed.get(name):
        listed[name]["due"] = _typed(due, zone)
    elif due:
        listed[name] = {"due": _typed(due, zone)}
    elif listed.setdefault(name, None):
        listed[name].pop("due", None)


def _typed(moment: datetime, zone: ZoneInfo) -> str:
    local = moment.astimezone(zone)
    is_ambiguous = local.utcoffset() != local.replace(fold=1 - local.fold).utcoffset()
    clock = local if is_ambiguous else local.replace(tzinfo=None)
    return clock.isoformat(" ", "auto" if local.second or local.microsecond else "minutes")
