"""Calls a listed answer in the judge, as the sandbox would call a student's."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

import numpy as np

from autograder.judge.trial import Trial
from autograder.sandbox.host.sandbox import Outcome
from autograder.sandbox.protocol import wire
from autograder.sandbox.protocol.messages import Error

STAND_IN = "a listed answer"  # in place of the function's name, beside its cases


def outcome_of(function: Callable[..., Any], packed: bytes) -> Outcome:
    args, kwargs = arguments = wire.unpack(packed)
    got = Outcome()
    try:
        with redirect_stdout(io.StringIO()) as printed, np.errstate(all="ignore"):
            got.value = wire.unpack(wire.pack(function(*args, **kwargs), lenient=True))
        got.printed = printed.getvalue()
        if wire.pack(arguments) != packed:
            got.arguments = arguments
    except Exception as error:
        got = Outcome(error=Error([kind.__name__ for kind in type(error).__mro__], str(error)))
    return got


@contextmanager
def without_precedents(trial: Trial) -> Iterator[None]:
    """Let a listed answer use a student's object as it likes, since it knows no expected value."""
    precedents, trial.precedents = trial.precedents, None
    try:
        yield
    finally:
        trial.precedents = precedents
