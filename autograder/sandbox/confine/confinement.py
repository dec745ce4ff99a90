"""Takes away, for good, everything a process does not need in order to compute an answer."""

import errno
import os
import resource
import signal
import struct
import sys
from collections.abc import Iterable
from contextlib import suppress
from math import ceil
from pathlib import Path

import psutil

from autograder.course import Limits
from autograder.sandbox.confine import landlock, seccomp
from autograder.sandbox.confine.landlock import libc_call
from autograder.sandbox.confine.libraries import Libraries

MAX_DESCRIPTORS = 64
_PR_SET_PDEATHSIG, _PR_SET_NO_NEW_PRIVS = 1, 38
_CAPABILITY_VERSION_3, _CAP_DAC_READ_SEARCH = 0x20080522, 1 << 2


class UnavailableError(Exception):
    """This machine cannot confine a process."""


class Confinement:
    """Landlock and seccomp rules, prepared in the warm interpreter for each fork to `enter`."""

    def __init__(self, hidden: list[Path], workspace: Path, data: Iterable[str] = ()) -> None:
        """Prepare the rules or raise UnavailableError. Files in `data` are readable anywhere."""
        self._data = list(data)
        if sys.platform != "linux":
            raise UnavailableError(
                f"it needs Linux or a Linux container, and this is {sys.platform}"
            )
        try:
            self._abi = landlock.abi_version()
        except OSError as error:
            raise UnavailableError(
                f"the kernel offers no Landlock ({error.strerror}); it must be Linux 5.13 or "
                "later, built and started with Landlock, and a container must allow its calls"
            ) from error
        try:
            self._filter = seccomp.Filter()
        except Exception as error:  # a missing or old library fails in many ways
            raise UnavailableError(f"libseccomp could not be used ({error})") from error
        try:
            self._prepare(hidden, workspace)
            self._rehearse(str(workspace))
        except OSError as error:
            raise UnavailableError(f"setting it up failed ({error})") from error

    def _prepare(self, hidden: list[Path], workspace: Path) -> None:
        libraries = Libraries(hidden)
        links = workspace / "libraries"
        links.mkdir()
        sys.path[:] = libraries.import_path(links)
        roots = (*libraries.roots, links, *map(Path, self._data))
        self._roots = sorted({str(_widest(root, workspace)) for root in roots})
        readable = [*map(str, libraries.readable()), *self._data]
        # The long list of rules is built once. A short second ruleset picks the scratch folder.
        self._shared = landlock.Ruleset(
            self._abi, read=readable, write=[str(workspace), os.devnull]
        )

    def _rehearse(self, scratch: str) -> None:
        """Confine a throwaway fork, since a kernel may refuse only the last step, in mid-test."""
        if (pid := os.fork()) == 0:
            code = errno.EINVAL
            try:
                self.enter(scratch)
                code = 0
            except OSError as error:
                code = error.errno or code
            finally:
                os._exit(code)
        if code := os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]):
            raise OSError(os.strerror(code) if code > 0 else signal.strsignal(-code))

    def enter(self, scratch: str) -> None:
        own = landlock.Ruleset(self._abi, read=self._roots, write=[scratch, os.devnull])
        _drop_capabilities()
        libc_call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        self._shared.enforce()
        own.enforce()
        self._filter.enforce()


def _widest(path: Path, workspace: Path) -> Path:
    """Return the top folder above `path` without the workspace. Fewer rules make a quicker fork."""
    return next((p for p in reversed(path.parents) if not workspace.is_relative_to(p)), path)


def _drop_capabilities() -> None:
    """Drop all but root's right to read, as Python may lie in another home. Landlock limits it."""
    header = struct.pack("Ii", _CAPABILITY_VERSION_3, 0)
    try:
        kept = _CAP_DAC_READ_SEARCH
        libc_call("capset", header, struct.pack("6I", kept, kept, 0, 0, 0, 0))
    except PermissionError:
        libc_call("capset", header, bytes(24))


def die_with_parent() -> None:
    if sys.platform == "linux":
        libc_call("prctl", _PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)


def resource_limits(limits: Limits, cpu_seconds: float) -> dict[int, int]:
    """Return the rlimits for a fork of this process. Memory counts from what is mapped already."""
    return {
        resource.RLIMIT_AS: psutil.Process().memory_info().vms + (limits.memory_mb << 20),
        resource.RLIMIT_CPU: ceil(cpu_seconds),
        resource.RLIMIT_FSIZE: limits.scratch_mb << 20,
        resource.RLIMIT_NOFILE: MAX_DESCRIPTORS,
        resource.RLIMIT_CORE: 0,
    }


def set_limits(limits: dict[int, int]) -> None:
    for kind, value in limits.items():
        with suppress(ValueError):  # the limit is lower already, or macOS lacks it
            resource.setrlimit(kind, (value, value))
