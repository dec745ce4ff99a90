"""Landlock, the kernel's unprivileged file access control. See landlock(7)."""

import ctypes
import errno
import os
import stat
import struct
from collections.abc import Iterable

# The same numbers on every architecture.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_RULE_PATH_BENEATH = 1

_WRITE_FILE, _READ_FILE, _READ_DIR = 1 << 1, 1 << 2, 1 << 3
_REMOVE_DIR, _REMOVE_FILE, _MAKE_DIR, _MAKE_REG = 1 << 4, 1 << 5, 1 << 7, 1 << 8
_REFER, _TRUNCATE = 1 << 13, 1 << 14
_FILE_RIGHTS = _WRITE_FILE | _READ_FILE | _TRUNCATE
_READ = _READ_FILE | _READ_DIR
_WRITE = _READ | _FILE_RIGHTS | _REMOVE_DIR | _REMOVE_FILE | _MAKE_DIR | _MAKE_REG | _REFER

_libc = ctypes.CDLL(None, use_errno=True)


def libc_call(function: str, *arguments: int | bytes | None) -> int:
    """Calls the C library, raising OSError where it reports failure."""
    values = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    result: int = getattr(_libc, function)(*values)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def abi_version() -> int:
    """Raises OSError if the kernel has no Landlock, or has it turned off."""
    return libc_call("syscall", _CREATE_RULESET, None, 0, 1)


def _create(files: int, network: int, scopes: int) -> int:
    attributes = struct.pack("QQQ", files, network, scopes)
    return libc_call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)


class Ruleset:
    """Denies every access that this ABI can deny, apart from the paths given."""

    def __init__(self, abi: int, *, read: Iterable[str], write: Iterable[str]) -> None:
        self._handled = (1 << {1: 13, 2: 14, 3: 15, 4: 15}.get(abi, 16)) - 1
        tcp = 0b11 if abi >= 4 else 0
        signals_and_abstract_sockets = 0b11 if abi >= 6 else 0
        try:
            self._descriptor = _create(self._handled, tcp, signals_and_abstract_sockets)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.E2BIG):
                raise
            # Some RHEL 9 kernels claim ABI 6 without its scopes. seccomp denies both anyway.
            self._descriptor = _create(self._handled, tcp, 0)
        for paths, rights in ((read, _READ), (write, _WRITE)):
            for path in paths:
                self._allow(path, rights)

    def _allow(self, path: str, rights: int) -> None:
        try:
            target = os.open(path, os.O_PATH | os.O_CLOEXEC)
        except (FileNotFoundError, PermissionError):
            return
        try:
            if not stat.S_ISDIR(os.fstat(target).st_mode):
                rights &= _FILE_RIGHTS
            rule = struct.pack("=Qi", rights & self._handled, target)
            libc_call("syscall", _ADD_RULE, self._descriptor, _RULE_PATH_BENEATH, rule, 0)
        finally:
            os.close(target)

    def enforce(self) -> None:
        """Restricts the calling thread for good. Rulesets stack: each must allow an access."""
        libc_call("syscall", _RESTRICT_SELF, self._descriptor, 0)
        os.close(self._descriptor)
