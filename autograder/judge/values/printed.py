"""Reads what student code printed, to tell whether it spells out a value."""

import ast
import re
from collections.abc import Callable
from contextlib import suppress
from math import isclose
from typing import Any

import numpy as np

from autograder.judge.values.cases import Case
from autograder.judge.values.graphs import nx
from autograder.sandbox.protocol.codecs import codec_of
from autograder.sandbox.protocol.proxies import remote_ref

Token = float | str
_TOKEN = re.compile(r"([-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf\b|nan\b))|([^\W\d]\w*)")
_WRAPPER = re.compile(r"np\.\w+\(|\b(?:array|matrix)\(|dtype=\w+|shape=\([\d, ]*\)")
_MAX_ENTRIES = 2000  # more cannot have been kept of what was printed


def tokens(text: str) -> list[Token]:
    """Split a text into its numbers and words."""
    found = _TOKEN.findall(_WRAPPER.sub(" ", text))
    return [float(number) if number else word for number, word in found]


def spelled(value: Any, text: Callable[[Any], str] = str) -> list[Token]:
    """Return the tokens of a value when it is printed with all its digits."""
    if remote_ref(value):
        return []
    if isinstance(value, np.ndarray) and value.dtype.kind not in "Mm":
        value = value.ravel()[:_MAX_ENTRIES].tolist()
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list | tuple):
        return [token for item in value[:_MAX_ENTRIES] for token in spelled(item, repr)]
    if isinstance(value, int) and value.bit_length() > 1000:
        return [hex(value)]
    return tokens(text(value) if codec_of(type(value)) else str(value))


def ends_with(printed: str, value: Any, atol: float, *, any_order: bool = False) -> bool:
    """Return whether the last thing printed is `value`, to within `atol` in each number."""
    wanted = spelled(value)
    seen = tokens(printed)[-len(wanted) :] if wanted else []
    if any_order or isinstance(value, set | frozenset | dict):
        seen, wanted = sorted(seen, key=str), sorted(wanted, key=str)
    return len(seen) == len(wanted) and all(
        str(a) == str(b)
        or (isinstance(a, float) and isinstance(b, float) and isclose(a, b, abs_tol=atol))
        for a, b in zip(seen, wanted, strict=True)
    )


def prints_answer(case: Case) -> bool:
    """Return whether the call gave None, having printed what it should have returned."""
    printed = case.got.printed.strip()
    if not (printed and case.got.returned and case.got.value is None) or case.rule.raises:
        return False
    if not case.rule.needed:
        last = printed.splitlines()[-1]
        for text in (last, last.partition(":")[2], last.partition("=")[2]):
            with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
                value = ast.literal_eval(text.strip())
                return not case.rule.compare(value, None, case.arguments())
        return False
    sizes = [abs(token) for token in spelled(case.needed) if isinstance(token, float)]
    if isinstance(case.needed, nx.Graph) or not spelled(case.needed):
        return False
    is_whole = all(size.is_integer() for size in sizes)
    return ends_with(printed, case.needed, 0 if is_whole else 1e-3 * max(sizes))
