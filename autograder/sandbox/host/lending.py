"""What student code gets when a test passes it something that is no value, and may do with it.

The test's own functions and objects are lent: they stay here, and their public side can be used.
A library's object is pickled into the sandbox instead, because its public methods could reach the
judge's files. If it is there to be changed, the test's variable becomes a handle on that copy.
"""

import io
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import Enum
from functools import partial
from importlib import import_module
from types import (
    BuiltinFunctionType,
    CodeType,
    FrameType,
    FunctionType,
    MethodType,
    ModuleType,
    TracebackType,
)
from typing import Any

from msgspec import msgpack

from autograder.sandbox.protocol import proxies, wire
from autograder.sandbox.protocol.codecs.base import LIBRARIES_MET
from autograder.sandbox.protocol.messages import Error, Moved, Operate, Reference, Reply, Yours
from autograder.sandbox.protocol.peer import Peer, perform
from autograder.sandbox.protocol.proxies import Tie, is_library, tie_of

Ask = Callable[[Any, str, tuple[Any, ...], dict[str, Any]], Any]
_ATTRIBUTES = ("__getattr__", "__setattr__", "__delattr__")
_ALLOWED = proxies.SPECIALS | proxies.ALWAYS | {*_ATTRIBUTES}
_READABLE = {"__name__", "__enter__", "__exit__", "__iter__", "__next__", "__len__"}
_AS_TEXT = ("__str__", "__repr__", "__format__")
_FUNCTIONS = (FunctionType, MethodType, BuiltinFunctionType, partial)
_LEADS_ELSEWHERE = (CodeType, FrameType, TracebackType, ModuleType)
_MOCKS = "unittest.mock"


class Lender(Peer):
    undoes_changes = True

    def __init__(self, ask: Ask) -> None:
        super().__init__()
        self._ask = ask
        self._copies: dict[int, tuple[Any, bytes, int]] = {}  # by id: the object, as sent, number
        self._moved: list[tuple[Any, type]] = []
        self._lowest = 0
        self.watched: dict[int, Any] = {}  # objects whose copy student code may yet change

    def ask(self, proxy: Any, operation: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if self.is_unpacking:
            if operation in ("__eq__", "__ne__"):
                return NotImplemented  # keys with one hash are being compared
            raise wire.WireError("malformed data")
        return self._ask(proxy, operation, args, kwargs)

    def serve(self, request: Operate) -> Reply:
        """Raises WireError if the request is forged."""
        arguments = self.unwrap(request.arguments)
        box: list[Any] = []
        failure = None
        try:
            target, (args, keywords) = self.given(request.target), arguments
            _check(target, request.operation, args)
            if isinstance(target, _FUNCTIONS) and request.operation in _AS_TEXT:
                box.append("<a function of the test's>")  # its own text could show what it holds
            else:
                box.append(perform(target, request.operation, args, keywords))
        except Exception as error:
            box.append(error)
            failure = Error([type(error).__name__], "")
        args = keywords = arguments = None
        try:
            return Reply(self.wrap(box), failure)
        except wire.WireError as error:
            return Reply(
                self.wrap([TypeError(f"the test cannot hand over {error}")]), Error([""], "")
            )

    def refer(self, value: Any) -> Reference:
        kind = type(value)
        if tie_of(value) or issubclass(kind, BaseException) or _is_lent(value):
            return super().refer(value)
        if (
            issubclass(kind, _LEADS_ELSEWHERE) and not _is_library_module(value)
        ) or not _is_portable(value):
            raise wire.WireError(f"an object of type {kind.__name__}, which cannot leave the judge")
        return self._move(value)

    def _error_details(self, error: BaseException) -> tuple[str, bytes]:
        if isinstance(error, AssertionError):  # it may quote what was expected
            return "", wire.pack(())
        return super()._error_details(error)

    def _move(self, value: Any) -> Reference:
        LIBRARIES_MET.update(filter(is_library, [_home(value)]))
        objects = [value, *_companions(value)]
        try:
            _Pickler(self, buffer := io.BytesIO()).dump(objects)
        except (pickle.PickleError, TypeError, AttributeError, ValueError) as error:
            kind = type(value).__name__
            raise wire.WireError(
                f"an object of type {kind}, which cannot be copied ({error})"
            ) from error
        _, sent, number = self._copies.get(id(value), (None, b"", 0))
        if sent == buffer.getvalue():  # as with a random generator, the sandbox's copy goes on
            return Yours(number)
        first, self._lowest = self._lowest - 1, self._lowest - len(objects)
        if len(objects) > 1:  # axes are passed to be drawn on
            for offset, each in enumerate(objects):
                self.become_handle(each, first - offset)
        elif _is_changeable(value):
            self.watched[first] = value
        self._copies[id(value)] = value, buffer.getvalue(), first
        return Moved(first, buffer.getvalue())

    def become_handle(self, value: Any, number: int) -> None:
        kind = type(value)
        with suppress(TypeError):  # one written in C stays as it is, and the sandbox has a copy
            made = proxies.mirror(proxies.describe_class(kind, 0, []), [], None)
            object.__setattr__(value, "__class__", made)
            object.__getattribute__(value, "__dict__")["_tie"] = Tie(
                self, number, hash=id(value) >> 4
            )
            self._proxies[number] = value
            self._moved.append((value, kind))

    def resolve(self, reference: Reference) -> Any:
        if isinstance(reference, Moved):
            raise wire.WireError("malformed data")
        if isinstance(reference, Yours) and _is_only_described(self.given(reference.number)):
            kind = self.given(reference.number)
            return kind if proxies.is_harmless(kind) else object
        for value, _, number in self._copies.values() if reference.number < 0 else ():
            if number == reference.number:
                return value
        return super().resolve(reference)

    def end_test(self) -> None:
        """Gives the test's objects back as they were."""
        self.shared.end()
        for value, kind in self._moved:
            del self._proxies[object.__getattribute__(value, "__dict__").pop("_tie").number]
            object.__setattr__(value, "__class__", kind)
        self._moved.clear()
        self.watched.clear()
        self._copies.clear()


class _Pickler(pickle.Pickler):
    def __init__(self, lender: Lender, file: io.BytesIO) -> None:
        super().__init__(file)
        self._lender = lender

    def persistent_id(self, value: Any) -> bytes | None:
        """A test's function inside a library's object, such as a pipeline, is lent as usual."""
        is_function = type(value) is FunctionType and not is_library(value.__module__)
        is_own = not is_library(type(value).__module__) and not isinstance(value, type)
        if tie_of(value) or is_function or (is_own and _is_lent(value)):
            return msgpack.encode(self._lender.refer(value))
        return None

    def reducer_override(self, value: Any) -> Any:
        return (import_module, (value.__name__,)) if _is_library_module(value) else NotImplemented


def _is_changeable(value: Any) -> bool:
    is_named = isinstance(value, (type, ModuleType, *_FUNCTIONS, Enum))
    return not is_named and hasattr(value, "__dict__")


def _is_library_module(value: object) -> bool:
    return isinstance(value, ModuleType) and is_library(value.__name__)


def _home(value: Any) -> str:
    return str(
        getattr(value if isinstance(value, (type, *_FUNCTIONS)) else type(value), "__module__", "")
    )


def _is_portable(value: Any) -> bool:
    return is_library(_home(value)) or isinstance(value, BuiltinFunctionType)


def _is_lent(value: Any) -> bool:
    if isinstance(value, BuiltinFunctionType):  # a method, such as calls.append
        return not isinstance(value.__self__, ModuleType | type(None))
    if isinstance(value, MethodType | partial | Iterator | io.IOBase) or _home(value) == _MOCKS:
        return True
    if isinstance(value, FunctionType):
        return not is_library(value.__module__) or "<" in value.__qualname__
    kind = value if isinstance(value, type) else type(value)
    is_machinery = any(
        c.__module__.startswith(("_pytest", "unittest.case", "autograder.")) for c in kind.__mro__
    )
    return not (is_machinery or isinstance(value, _LEADS_ELSEWHERE) or is_library(kind.__module__))


def _companions(value: Any) -> list[Any]:
    """The figure and axes that go with a plot's part, since the test may hold those too."""
    artist = getattr(sys.modules.get("matplotlib.artist"), "Artist", ())
    if not isinstance(value, artist) or value.figure is None:
        return []
    return [other for other in (value.figure, *value.figure.axes) if other is not value]


def _is_only_described(value: Any) -> bool:
    """A library's class is named when an instance is lent. Calling `FileIO` would open any file."""
    return isinstance(value, type) and (is_library(_home(value)) or _home(value) == _MOCKS)


def _check(target: Any, operation: str, args: tuple[Any, ...]) -> None:
    if (
        operation not in _ALLOWED
        or _is_only_described(target)
        or isinstance(target, AssertionError)
    ):
        raise TypeError(f"{operation} cannot be applied to an object of the test's")
    if operation not in _ATTRIBUTES:
        return
    name = args[0]
    if type(name) is not str or not (
        _is_public(target, name) or (operation == "__getattr__" and name in _READABLE)
    ):
        raise AttributeError(f"{type(target).__name__!r} object has no attribute {name!r}")


def _is_public(target: Any, name: str) -> bool:
    if name.startswith("_") or isinstance(target, (*_FUNCTIONS, BaseException)):
        return False
    if _home(target) == _MOCKS:  # not the means by which the test will question it
        mock = sys.modules[_MOCKS]
        return not (hasattr(mock.NonCallableMock, name) or name == "method_calls")
    if isinstance(target, io.IOBase) or not is_library(_home(target)):
        return True
    return isinstance(target, Iterator) and name in ("send", "close")
