"""Writing files so that a crash leaves nothing half written in use."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

import msgspec


def digest(*values: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(values)).hexdigest()[:32]


def write_tree(folder: Path, files: Mapping[str, bytes]) -> None:
    folder.mkdir(parents=True)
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
