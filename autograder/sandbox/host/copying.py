"""Pickles a library's object for the sandbox, apart from what must keep its identity there."""

import io
import pickle
import sys
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

from autograder.sandbox.protocol import wire
from autograder.sandbox.protocol.codecs import tensors
from autograder.sandbox.protocol.proxies import is_library

_MAX_WEIGHTS_MB = 12  # with their gradients, they must fit in one message


class Pickled(NamedTuple):
    """A pickle whose persistent ids are positions in `apart`."""

    data: bytes
    apart: list[Any]


def is_library_module(value: object) -> bool:
    return isinstance(value, ModuleType) and is_library(value.__name__)


def pickled(objects: list[Any], stays: Callable[[Any], bool]) -> Pickled:
    """Leaves out the objects that `stays` picks, torch's weights, and optimisers within others.

    A model, its optimiser and their scheduler can then be passed apart and still work together.
    """
    optimiser = getattr(sys.modules.get("torch.optim"), "Optimizer", ())

    def is_apart(value: Any) -> bool:
        return issubclass(type(value), optimiser) or stays(value)

    result = _dumped(objects, lambda value: tensors.is_trainable(value) or is_apart(value))
    if sum(w.nbytes for w in filter(tensors.is_trainable, result.apart)) <= _MAX_WEIGHTS_MB << 20:
        return result
    if isinstance(objects[0], optimiser):  # it would train a copy
        raise wire.WireError(f"an optimiser of more than {_MAX_WEIGHTS_MB} MB of weights")
    return _dumped(objects, is_apart)


def _dumped(objects: list[Any], is_apart: Callable[[Any], bool]) -> Pickled:
    positions: dict[int, int] = {}
    apart: list[Any] = []

    class Pickler(pickle.Pickler):
        def persistent_id(self, value: Any) -> int | None:
            if type(value) in wire.PLAIN or value is objects[0]:
                return None
            if id(value) not in positions:
                if not is_apart(value):
                    return None
                positions[id(value)] = len(apart)
                apart.append(value)
            return positions[id(value)]

        def reducer_override(self, value: Any) -> Any:
            is_module = is_library_module(value)
            return (import_module, (value.__name__,)) if is_module else NotImplemented

    try:
        Pickler(buffer := io.BytesIO()).dump(objects)
    except (pickle.PickleError, TypeError, AttributeError, ValueError, RuntimeError) as error:
        kind = type(objects[0]).__name__
        raise wire.WireError(
            f"an object of type {kind}, which cannot be copied ({error})"
        ) from error
    return Pickled(buffer.getvalue(), apart)
