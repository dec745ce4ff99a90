"""Reading folders, and writing files so that a crash leaves nothing half written in use."""

import hashlib
import os
import re
import struct
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from fnmatch import translate
from pathlib import Path

import msgspec

# What editors, interpreters and operating systems leave in a folder. It is nobody's work.
CLUTTER = (
    ".*",
    "#*#",
    "*~",
    "*.pyc",
    "__pycache__",
    "__MACOSX",
    "Thumbs.db",
    "desktop.ini",
    "venv",
)
_CLUTTER = re.compile("|".join(map(translate, CLUTTER)))
BULK_BYTES = 8 << 20


def is_clutter(name: str) -> bool:
    return name not in (".", "..") and bool(_CLUTTER.match(name))


def digest(*values: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(values)).hexdigest()[:32]


def digest_files(files: Sequence[tuple[str, Path]]) -> str:
    """Return `digest` of the (name, content) pairs, without holding a large file in memory."""
    encode = msgspec.msgpack.encode
    hasher = hashlib.sha256(encode([[None] * len(files)])[: -len(files) or None])
    for name, path in files:
        if (size := path.stat().st_size) <= BULK_BYTES:
            hasher.update(encode((name, path.read_bytes())))
            continue
        hasher.update(encode((name, None))[:-1] + b"\xc6" + struct.pack(">I", size % 2**32))
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: hasher)
    return hasher.hexdigest()[:32]


def list_tree(folder: Path) -> dict[str, Path]:
    """Return every file below one of the course's own folders, apart from clutter."""
    files = {}
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = sorted(name for name in folders if not is_clutter(name))
        prefix = f"{parent}/"[len(str(folder)) + 1 :]
        for name in sorted(names):
            if not is_clutter(name):
                files[prefix + name] = Path(parent, name)
    return files


def read_tree(folder: Path) -> dict[str, bytes]:
    return {name: path.read_bytes() for name, path in list_tree(folder).items()}


def bulky(files: Mapping[str, Path]) -> dict[str, Path]:
    """Return the data to leave where it lies: the largest files, until the rest are cheap."""
    sizes = {n: p.stat().st_size for n, p in files.items() if p.suffix not in (".py", ".ipynb")}
    found, total = {}, 0
    for name in sorted(sizes, key=sizes.__getitem__):
        total += sizes[name]
        if total > BULK_BYTES:
            found[name] = files[name]
    return found


def write_tree(folder: Path, files: Mapping[str, bytes]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        path = folder / name
        if "/" in name:
            path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def remove_tree(folder: Path) -> None:
    try:
        for entry in folder.iterdir():
            entry.unlink()
        folder.rmdir()
    except FileNotFoundError:
        pass
    except OSError:  # subfolders; unlike shutil.rmtree, these two cope with any depth and mode
        for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
            subprocess.run([*command, folder], check=False, stderr=subprocess.DEVNULL)


def replace_file(path: Path, content: bytes, mode: int = 0o644) -> None:
    """Write a file so that readers see the old content or the new, with exactly this mode."""
    descriptor, draft = tempfile.mkstemp(prefix=".draft-", dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            os.fchmod(descriptor, mode)
            file.write(content)
        Path(draft).replace(path)
    except BaseException:
        Path(draft).unlink(missing_ok=True)
        raise


def has_stamp(path: Path, stamp: str) -> bool:
    """Tell whether a generated file ends with the digest of what it should be made from."""
    try:
        with path.open("rb", buffering=0) as file:
            file.seek(-100, os.SEEK_END)
            return stamp.encode() in file.read()
    except OSError:
        return False
