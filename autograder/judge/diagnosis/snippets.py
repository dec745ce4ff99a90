"""Writes the lines that lead up to a call: its arguments, and the history of its objects."""

import builtins
import keyword
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import count, islice
from typing import Any

import numpy as np

from autograder.judge.diagnosis.literals import Writer
from autograder.judge.objects.recorder import Action
from autograder.judge.trial import Trial
from autograder.judge.values.cases import objects_of
from autograder.sandbox.protocol import wire
from autograder.sandbox.protocol.proxies import remote_ref

_RESERVED = ("np", "nx", "pd", "print", "result", "scipy", "torch", "datetime", "collections")
_SHORT = 24  # characters in an argument that needs no variable
_READS = {"__getattr__": "{0}.{name}", "__getitem__": "{0}[{1}]"}
_CHANGES = {
    "__setattr__": "{0}.{name} = {2}",
    "__delattr__": "del {0}.{name}",
    "__setitem__": "{0}[{1}] = {2}",
    "__delitem__": "del {0}[{1}]",
    "__next__": "next({0})",
}
_OTHERS = {"__iter__": "iter({0})", "__add__": "{0} + {1}", "__sub__": "{0} - {1}"}
_OTHERS |= {"__mul__": "{0} * {1}", "__truediv__": "{0} / {1}", "__matmul__": "{0} @ {1}"}
_OTHERS |= {"__len__": "len({0})", "__str__": "str({0})", "__repr__": "repr({0})"}
_OTHERS |= {"__eq__": "{0} == {1}", "__contains__": "{1} in {0}", "__bool__": "bool({0})"}


class UnwritableError(Exception):
    """Only the source of the suite could make this object."""


def history(steps: Sequence[Action], last: Action) -> list[Action]:
    """Return the earlier steps that made or may have changed the objects that `last` uses."""
    earlier = steps[: steps.index(last)]
    origins = {id(made): step for step in reversed(earlier) for made in step.objects}

    def whole(part: Any) -> int:
        """Return the id of the object of which this is a method, attribute or item."""
        for _ in earlier:
            if not (step := origins.get(id(part))) or step.operation not in _READS:
                break
            part = step.target
        return id(part)

    uses = {
        step: {whole(each) for each in (step.target, *wire.objects_in(step.packed))}
        for step in (*earlier, last)
    }
    needed, kept = set(uses[last]), set[Action]()
    while more := [
        step
        for step in earlier
        if step not in kept
        and (
            any(origins[id(made)] is step and whole(made) in needed for made in step.objects)
            or (_may_change(step) and uses[step] & needed & origins.keys())
        )
    ]:
        kept.update(more)
        needed.update(*(uses[step] for step in more))
    return [step for step in earlier if step in kept]


def _may_change(step: Action) -> bool:
    return step.operation in ("__call__", *_CHANGES)


class SnippetBuilder:
    """Writes recorded steps, and then a call, as Python. It may raise UnwritableError."""

    def __init__(self, trial: Trial, steps: Sequence[Action] = ()) -> None:
        self._trial, self._steps = trial, steps
        self._writer = Writer(self._refer)
        self._lines: list[str] = []
        self._names: dict[int, str] = {}  # Python for each handle
        self._taken = {*_RESERVED, *trial.graded}
        for step in steps:
            self._replay(step)

    def text(self, ending: str) -> str:
        lines = [*self._lines, ending]
        return "\n".join([*self._writer.imports("\n".join(lines)), *lines, ""])

    def call(self, function: Any, packed: bytes) -> tuple[str, dict[str, Any]]:
        """Return Python for a call and what it passes, adding lines that set its variables."""
        args, kwargs = wire.unpack(packed)
        name = function if type(function) is str else self._refer(function)
        if name == "getattr":
            return f"{self._refer(args[0])}.{args[1]}", {}
        known = self._trial.sandbox.loaded.functions.get(name)
        wanted = known.parameters if known and known.number else self._parameters(function)
        wanted = [*wanted, *[""] * len(args)][: len(args)]
        passed, texts = {}, []
        for number, (key, value) in enumerate([*zip(wanted, args, strict=True), *kwargs.items()]):
            text = self._writer.source(value)
            if id(value) not in self._names and (not self._steps or len(text) > _SHORT):
                text = self._variable(key if _can_name(key) else f"arg{number + 1}")
                self._lines += self._writer.assignment(text, value)
            passed[text] = value
            texts.append(text if number < len(args) else f"{key}={text}")
        return f"{name}({', '.join(texts)})", passed

    def expression(self, step: Action) -> tuple[str, dict[str, Any]]:
        """Return Python for any step, and the variables that it passes."""
        if step.operation == "__call__":
            return self.call(step.target, step.packed)
        args, _ = wire.unpack(step.packed)
        texts = list(map(self._writer.source, (step.target, *args)))
        if form := (_READS | _CHANGES | _OTHERS).get(step.operation):
            return form.format(*texts, name=args and args[0]), {}
        return f"{texts[0]}.{step.operation}({', '.join(texts[1:])})", {}

    def _replay(self, step: Action) -> None:
        made = [each for each in step.objects if id(each) not in self._names]
        if not (made or _may_change(step)):
            return
        text, _ = self.expression(step)
        if step.operation not in _READS:
            variable = self._variable(self._name_for(step.result)) if made else ""
            self._lines.append(f"{variable} = {text}" if made else text)
            text = variable
        self._name(step.result, text)

    def _name(self, result: Any, text: str) -> None:
        if remote_ref(result):
            self._names.setdefault(id(result), text)
        elif type(result) in (list, tuple, dict) and objects_of(result):
            items = result.items() if type(result) is dict else enumerate(result)
            for key, item in items:
                self._name(item, f"{text}[{self._writer.source(key)}]")

    def _name_for(self, made: Any) -> str:
        reads = (s for s in self._steps if s.operation == "__getattr__" and s.target is made)
        if any(wire.unpack(step.packed)[0] == ("fit",) for step in reads):
            return "model"
        name = "my_" + re.sub(r"(?<=[a-z])(?=[A-Z])", "_", type(made).__name__).lower()
        return name if _can_name(name) else "made"

    def _variable(self, wanted: str) -> str:
        names = (f"{wanted}{number if number > 1 else ''}" for number in count(1))
        self._taken.add(name := next(name for name in names if name not in self._taken))
        return name

    def _parameters(self, function: Any) -> list[str]:
        """Return the student's own names for the arguments of a method or a class."""
        handles = self._trial.handles
        with suppress(Exception):  # they are only a courtesy
            function = handles.look_up("", function) if type(function) is str else function
            names = handles.look_up("inspect", "signature")(function).parameters
            return [name if type(name) is str else "" for name in islice(names, 20)]
        return []

    def _refer(self, value: Any) -> str:
        if id(value) in self._names:
            return self._names[id(value)]
        if not remote_ref(value):
            return self._callback(value)
        if not self._trial.handles.is_top_level(value):
            raise UnwritableError
        return self._trial.handles.name_of(value)

    def _callback(self, function: Any) -> str:
        """Write a suite's function from what it is or does, never from its source."""
        if name := library_name(function):
            return name
        with suppress(Exception), self._trial.handles.recording() as recorder:
            made = function()
            (step,) = recorder.steps
            if step.operation == "__call__" and remote_ref(made) and step.result is made:
                args, kwargs = wire.unpack(step.packed)
                texts = list(map(self._writer.source, args))
                texts += [f"{key}={self._writer.source(value)}" for key, value in kwargs.items()]
                return f"lambda: {self._refer(step.target)}({', '.join(texts)})"
        raise UnwritableError


def library_name(function: Any) -> str:
    """Return Python for a built-in or a NumPy function, and "" for anything else."""
    name = "" if remote_ref(function) else str(getattr(function, "__name__", ""))
    for prefix, library in (("", builtins), ("np.", np)):
        if vars(library).get(name) is function:
            return prefix + name
    return ""


def _can_name(text: str) -> bool:
    return text.isidentifier() and not keyword.iskeyword(text) and len(text) < 40
