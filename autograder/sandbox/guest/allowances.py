"""Replacements for harmless calls whose system calls cannot be allowed safely.

Landlock does not cover a file's mode and times, and a named semaphore lives outside the working
folder. These are conveniences, not guards: the real calls stay refused.
"""

import _multiprocessing
import builtins
import os
import threading
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

_CORES = 2  # so that a default pool has the same size on every grader


def install() -> None:
    for name in ("chmod", "utime"):
        setattr(os, name, _only_in_working_folder(getattr(os, name)))
    vars(_multiprocessing)["SemLock"] = _ThreadSemaphore
    for name in vars(os).keys() & {"cpu_count", "process_cpu_count"}:
        vars(os)[name] = lambda: _CORES
    vars(builtins)["open"] = wraps(open)(partial(_open, open))


def _open(real: Callable[..., Any], file: Any, *args: Any, **kwargs: Any) -> Any:
    """Open a file, but hide the memory map: scikit-learn reads it to limit threads, one here."""
    is_memory_map = type(file) is str and file == "/proc/self/maps"
    return real(os.devnull if is_memory_map else file, *args, **kwargs)


def _only_in_working_folder(real: Callable[..., None]) -> Callable[..., None]:
    """Wrap a call to ignore its refusal in the working folder, so that `shutil.copy` succeeds."""

    @wraps(real)
    def call(path: Any, *args: Any, **kwargs: Any) -> None:
        try:
            real(path, *args, **kwargs)
        except PermissionError:
            whole = "" if isinstance(path, int) else os.fsdecode(os.path.realpath(path))
            if not f"{whole}/".startswith(f"{os.environ.get('HOME')}/"):
                raise
            os.stat(path)  # noqa: PTH116 - a missing file is still an error

    return call


class _ThreadSemaphore:
    """What `multiprocessing` builds its locks and queues on, for the threads of one process."""

    SEM_VALUE_MAX = _multiprocessing.SemLock.SEM_VALUE_MAX
    name = handle = None

    def __init__(
        self, kind: int, value: int, maxvalue: int, name: object = None, unlink: object = None
    ) -> None:
        self.kind, self.maxvalue = kind, maxvalue
        self._semaphore = threading.Semaphore(value)
        self._owner: int | None = None
        self._held = 0

    def acquire(self, block: bool = True, timeout: float | None = None) -> bool:
        reentered = self.kind == 0 and self._is_mine()
        if not (reentered or self._semaphore.acquire(block, timeout if block else None)):
            return False
        self._owner = threading.get_ident()
        self._held += 1
        return True

    def release(self, *exception: object) -> None:
        self._held -= 1
        if self.kind != 0 or not self._held:
            self._semaphore.release()

    __enter__, __exit__ = acquire, release

    def _is_mine(self) -> bool:
        return self._held > 0 and self._owner == threading.get_ident()

    def _count(self) -> int:
        return self._held

    def _get_value(self) -> int:
        return self._semaphore._value

    def _is_zero(self) -> bool:
        return not self._get_value()
