"""Reads the times that nbgrader writes into folder names and timestamp.txt."""

import json
import re
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo

from autograder.adapters.nbgrader.untrusted import FolderReading

_PLACE = re.compile(r"\[?\b([A-Za-z]+/[A-Za-z][\w/+-]*)\]?")  # Europe/Berlin
_BEFORE_OFFSET = re.compile(r"(?:UTC|GMT) ?(?=[+-]\d)")  # dateutil reads UTC+2 as two hours behind
_RANDOM_END = re.compile(r"(?<=[A-Za-z])\+.*|\+[^+]{6,}$", re.DOTALL)
_USUAL = re.compile(r"(2\d{3}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{6}) UTC")  # as nbgrader writes it
_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 3))


def stamp_text(contents: FolderReading) -> str:
    content = contents.files.get("timestamp.txt", b"")[:200]
    return content.decode(json.detect_encoding(content), errors="replace").strip()


def stamped_time(contents: FolderReading, zone: ZoneInfo) -> datetime | None:
    return parse_timestamp(stamp_text(contents), zone)


def named_stamp(rest: str) -> str:
    """Return the timestamp in what follows STUDENT+ASSIGNMENT+ in a folder's name."""
    return _RANDOM_END.sub("", rest)


def holds_time(text: str) -> bool:
    """Tell whether the text is a time at all, though perhaps an ambiguous one."""
    return _parse(_PLACE.sub("", text), dayfirst=False)[0] is not None


def parse_timestamp(text: str, zone: ZoneInfo, unzoned: tzinfo = UTC) -> datetime | None:
    """Read any spelling that dateutil does, or return None if it could mean two times.

    That is so for 01/02/2027, and for an abbreviation other than UTC or `zone`'s own.
    """
    if usual := _USUAL.fullmatch(text):
        with suppress(ValueError):
            return datetime.fromisoformat(f"{usual[1]}Z")
    place, text = _PLACE.search(text), _PLACE.sub("", text)
    clock, abbreviation = _parse(text, dayfirst=False)
    if clock is None:
        return None
    if not re.match(r"\s*\d{4}", text) and _parse(text, dayfirst=True)[0] != clock:
        return None
    try:
        if clock.tzinfo:
            return clock.astimezone(UTC)
        if place or not abbreviation:
            return clock.replace(tzinfo=ZoneInfo(place[1]) if place else unzoned).astimezone(UTC)
    except (ValueError, KeyError, OSError):
        return None
    readings = (clock.replace(tzinfo=zone, fold=fold) for fold in (0, 1))
    fits = (local for local in readings if (local.tzname() or "").upper() == abbreviation)
    return next((local.astimezone(UTC) for local in fits), None)


def _parse(text: str, *, dayfirst: bool) -> tuple[datetime | None, str]:
    """Return the time, with a zone only if it has an offset, and its zone's abbreviation."""
    from dateutil import parser, tz

    names = [""]

    def zone_of(name: str | None, offset: int | None) -> tzinfo | None:
        names.append(name or "")
        return None if offset is None else tz.tzoffset(None, offset)

    text = _BEFORE_OFFSET.sub(" ", text[:100].upper())
    try:
        first, second = (
            parser.parse(text, default=default, dayfirst=dayfirst, tzinfos=zone_of)
            for default in _DEFAULTS
        )
        is_whole = first == second  # nothing was filled in from the defaults
    except (ValueError, ArithmeticError):
        return None, ""
    return (first if is_whole and 1970 < first.year < 3000 else None), names[-1]
