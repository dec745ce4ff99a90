"""Typed messages over a socket, each prefixed with its length."""

import socket
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import msgspec

Incoming = TypeVar("Incoming")
_HEADER = 4
_ENCODER = msgspec.msgpack.Encoder()


class ChannelError(Exception):
    """The other side sent something that is not a message."""


class Channel(Generic[Incoming]):
    def __init__(
        self,
        connection: socket.socket,
        decoder: "msgspec.msgpack.Decoder[Incoming]",
        max_bytes: int = 1 << 31,
    ) -> None:
        self.socket = connection
        self._decoder = decoder
        self._max_bytes = max_bytes
        self._buffer = bytearray()

    def send(self, message: Any) -> None:
        self.socket.sendall(frame(message))

    def ask_for_process(self, request: Any) -> tuple[int, socket.socket]:
        """Send a request, and return the pid and socket from `send_process`, or raise EOFError."""
        self.send(request)
        pid, descriptors, _, _ = socket.recv_fds(self.socket, 8, 1)
        if not descriptors:
            raise EOFError
        return int.from_bytes(pid), socket.socket(fileno=descriptors[0])

    def send_process(self, pid: int, connection: socket.socket) -> None:
        """Hands over the connection to a new process."""
        socket.send_fds(self.socket, [pid.to_bytes(8)], [connection.fileno()])

    def has_data(self) -> bool:
        """Return whether part of a message has been read already, which polling would not show."""
        return bool(self._buffer)

    def receive(self, wait: Callable[[], None] = lambda: None) -> Incoming:
        """Return the next message, or raise EOFError. `wait` precedes each read, and may raise."""
        buffer = self._buffer
        if len(buffer) < _HEADER:
            self._fill(_HEADER, wait)
        end = _HEADER + int.from_bytes(buffer[:_HEADER])
        if end > self._max_bytes:
            raise ChannelError("the message is too long")
        if len(buffer) < end:
            self._fill(end, wait)
        payload = buffer[_HEADER:end]
        del buffer[:end]
        try:
            return self._decoder.decode(payload)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise ChannelError("the message is malformed") from error

    def _fill(self, size: int, wait: Callable[[], None]) -> None:
        while len(self._buffer) < size:
            wait()
            try:
                data = self.socket.recv(1 << 16)
            except ConnectionResetError:
                data = b""
            if not data:
                raise EOFError
            self._buffer += data


def frame(message: Any) -> bytearray:
    _ENCODER.encode_into(message, framed := bytearray(_HEADER), _HEADER)
    framed[:_HEADER] = (len(framed) - _HEADER).to_bytes(_HEADER)
    return framed
