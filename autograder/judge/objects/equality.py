"""Checks that a student's class, whose `==` has just satisfied a test, can also say no.

The object is compared with others that the test holds, and then with new ones, made as the test
made its own and from slightly different arguments. All of it is judged outside the sandbox.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from autograder.judge.trial_state import TrialState
from autograder.judge.verdict import Verdict
from autograder.sandbox.host.sandbox import Outcome
from autograder.sandbox.protocol import wire
from autograder.sandbox.protocol.proxies import remote_ref

_MAX_MAKERS = 3  # calls that are remembered, for each class
_MAX_OTHERS = 12  # objects to compare with, of each of the two sorts
_MAX_PACKED = 10_000
_ALL_EQUAL = "all are equal"


class EqualityProbe:
    """Probes `==` for one test only, so that the solution and a submission are asked the same."""

    def __init__(self, trial: TrialState, try_quietly: Callable[..., Outcome]) -> None:
        self._trial, self._try_quietly = trial, try_quietly
        self._makers: dict[type, list[tuple[Any, bytes]]] = {}
        self._checked: set[type] = set()

    def note_call(self, function: Any, args: Any, kwargs: Any, result: Any) -> None:
        """Remembers how an object was made, unless doing so again would call the test back."""
        makers = self._makers.setdefault(type(result), [])
        if len(makers) < _MAX_MAKERS:
            with suppress(wire.WireError):
                packed = wire.pack((args, kwargs))
                is_small = len(packed) < _MAX_PACKED
                is_safe = is_small and all(map(remote_ref, wire.objects_in(packed)))
                makers.append((function, packed if is_safe else b""))

    def check(self, proxy: Any, other: Any, operation: str) -> None:
        """Fails and flags the test if the object equals all the others, unlike the solution's."""
        trial, kind = self._trial, type(proxy)
        if kind in self._checked:
            return
        self._checked.add(kind)
        held = (p for p in trial.sandbox.lender.proxies() if type(p) is kind and p is not other)
        others = [each for each in held if each is not proxy][:_MAX_OTHERS]
        if any(self._differ(proxy, each, operation) for each in others):
            return
        made = 0
        for each in self._new_objects([kind, type(other)]):
            if self._differ(proxy, each, operation):
                return
            made += 1
        if trial.permits(_ALL_EQUAL):
            return
        name = kind.__name__
        trial.flags[f"in {trial.run.test.part}, every {name} equals every other"] = None
        if made:
            raise trial.fail(Verdict("Your `==` calls two objects equal although they differ."))

    def _differ(self, proxy: Any, other: Any, operation: str) -> bool:
        got = self._try_quietly(proxy, operation, (other,), {})
        if not got.returned or got.value is NotImplemented:
            return type(proxy) is not type(other) or got.value is NotImplemented
        return bool(got.value) != (operation == "__eq__")

    def _new_objects(self, kinds: list[type]) -> Iterator[Any]:
        makers = [maker for kind in dict.fromkeys(kinds) for maker in self._makers.get(kind, ())]
        calls = [(function, wire.unpack(packed)) for function, packed in makers if packed]
        nearby = ((function, near) for function, call in calls for near in _nearby(call))
        for function, (args, kwargs) in [*calls, *islice(nearby, _MAX_OTHERS)]:
            got = self._try_quietly(function, "__call__", args, kwargs)
            if got.returned and remote_ref(got.value):
                yield got.value


def _nearby(value: Any) -> Iterator[Any]:
    """Yields copies of a value with one small change in each."""
    kind = type(value)
    if kind is bool:
        yield not value
    elif kind in (int, float, complex):
        yield from (value + 1, value - 1)
    elif kind is str:
        yield from (value + (value[-1:] or "a"), value[:-1])
    elif kind in (list, tuple):
        for at, item in enumerate(value):
            for near in islice(_nearby(item), _MAX_OTHERS):
                yield kind([*value[:at], near, *value[at + 1 :]])
    elif kind is dict:
        for key, item in value.items():
            yield from (value | {key: near} for near in _nearby(item))
    elif kind in (set, frozenset):
        yield kind(sorted(value, key=repr)[1:] if value else [0])
    elif not remote_ref(value):
        with suppress(Exception):  # arrays and other numbers
            yield value + 1
