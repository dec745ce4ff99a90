"""What a test sets up in its own process for the student's code: patches, seeds and figures.

`install` wraps the usual ways of doing so. Each then reaches the sandbox before its next call.
Random state goes one way only, or student code could choose the test's later inputs.
"""

from __future__ import annotations

import random
import sys
from collections.abc import Callable
from functools import cache, wraps
from types import ModuleType
from typing import TYPE_CHECKING, Any
from unittest import mock

import numpy as np
import pytest

from autograder.sandbox.protocol import wire
from autograder.sandbox.protocol.proxies import is_library

if TYPE_CHECKING:
    from autograder.judge.objects.handles import Handles

_STREAMS = {("sys", "stdout"), ("sys", "stderr")}  # what is printed comes back to them anyway
_STATES: dict[str, Callable[[], Any]] = {
    "sys": sys.getrecursionlimit,
    "random": random.getstate,
    "numpy": np.random.get_state,
    "torch": lambda: sys.modules["torch"].get_rng_state(),
}
_originals: dict[tuple[str, str], Any] = {}  # of the attributes that this test has patched
_sent: dict[tuple[str, str], Any] = {}
_seeded: dict[str, bytes | None] = {}  # by library, the state as it was last sent
_wrapped: set[str] = set()


def install() -> None:
    _install_once()
    for name, wrap in (("torch", _follow_torch), ("matplotlib.pyplot", _follow_pyplot)):
        if name in sys.modules and name not in _wrapped:
            _wrapped.add(name)
            wrap(sys.modules[name])


def are_set() -> bool:
    return bool(_originals or _seeded)


def send(handles: Handles) -> None:
    for key, original in _originals.items():
        now = getattr(sys.modules[key[0]], key[1], original)
        if now is not _sent.get(key, original):
            _sent[key] = now
            handles.service(key[1], "patch", *key, *([] if now is original else [now]))
    for library, before in _seeded.items():
        if (now := wire.pack(state := _STATES[library]())) != before:
            _seeded[library] = now
            handles.service("seed", "seed", library, state)


def clear() -> None:
    for table in (_originals, _sent, _seeded):
        table.clear()
    if "matplotlib.pyplot" in _wrapped:
        sys.modules["matplotlib.pyplot"].close("all")


def _before(owner: Any, name: str, notice: Callable[..., None]) -> None:
    real = getattr(owner, name)

    @wraps(real)
    def noticed(*args: Any, **kwargs: Any) -> Any:
        notice(*args, **kwargs)
        return real(*args, **kwargs)

    setattr(owner, name, noticed)


def _watch(owner: Any, name: str) -> None:
    if type(owner) is ModuleType and is_library(owner.__name__) and hasattr(owner, name):
        key = owner.__name__, name
        if key not in _STREAMS:
            _originals.setdefault(key, getattr(owner, name))


def _watch_setattr(patcher: Any, target: Any, name: Any, *args: Any, **kwargs: Any) -> None:
    if type(target) is str:
        module, _, name = target.rpartition(".")
        target = sys.modules.get(module)
    _watch(target, name)


def _on_seed(owner: Any, name: str, library: str) -> None:
    _before(owner, name, lambda *args, **kwargs: _seeded.update({library: None}))


def _on_recursion_limit(*limit: int) -> None:
    caller = str(sys._getframe(2).f_globals.get("__name__"))
    if not (is_library(caller) or caller.startswith(("autograder.", "_pytest", "unittest"))):
        _seeded["sys"] = None


@cache
def _install_once() -> None:
    for name in ("getrecursionlimit", "setrecursionlimit"):  # the test then counts on its own
        _before(sys, name, _on_recursion_limit)
    _before(mock._patch, "__enter__", lambda patch: _watch(patch.getter(), patch.attribute))
    _before(pytest.MonkeyPatch, "setattr", _watch_setattr)
    _on_seed(random, "seed", "random")
    _on_seed(np.random, "seed", "numpy")


def _follow_torch(torch: ModuleType) -> None:
    _on_seed(torch, "manual_seed", "torch")


def _follow_pyplot(pyplot: Any) -> None:
    """While the test has no figure of its own, `plt.gca()` means the one that the student drew."""
    from autograder.judge.suites import running

    has_figures = pyplot.get_fignums

    def follow(name: str, real: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(real)
        def current() -> Any:
            is_the_tests = sys._getframe(1).f_globals.get("__name__") != pyplot.__name__
            trial = running.trial
            if not (is_the_tests and trial and trial.started) or has_figures():
                return real()
            return trial.handles.service(name, "pyplot", name)

        return current

    for name in ("gca", "gcf", "get_fignums"):
        setattr(pyplot, name, follow(name, getattr(pyplot, name)))
