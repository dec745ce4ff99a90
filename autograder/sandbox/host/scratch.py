"""The one folder that student code may write to."""

import os
import tempfile
from collections.abc import Mapping
from math import inf
from pathlib import Path

from autograder.files import write_tree

MAX_ENTRIES = 5000


def create(workspace: Path, files: Mapping[str, bytes], data: Mapping[str, str]) -> Path:
    """Make a working folder with `files` and links to `data`, which confinement keeps read-only."""
    folder = Path(tempfile.mkdtemp(prefix="scratch", dir=workspace))
    write_tree(folder, files)
    for name, path in data.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(path)
    return folder


def size(folder: Path) -> float:
    """Return a folder's bytes, or infinity if it is too deep, full or private to be measured."""
    pending, entries, total = [str(folder)], 0, 0
    while pending:
        try:
            with os.scandir(pending.pop()) as listing:
                for entry in listing:
                    entries += 1
                    total += entry.stat(follow_symlinks=False).st_size
                    if entries > MAX_ENTRIES:
                        return inf
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            continue  # removed while we looked
        except OSError:
            return inf
    return total


def lacks_room(folder: Path, size: int) -> bool:
    """Return whether the folder's disk could refuse the `size` bytes that a student may write."""
    disk = os.statvfs(folder)
    return disk.f_bavail * disk.f_frsize < size or (disk.f_files > 0 and disk.f_favail < 100)
