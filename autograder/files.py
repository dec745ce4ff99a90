"""Reading folders, and writing files so that a crash leaves nothing half written in use."""

import hashlib
import os
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec

CLUTTER = (".*", "#*", "*~", "*.pyc", "__pycache__")  # hidden files, editors' backups and caches


def digest(*values: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(values)).hexdigest()[:32]


def read_tree(folder: Path) -> dict[str, bytes]:
    """Every file below one of the course's own folders, apart from `CLUTTER`."""
    files = {}
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not _is_clutter(name)]
        for name in sorted(names):
            if not _is_clutter(name):
                path = Path(parent, name)
                files[path.relative_to(folder).as_posix()] = path.read_bytes()
    return files


def _is_clutter(name: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in CLUTTER)


def write_tree(folder: Path, files: Mapping[str, bytes]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        path = folder / name
        if "/" in name:
            path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def replace_file(path: Path, content: bytes) -> None:
    """Readers see the old content or the new. The caller holds the assignment's lock."""
    draft = path.with_name(f".{path.name}.draft")
    try:
        with draft.open("wb") as file:
            os.fchmod(file.fileno(), 0o644)  # whatever the umask: students read returned pages
            file.write(content)
        draft.replace(path)
    except OSError:
        draft.unlink(missing_ok=True)
        raise


def has_stamp(path: Path, stamp: str) -> bool:
    """Whether a generated file ends with the digest of what it should be made from."""
    try:
        with path.open("rb", buffering=0) as file:
            file.seek(-100, os.SEEK_END)
            return stamp.encode() in file.read()
    except OSError:
        return False
