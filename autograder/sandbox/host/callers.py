"""Puts a frame with the name of the student's function below a callback, for `inspect.stack`."""

from collections.abc import Callable
from functools import lru_cache
from types import FunctionType
from typing import Any


def _call(work: Callable[[], Any]) -> Any:
    return work()


@lru_cache(maxsize=256)
def as_called_by(module: str, function: str) -> Callable[[Callable[[], Any]], Any]:
    """Returns a function that calls its argument. The code is ours, and only the names are not."""
    if not (function.isidentifier() and module.replace(".", "_").isidentifier()):
        return _call
    code = _call.__code__.replace(co_name=function, co_qualname=function, co_filename=f"<{module}>")
    return FunctionType(code, globals())
