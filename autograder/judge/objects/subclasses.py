"""A class that a test derives from a student's. It is made in the sandbox, with lent methods."""

from types import FunctionType
from typing import Any

from autograder.judge.trial_state import ServiceCaller
from autograder.sandbox.protocol.proxies import SPECIALS, ProxyType


def subclass(
    handles: ServiceCaller, name: str, bases: tuple[type, ...], body: dict[str, Any]
) -> Any:
    members, kinds = {}, {}
    for key, value in body.items():
        if isinstance(value, FunctionType | staticmethod | classmethod | property):
            kinds[key] = type(value).__name__
            value = value.fget if isinstance(value, property) else getattr(value, "__func__", value)
        if key in kinds or not key.startswith("__"):
            members[key] = value
    made = handles.service(name, "subclass", name, bases, members, kinds)
    if (cell := body.get("__classcell__")) and type(made) is ProxyType:
        cell.cell_contents = made
        parent = made.__mro__[1]  # where `super()` looks; nothing else does
        for member in {"__init__", *handles.service(name, "members", parent)} - SPECIALS:
            if member == "__init__" or not member.startswith("__"):
                type.__setattr__(parent, member, _Inherited(handles, parent, member))
    return made


class _Inherited:
    def __init__(self, handles: ServiceCaller, parent: type, name: str) -> None:
        self._handles, self._parent, self._name = handles, parent, name

    def __get__(self, instance: Any, owner: type) -> Any:
        if instance is None:
            return getattr(self._parent, self._name)
        return self._handles.service(self._name, "inherited", self._parent, instance, self._name)
