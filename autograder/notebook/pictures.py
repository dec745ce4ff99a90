"""Pictures from students. Their framing is checked, and their pixels are never decoded here."""

import base64
import struct
import zlib
from collections.abc import Iterable

MAX_PICTURES = 8  # for one answer
MAX_BASE64 = 4_000_000  # characters in those together, which is 3 MB
_MAX_PIXELS = 50_000_000
_JPEG_FRAMES = (0xC0, 0xC1, 0xC2)


def checked(pictures: Iterable[str]) -> list[str]:
    """Return a data URL for each base64 text that is a PNG or JPEG, up to the limits."""
    urls: list[str] = []
    room = MAX_BASE64
    for text in pictures:
        if len(urls) < MAX_PICTURES and len(text) <= room and (url := _data_url(text)):
            urls.append(url)
            room -= len(text)
    return urls


def _data_url(text: str) -> str:
    try:
        data = base64.b64decode("".join(text.split()), validate=True)
        kind = "png" if data.startswith(b"\x89PNG\r\n\x1a\n") else "jpeg"
        width, height = _png_size(data) if kind == "png" else _jpeg_size(data)
    except (ValueError, struct.error):
        return ""
    fits = 0 < width * height <= _MAX_PIXELS
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}" if fits else ""


def _png_size(data: bytes) -> tuple[int, ...]:
    at, kinds = 8, []
    while at < len(data):
        length, kind = struct.unpack_from(">I4s", data, at)
        end = at + 8 + length
        if struct.unpack_from(">I", data, end) != (zlib.crc32(data[at + 4 : end]),):
            raise ValueError
        kinds.append(kind)
        at = end + 4
    if kinds[:1] != [b"IHDR"] or b"IDAT" not in kinds or kinds[-1] != b"IEND":
        raise ValueError
    return struct.unpack_from(">II", data, 16)


def _jpeg_size(data: bytes) -> tuple[int, ...]:
    at = 2
    while data.startswith(b"\xff\xd8") and data[at : at + 1] == b"\xff":
        marker, length = struct.unpack_from(">BH", data, at + 1)
        if marker in _JPEG_FRAMES and b"\xff\xd9" in data[at:]:
            return struct.unpack_from(">HH", data, at + 5)
        at += 2 + length
    raise ValueError
