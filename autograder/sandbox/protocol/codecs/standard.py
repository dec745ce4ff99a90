"""Values from Python's own library."""

import datetime as dt
from collections import ChainMap, Counter, OrderedDict, defaultdict, deque
from decimal import Decimal
from fractions import Fraction
from pathlib import Path, PurePosixPath
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from autograder.sandbox.protocol.codecs.base import (
    Codec,
    Source,
    UnsupportedError,
    pairs,
    refill,
    register,
    require,
)

_MAX_RANGE = 10**7  # a longer one is free to send, but not to turn into a list
_MAX_DIGITS = 10_000
_FACTORIES = {kind.__name__: kind for kind in (int, float, str, bool, list, set, dict, Counter)}


def _fields(names: str) -> Any:
    return lambda value: [getattr(value, name) for name in names.split()]


def _items(mapping: Any) -> list[Any]:
    return [item for pair in mapping.items() for item in pair]


def _take(whole: Any, axis: int, kept: list[int]) -> Any:
    """Return the `kept` items in a copy, which keeps the container's default or greatest length."""
    is_mapping, part = isinstance(whole, dict), whole.copy()
    items = list(whole.items() if is_mapping else whole)
    refill(part, (dict if is_mapping else list)(items[at] for at in kept))
    return part


def _defaultdict_source(mapping: "defaultdict[Any, Any]", source: Source) -> str:
    factory = _defaultdict_parts(mapping)[0]
    name = factory if type(factory) is str else source(factory)
    name = "collections.Counter" if name == "Counter" else name
    return f"collections.defaultdict({name}, {source(dict(mapping))})"


def _range_parts(numbers: range) -> list[int]:
    if numbers[_MAX_RANGE:]:
        raise UnsupportedError
    return [numbers.start, numbers.stop, numbers.step]


def _range(*parts: int) -> range:
    require(not range(*parts)[_MAX_RANGE:])
    return range(*parts)


def _decimal(text: str) -> Decimal:
    require(type(text) is str and len(text) < _MAX_DIGITS)
    number = Decimal(text)
    require(not number.is_snan() and abs(number.adjusted()) < _MAX_DIGITS)
    return number


def _fraction(top: int, bottom: int) -> Fraction:
    require(type(top) is type(bottom) is int)
    return Fraction(top, bottom)


def _defaultdict_parts(mapping: "defaultdict[Any, Any]") -> list[Any]:
    factory: Any = mapping.default_factory
    is_known = isinstance(factory, type) and _FACTORIES.get(factory.__name__) is factory
    return [factory.__name__ if is_known else factory, *_items(mapping)]


def _defaultdict(factory: Any, *items: Any) -> "defaultdict[Any, Any]":
    return defaultdict(_FACTORIES[factory] if type(factory) is str else factory, pairs(items))


def _bytearray(content: bytes) -> bytearray:
    require(type(content) is bytes)
    return bytearray(content)


def _moment(kind: Any, fields: str) -> Codec:
    return Codec(
        parts=_fields(f"fold {fields} hour minute second microsecond tzinfo"),
        build=lambda fold, *others: kind(*others, fold=fold),
        imports="import datetime",
    )


def _mapping(kind: Any) -> Codec:
    return Codec(
        parts=_items,
        build=lambda *items: kind(pairs(items)),
        source=lambda value, source: f"collections.{kind.__name__}({source(dict(value))})",
        take=_take,
        imports="import collections",
        plain=dict,
        update=refill,
        is_container=True,
    )


register("builtins.range", Codec(parts=_range_parts, build=_range, plain=list))
register("builtins.slice", Codec(parts=_fields("start stop step"), build=slice))
register("builtins.ellipsis", Codec(parts=lambda _: [], build=lambda: ...))
register("builtins.NotImplementedType", Codec(parts=lambda _: [], build=lambda: NotImplemented))
register("builtins.bytearray", Codec(parts=lambda b: [bytes(b)], build=_bytearray, update=refill))
register(
    "decimal.Decimal",
    Codec(
        parts=lambda d: [str(d)], build=_decimal, plain=float, imports="from decimal import Decimal"
    ),
)
register(
    "fractions.Fraction",
    Codec(
        parts=_fields("numerator denominator"),
        build=_fraction,
        plain=float,
        imports="from fractions import Fraction",
    ),
)
register(
    "datetime.date",
    Codec(parts=_fields("year month day"), build=dt.date, imports="import datetime"),
)
register("datetime.time", _moment(dt.time, ""))
register("datetime.datetime", _moment(dt.datetime, "year month day"))
register(
    "datetime.timedelta",
    Codec(
        parts=_fields("days seconds microseconds"), build=dt.timedelta, imports="import datetime"
    ),
)
register(
    "datetime.timezone",
    Codec(parts=lambda zone: zone.__getinitargs__(), build=dt.timezone, imports="import datetime"),
)
register(
    "zoneinfo.ZoneInfo", Codec(parts=_fields("key"), build=ZoneInfo, imports="import zoneinfo")
)
register("uuid.UUID", Codec(parts=_fields("hex"), build=UUID, imports="from uuid import UUID"))
for _kind in (type(Path()), PurePosixPath):
    register(
        f"pathlib.{_kind.__name__}",
        Codec(
            parts=lambda path: [str(path)],
            build=_kind,
            imports=f"from pathlib import {_kind.__name__}",
        ),
    )
register("collections.OrderedDict", _mapping(OrderedDict))
register("collections.Counter", _mapping(Counter))
register(
    "collections.defaultdict",
    Codec(
        parts=_defaultdict_parts,
        build=_defaultdict,
        source=_defaultdict_source,
        take=_take,
        imports="import collections",
        plain=dict,
        update=refill,
        is_container=True,
    ),
)
register(
    "collections.deque",
    Codec(
        parts=lambda queue: [queue.maxlen, *queue],
        build=lambda maxlen, *items: deque(items, maxlen),
        source=lambda queue, source: f"collections.deque({source(list(queue))}, {queue.maxlen})",
        take=_take,
        imports="import collections",
        plain=list,
        update=refill,
        is_container=True,
    ),
)
register(
    "collections.ChainMap",
    Codec(
        parts=lambda chain: chain.maps,
        build=ChainMap,
        source=lambda chain, source: f"collections.ChainMap(*{source(chain.maps)})",
        imports="import collections",
        plain=dict,
        is_container=True,
    ),
)
