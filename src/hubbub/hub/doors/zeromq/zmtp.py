"""A ROUTER's side of ZeroMQ's wire protocol: ZMTP 3.1 (RFC 37) with the NULL mechanism. No I/O.

libzmq's own ROUTER will not do. It ignores or displaces a peer whose routing id is in use, buffers
any number of frames of one message, and hangs up without a word on a frame that is too long.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

_MORE, _LONG, _COMMAND = 1, 2, 4
_GREETING_BYTES = 64
_MECHANISM = b"NULL".ljust(20, b"\0")
_COMMAND_BYTES = 4096
FRAMES = 4


class NotZmtpError(Exception):
    """The peer speaks something else, so no frame can tell it what is wrong."""


class Control(NamedTuple):
    name: bytes
    data: bytes


class Multipart(NamedTuple):
    """The first four frames of a message, of which one that was too long is empty."""

    frames: list[bytes]
    length: int
    # The index and the limit of the first frame that was too long.
    excess: tuple[int, int] | None


def _frame(flags: int, body: bytes) -> bytes:
    if len(body) < 256:
        return bytes((flags, len(body))) + body
    return bytes((flags | _LONG,)) + len(body).to_bytes(8, "big") + body


def message(*frames: bytes) -> bytes:
    return b"".join([*(_frame(_MORE, each) for each in frames[:-1]), _frame(0, frames[-1])])


def control(name: bytes, data: bytes) -> bytes:
    return _frame(_COMMAND, bytes((len(name),)) + name + data)


GREETING = (b"\xff" + bytes(7) + b"\x01\x7f\x03\x01" + _MECHANISM).ljust(_GREETING_BYTES, b"\0")
READY = control(b"READY", b"\x0bSocket-Type" + (6).to_bytes(4, "big") + b"ROUTER")


class Reader:
    """Cuts a peer's bytes into messages. What is over a limit is passed over, never kept."""

    def __init__(self, limit_after: Callable[[list[bytes]], int]) -> None:
        self.greeted = False
        self.answers_pings = False
        self._limit_after = limit_after
        self._buffer = bytearray()
        self._skip = 0
        self._frames: list[bytes] = []
        self._length = 0
        self._excess: tuple[int, int] | None = None

    def feed(self, data: bytes) -> Iterator[Control | Multipart]:
        skipped = min(self._skip, len(data))
        self._skip -= skipped
        buffer = self._buffer
        buffer += data[skipped:]
        if not (self.greeted or self._take_greeting()):
            return
        while buffer and len(buffer) >= (start := 9 if buffer[0] & _LONG else 2):
            flags, size = buffer[0], int.from_bytes(buffer[1:start], "big")
            if flags > _MORE | _LONG | _COMMAND or (flags & _COMMAND and size > _COMMAND_BYTES):
                raise NotZmtpError
            limit = size if flags & _COMMAND else self._limit()
            if size > limit:
                body, self._skip = b"", max(0, start + size - len(buffer))
                self._excess = self._excess or (self._length, limit)
            elif len(buffer) < start + size:
                return
            else:
                body = bytes(buffer[start : start + size])
            del buffer[: start + size]
            if flags & _COMMAND:
                end = 1 + body[0] if body else 0
                yield Control(body[1:end], body[end:])
                continue
            self._length += 1
            if self._length <= FRAMES:
                self._frames.append(body)
            if not flags & _MORE:
                whole = Multipart(self._frames, self._length, self._excess)
                self._frames, self._length, self._excess = [], 0, None
                yield whole

    def _limit(self) -> int:
        return self._limit_after(self._frames) if self._length < FRAMES else 0

    def _take_greeting(self) -> bool:
        buffer = self._buffer
        if buffer[0] != 0xFF or (len(buffer) > 10 and buffer[10] < 3):
            raise NotZmtpError
        if len(buffer) < _GREETING_BYTES:
            return False
        if buffer[12:32] != _MECHANISM:
            raise NotZmtpError
        self.greeted, self.answers_pings = True, (buffer[10], buffer[11]) >= (3, 1)
        del buffer[:_GREETING_BYTES]
        return True
