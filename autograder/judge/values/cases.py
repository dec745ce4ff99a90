"""One call of a student's function, and the rule by which it is judged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from autograder.judge.values.compare import Mismatch, identical
from autograder.judge.verdict import CrossingError
from autograder.sandbox.host.sandbox import Outcome
from autograder.sandbox.protocol import wire

Arguments = tuple[tuple[Any, ...], dict[str, Any]]


@dataclass(frozen=True)
class Rule:
    compare: Callable[[Any, Any, Arguments], Mismatch | None]  # of got, needed and the arguments
    needed: Callable[..., Any] | None = None  # computes it from the arguments
    raises: type[BaseException] | None = None
    may_change_arguments: bool = False
    general: bool = True  # whether it holds for other arguments than the test's

    def expected(self, arguments: Arguments) -> Any:
        args, kwargs = arguments
        return self.needed(*args, **kwargs) if self.needed else None

    def judge(self, packed: bytes, arguments: Arguments, needed: Any, got: Outcome) -> "Case":
        case = Case(self, packed, needed, got)
        if got.stopped:
            case.mismatch = Mismatch("stopped", str(got.stopped))
        elif got.error and not (self.raises and self.raises.__name__ in got.error.types):
            text = f"{got.error.types[0]}: {got.error.message}".rstrip(": ")
            case.mismatch = Mismatch("raised", f"raised {text}")
        elif got.problem:
            case.mismatch = Mismatch("type", got.problem)
        elif not got.error:
            case.mismatch = self.compare(got.value, needed, arguments)
        if not (case.mismatch or self.may_change_arguments) and case.changed():
            case.mismatch = Mismatch("changed", "changed one of its arguments")
        return case


@dataclass
class Case:
    rule: Rule
    packed: bytes  # the arguments as they were sent
    needed: Any
    got: Outcome
    mismatch: Mismatch | None = field(default=None, kw_only=True)

    def arguments(self) -> Arguments:
        """Return a fresh copy of the arguments as they were sent."""
        arguments: Arguments = wire.unpack(self.packed)
        return arguments

    def changed(self) -> bool:
        after = self.got.arguments
        return after is not None and not identical(self.arguments(), after)


def objects_of(value: Any) -> Sequence[Any]:
    """Return what is not plain data within a value: handles, and the suite's own objects."""
    if type(value) in (type(None), bool, int, float, str):
        return ()
    try:
        return wire.objects_in(wire.pack(value))
    except wire.WireError:
        return ()


def pack(arguments: Arguments) -> bytes:
    try:
        return wire.pack(arguments, lenient="scalars")
    except wire.WireError as error:
        raise CrossingError(wire.why_not_passed(error)) from error
