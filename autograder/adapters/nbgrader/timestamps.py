"""Reads the times that nbgrader writes into folder names and timestamp.txt."""

import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from autograder.adapters.nbgrader.untrusted import FolderReading

TIMESTAMP = re.compile(r"(\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:\.\d+)?) ?(Z|[+-][\d:]+|[A-Za-z_/]*)")


def stamped_time(contents: FolderReading, zone: ZoneInfo) -> datetime | None:
    text = contents.files.get("timestamp.txt", b"")[:100].decode("utf-8-sig", errors="replace")
    return parse_timestamp(text.strip(), zone)


def parse_timestamp(text: str, zone: ZoneInfo) -> datetime | None:
    """nbgrader's timestamp. An abbreviation is ambiguous unless it is UTC or the course's own."""
    if not (found := TIMESTAMP.match(text)):
        return None
    clock, suffix = found.groups()
    try:
        moment = datetime.fromisoformat(clock)
        if not 1970 < moment.year < 3000:
            return None
        if suffix in ("", "Z", "UTC", "GMT"):
            return moment.replace(tzinfo=UTC)
        if suffix[0] in "+-":
            return datetime.fromisoformat(clock + suffix).astimezone(UTC)
        if "/" in suffix:
            return moment.replace(tzinfo=ZoneInfo(suffix)).astimezone(UTC)
    except (ValueError, KeyError, OSError):
        return None
    readings = (moment.replace(tzinfo=zone, fold=fold) for fold in (0, 1))
    return next((local.astimezone(UTC) for local in readings if local.tzname() == suffix), None)
