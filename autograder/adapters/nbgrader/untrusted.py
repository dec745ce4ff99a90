"""Reads a folder in the exchange, refusing whatever could lead to someone else's files."""

import os
import stat
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from autograder.notebook.folders import (
    ADDED_BY_NBGRADER,
    MAX_DEPTH,
    MAX_FILES,
    FilesRefusedError,
    Found,
    walk,
)


@dataclass
class FolderReading:
    """A folder's files, or why they are refused and the files at its top that could be read."""

    owner: int = -1
    changed: float = 0.0  # the latest change time in it, which its owner cannot set back
    files: dict[str, bytes] = field(default_factory=dict)
    names: list[str] = field(default_factory=list)  # at the top, whether read or not
    refusal: str = ""


def read_folder(
    path: Path, limit_mb: int, is_data: Callable[[str], bool] = lambda name: False
) -> FolderReading:
    """Read a student's folder, without clutter or the handout's data. It never raises."""
    reader = _FolderReader(limit_mb)
    contents = reader.contents
    try:
        status = path.lstat()
        contents.owner, contents.changed = status.st_uid, status.st_ctime
        if not stat.S_ISDIR(status.st_mode):
            raise FilesRefusedError(f"it is {_kind(status)}, not a folder")
        # These come first, so that even a refused attempt can be dated and answered.
        for found in walk(path, 0, most=MAX_FILES):
            contents.names.append(found.path)
            if found.path in ADDED_BY_NBGRADER:
                with suppress(FilesRefusedError, OSError):
                    reader.read(found)
        for found in walk(path, skip=is_data, most=MAX_FILES):
            if found.path not in contents.files:
                reader.read(found)
    except FilesRefusedError as error:
        contents.refusal = str(error)
    except OSError as error:
        contents.refusal = f"it cannot be read ({error.strerror})"
    return contents


class _FolderReader:
    def __init__(self, limit_mb: int) -> None:
        self.contents = FolderReading()
        self._limit_mb, self._bytes_left = limit_mb, limit_mb << 20

    def read(self, found: Found) -> None:
        self._check(found)
        if found.is_folder and found.path.count("/") >= MAX_DEPTH:
            raise FilesRefusedError(f"its folders are nested more than {MAX_DEPTH} deep")
        if found.is_folder:
            return
        with os.fdopen(found.open(), "rb") as file:
            opened = found._replace(status=os.fstat(file.fileno()))
            self._check(opened)  # again: this is the file that was really opened
            self.contents.files[found.path] = file.read(opened.status.st_size)
            self._bytes_left -= opened.status.st_size
            self.contents.changed = max(self.contents.changed, os.fstat(file.fileno()).st_ctime)

    def _check(self, found: Found) -> None:
        status, name = found.status, repr(found.path)
        self.contents.changed = max(self.contents.changed, status.st_ctime)
        if not (found.is_file or found.is_folder):
            raise FilesRefusedError(f"{name} is {_kind(status)}")
        if found.is_file and status.st_nlink > 1:
            raise FilesRefusedError(f"{name} is a hard link")
        if status.st_uid != self.contents.owner:
            raise FilesRefusedError(f"{name} belongs to another account than its folder")
        if found.is_file and status.st_size > self._bytes_left:
            raise FilesRefusedError(f"it is larger than {self._limit_mb} MB")


def _kind(status: os.stat_result) -> str:
    kinds = {stat.S_IFLNK: "a symbolic link", stat.S_IFIFO: "a FIFO", stat.S_IFREG: "a file"}
    return kinds.get(stat.S_IFMT(status.st_mode), "a special file")
