"""Reads a folder that a student owns, and may be changing, without following it elsewhere."""

import os
import stat
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from autograder.files import is_clutter
from autograder.notebook.submission import MAX_DEPTH, MAX_FILES

# No link is followed, and opening a FIFO that has just replaced a file does not wait.
_OPEN = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY


class _RefusedError(Exception):
    pass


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
    reader = _FolderReader(limit_mb, is_data)
    contents = reader.contents
    try:
        status = path.lstat()
        contents.owner, contents.changed = status.st_uid, status.st_ctime
        if not stat.S_ISDIR(status.st_mode):
            raise _RefusedError(f"it is {_kind(status)}, not a folder")
        reader.read(os.open(path, _OPEN | os.O_DIRECTORY), "")
    except _RefusedError as error:
        contents.refusal = str(error)
    except OSError as error:
        contents.refusal = f"it cannot be read ({error.strerror})"
    return contents


class _FolderReader:
    def __init__(self, limit_mb: int, is_data: Callable[[str], bool]) -> None:
        self.contents = FolderReading()
        self._limit_mb, self._is_data = limit_mb, is_data
        self._bytes_left = limit_mb << 20
        self._entries_left = MAX_FILES

    def read(self, folder: int, prefix: str) -> None:
        """Read the folder with this descriptor, and close that."""
        try:
            if prefix.count("/") > MAX_DEPTH:
                raise _RefusedError(f"its folders are nested more than {MAX_DEPTH} deep")
            names = self._list(folder)
            if not prefix:
                self.contents.names = names
                # First, so that even a refused attempt can be dated and answered.
                for name in {"timestamp.txt", "submission_secret.txt"}.intersection(names):
                    with suppress(_RefusedError, OSError):
                        self._read_entry(folder, name, name)
            for name in names:
                if prefix + name not in self.contents.files and not self._is_data(prefix + name):
                    self._read_entry(folder, name, prefix + name)
        finally:
            os.close(folder)

    def _list(self, folder: int) -> list[str]:
        names = []
        with os.scandir(folder) as listing:
            for entry in listing:
                self._entries_left -= 1
                if self._entries_left < 0:
                    raise _RefusedError(f"it holds more than {MAX_FILES:,} files")
                if not is_clutter(entry.name):
                    names.append(entry.name)
        return sorted(names)

    def _read_entry(self, folder: int, name: str, relative: str) -> None:
        status = os.stat(name, dir_fd=folder, follow_symlinks=False)
        self._check(status, relative)
        if stat.S_ISDIR(status.st_mode):
            self.read(os.open(name, _OPEN | os.O_DIRECTORY, dir_fd=folder), f"{relative}/")
            return
        descriptor = os.open(name, _OPEN, dir_fd=folder)
        try:
            status = os.fstat(descriptor)
            self._check(status, relative)  # again: this is the file that was really opened
            with open(descriptor, "rb", closefd=False) as file:
                self.contents.files[relative] = file.read(status.st_size)
            self._bytes_left -= status.st_size
            self.contents.changed = max(self.contents.changed, os.fstat(descriptor).st_ctime)
        finally:
            os.close(descriptor)

    def _check(self, status: os.stat_result, relative: str) -> None:
        self.contents.changed = max(self.contents.changed, status.st_ctime)
        is_file = stat.S_ISREG(status.st_mode)
        if not is_file and not stat.S_ISDIR(status.st_mode):
            raise _RefusedError(f"{relative!r} is {_kind(status)}")
        if is_file and status.st_nlink > 1:
            raise _RefusedError(f"{relative!r} is a hard link")
        if status.st_uid != self.contents.owner:
            raise _RefusedError(f"{relative!r} belongs to another account than its folder")
        if is_file and status.st_size > self._bytes_left:
            raise _RefusedError(f"it is larger than {self._limit_mb} MB")


def _kind(status: os.stat_result) -> str:
    kinds = {stat.S_IFLNK: "a symbolic link", stat.S_IFIFO: "a FIFO", stat.S_IFREG: "a file"}
    return kinds.get(stat.S_IFMT(status.st_mode), "a special file")
