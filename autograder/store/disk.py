"""Whether the disk under state/ has room, and is of a kind that the gradebook can trust."""

import errno
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from autograder.course import Course
from autograder.errors import DiskFullError

_RESERVE_BYTES = 64 << 20
_NETWORK_FILE_SYSTEMS = ("nfs", "cifs", "smb", "fuse.sshfs")


def has_room(course: Course, size: int = 0) -> bool:
    """Tell whether so many bytes fit, and leave a reserve in which marks can still be saved."""
    usage = shutil.disk_usage(course.state)
    return usage.free - size > min(_RESERVE_BYTES, usage.total // 10)


@contextmanager
def refusing_if_full() -> Iterator[None]:
    """Turn the system's error for a full disk into a refusal that says so."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise DiskFullError from error
        raise
    except sqlite3.OperationalError as error:
        if error.sqlite_errorname == "SQLITE_FULL":
            raise DiskFullError from error
        raise


def network_file_system(course: Course) -> str:
    """Return the kind of the network file system that state/ is on, or "" if it is local."""
    import psutil

    state = course.state.resolve()
    mounts = [m for m in psutil.disk_partitions(all=True) if state.is_relative_to(m.mountpoint)]
    nearest = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    if nearest and nearest.fstype.startswith(_NETWORK_FILE_SYSTEMS):
        return nearest.fstype
    return ""
