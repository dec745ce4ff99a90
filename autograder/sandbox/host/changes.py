"""Notices how student code changes a test's own objects, so that the solution can be the measure.

It can set an attribute, edit a list or array that it reached through one, or call a method that
has an effect. Each such change gets a key, which is the same when the solution makes it.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice
from sys import getrefcount
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any, NamedTuple, Protocol

import numpy as np

from autograder.sandbox.protocol import peer, wire
from autograder.sandbox.protocol.codecs import tensors
from autograder.sandbox.protocol.proxies import is_library, remote_ref

_WATCHED_CALLS = 30  # of a method that the solution calls too; they show what its effects are
_MAX_VISITED = 100  # containers and objects, in one snapshot
_MAX_ITEMS = 5000
_CONTAINERS = (list, tuple, set, frozenset, dict, deque)
EDITS_ARGUMENT = "edits an argument"  # allowed, as in Python; `judge.rechecking` looks into it


class Change(NamedTuple):
    """One way of changing one kind of object."""

    key: str
    owner: str  # the name of the object's class
    is_slight: bool = False  # as with a cache or a counter, which honest code may well touch


class Precedents(Protocol):
    """What the solution does to the test's objects."""

    def is_usual(self, key: str) -> bool:
        """Returns whether the solution is known to do this, which has no consequence."""

    def accepts(self, change: Change, or_else: str = "") -> bool:
        """Fails or flags the test, unless the solution makes that change or does `or_else`."""


class ChangeWatcher:
    """Watches the operations that one sandbox asks of the objects that a test has lent it."""

    def __init__(self, precedents: Precedents) -> None:
        self._precedents = precedents
        self._own: dict[int, tuple[Any, Any]] = {}  # made for student code, and from what
        self._added: set[tuple[int, str]] = set()  # attributes that it gave to an object
        self._calls: Counter[str] = Counter()
        self._holders: dict[int, Change] = {}  # by the number of a shared value

    def perform(
        self, target: Any, operation: str, args: Sequence[Any], keywords: Sequence[tuple[str, Any]]
    ) -> Any:
        """Apply the operation and return its result, reporting its effects to the precedents."""
        do = partial(peer.perform, target, operation, args, keywords)
        if operation in ("__setattr__", "__delattr__"):
            self._check_assignment(target, args[0])
            return do()
        owner, member = _owner_and_member(target, operation, args)
        if id(owner) in self._own:  # what its class holds is still the test's
            owner = type(owner)
        watched = [
            each for each in (owner, *args, *(v for _, v in keywords)) if self._is_the_tests(each)
        ]
        if not watched or (operation == "__getattr__" and not _is_computed(owner, member)):
            return do()
        call = f"calls {_class_name(watched[0])}.{member}"
        self._calls[call] += 1
        if self._precedents.is_usual(call) and self._calls[call] > _WATCHED_CALLS:
            return do()
        before = [_snapshot(each) for each in watched]
        try:
            return do()
        finally:
            is_inherited = type(target) is MethodType and is_library(target.__module__)
            for each, state in zip(watched, before, strict=True):
                name = _class_name(each)
                for field, effect in _effects(state, _snapshot(each)):
                    is_slight = effect == "raises" or is_inherited
                    self._precedents.accepts(
                        Change(f"{effect} {name}.{field}", name, is_slight), call
                    )

    def _check_assignment(self, target: Any, name: str) -> None:
        """Refuse an unprecedented assignment, unless the attribute is new or the student's own."""
        is_method = callable(getattr(target if isinstance(target, type) else type(target), name, 0))
        if not is_method and (id(target) in self._own or (id(target), name) in self._added):
            return
        if not hasattr(target, name):
            self._added.add((id(target), name))
            return
        owner = _class_name(target)
        if not self._precedents.accepts(Change(f"sets {owner}.{name}", owner)):
            raise AttributeError(f"{name!r} is not for your code to change")

    def holder(
        self, target: Any, operation: str, args: Sequence[Any], box: list[Any]
    ) -> Change | None:
        """Returns what editing the operation's result in `box` would be. None if it is no change.

        Student code owns an object that nothing here refers to, and what it reaches through one.
        """
        owner, member = _owner_and_member(target, operation, args)
        is_constructed = isinstance(target, type) and operation == "__call__"
        if is_constructed or getrefcount(box[0]) <= _UNREFERENCED:
            items = box[0] if type(box[0]) in (list, tuple) else ()
            positions = range(min(len(items), _MAX_ITEMS))
            new = [i for i in positions if getrefcount(items[i]) <= _UNREFERENCED]
            self._adopt([box[0], *(items[i] for i in new)], owner)
        if type(box[0]) in wire.PLAIN or not _is_defined_by_suite(owner):
            return None
        if id(owner) in self._own:
            source = self._own[id(owner)][1]
            if _field_name(source, box[0]) is None and _field_name(type(owner), box[0]) is None:
                self._adopt([box[0]], source)
                return None
            owner = owner if source is None else source
        name = _class_name(owner)
        return Change(f"edits {name}.{_field_name(owner, box[0]) or member}", name)

    def _adopt(self, values: Iterable[Any], source: Any) -> None:
        source = source if self._is_the_tests(source) and not isinstance(source, type) else None
        for value in values:
            if _is_defined_by_suite(value) and not isinstance(value, type):
                self._own.setdefault(id(value), (value, source))

    def hold(self, numbers: Iterable[int], holder: Change) -> None:
        """Records that these shared values were reached through a test's object."""
        self._holders |= dict.fromkeys(numbers, holder)

    def check_edit(self, number: int, old: Any, new: Any) -> None:
        """Report to the precedents an edit of a value that the test's side has shared."""
        if tensors.is_weight(old):  # an optimiser and a loop by hand reach it in different ways
            if tensors.differ(old, new):
                self._precedents.accepts(Change("edits weights", "Parameter"))
        elif holder := self._holders.get(number):
            has_grown = isinstance(old, list | set | dict) and len(new) > len(old)
            if not (has_grown and type(old) is defaultdict):  # reading a missing key does that
                self._precedents.accepts(holder._replace(is_slight=has_grown))
        else:
            self._precedents.is_usual(EDITS_ARGUMENT)

    def end_test(self) -> None:
        self._calls.clear()
        self._holders.clear()

    def _is_the_tests(self, value: Any) -> bool:
        return _is_defined_by_suite(value) and id(value) not in self._own


def _unreferenced() -> int:
    box = [object()]
    return getrefcount(box[0])


_UNREFERENCED = _unreferenced()


def _is_defined_by_suite(value: Any) -> bool:
    kind = type(value)
    if kind in wire.PLAIN or remote_ref(value):
        return False
    module = str((value if issubclass(kind, type) else kind).__module__)
    return not (is_library(module) or module.startswith(("unittest", "autograder.")))


def _class_name(value: Any) -> str:
    return str((value if isinstance(value, type) else type(value)).__name__)


def _owner_and_member(target: Any, operation: str, args: Sequence[Any]) -> tuple[Any, str]:
    if operation == "__getattr__":
        return target, args[0]
    if type(target) in (MethodType, BuiltinFunctionType, FunctionType):
        return getattr(target, "__self__", None), getattr(target, "__name__", operation)
    return target, operation


def _is_computed(owner: Any, name: str) -> bool:
    kind = owner if isinstance(owner, type) else type(owner)
    return isinstance(getattr(kind, name, None), property)


def _fields(value: Any) -> dict[str, Any]:
    """Returns the data of an object and of its classes, or of a class."""
    kind = value if isinstance(value, type) else type(value)
    fields = {
        name: field
        for each in reversed(kind.__mro__[:-1])
        for name, field in vars(each).items()
        if not (name.startswith("__") or hasattr(type(field), "__get__"))
    }
    state: Any = None if kind is value else object.__getstate__(value)
    for part in state if type(state) is tuple else [state]:  # the second holds its slots
        fields |= part or {}
    return fields


def _field_name(owner: Any, value: Any) -> str | None:
    fields = {} if owner is None else _fields(owner)
    return next((name for name, field in fields.items() if field is value), None)


_State = dict[str, tuple[float, list[object]]]  # by field, how large it is and what it holds


def _snapshot(root: Any) -> _State:
    """Sums up each field with all that lies within it, as far as that is quickly seen."""
    fields = _fields(root) | ({"[]": _items(root)} if isinstance(root, _CONTAINERS) else {})
    state: _State = {}
    for name, field in fields.items():
        size, held = _size(field), [_identity(field)]
        pending, seen = [field], {id(root), id(field)}
        for value in islice(pending, _MAX_VISITED):  # the list grows on the way
            inner = _items(value) if issubclass(type(value), _CONTAINERS) else []
            size += len(inner)
            if _is_defined_by_suite(value):
                inner += (attributes := _fields(value).values())
                size += sum(map(_size, attributes))
            held += map(_identity, inner)
            for each in inner[:_MAX_VISITED]:
                if type(each) not in wire.PLAIN and id(each) not in seen:
                    seen.add(id(each))
                    pending.append(each)
        state[name] = size, held
    return state


def _items(container: Any) -> list[Any]:
    """List items through the built-in class, since a test's own `__iter__` may count its calls."""
    kind: Any = next(each for each in _CONTAINERS if issubclass(type(container), each))
    items = list(islice(kind.__iter__(container), _MAX_ITEMS))
    return items + list(islice(dict.values(container), _MAX_ITEMS)) if kind is dict else items


def _size(value: Any) -> float:
    if type(value) in (bool, int, float):
        return min(max(value, -1e300), 1e300) if value == value else 0
    return value is not None


def _identity(value: Any) -> object:
    if type(value) is np.ndarray:
        return value.flat[:_MAX_ITEMS].tobytes()
    if type(value) in _CONTAINERS:  # what it holds is compared instead
        return type(value)
    return value if type(value) in wire.PLAIN else id(value)


def _effects(before: _State, after: _State) -> Iterable[tuple[str, str]]:
    for field in sorted(before.keys() | after.keys()):
        if field not in before:
            yield field, "raises"
        elif field not in after or after[field][0] < before[field][0]:
            yield field, "lowers"
        elif after[field] != before[field]:
            yield field, "raises" if after[field][0] > before[field][0] else "alters"
