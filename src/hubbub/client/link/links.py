"""Whole frames over one blocking socket. A link raises LinkBrokenError or TimeoutError."""

from __future__ import annotations

from hubbub.client.link.request import LinkBrokenError, seconds_until

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Protocol

    from hubbub.local.platform.ipc import Dialled

    class Link(Protocol):
        def send(self, data: bytes, deadline: float) -> None: ...
        def receive(self, deadline: float) -> bytes: ...
        def close(self) -> None: ...


READ_BYTES = 64 * 1024
# A time-out of zero would make the socket non-blocking, which fails in other ways.
SHORTEST_SECONDS = 0.001


class LocalLink:
    """One frame a line, on the hub's private socket."""

    def __init__(self, connection: Dialled) -> None:
        self._socket = connection
        self._buffer = bytearray()

    def send(self, data: bytes, deadline: float) -> None:
        self._limit(deadline)
        try:
            self._socket.sendall(data + b"\n")
        except ConnectionError as error:
            raise LinkBrokenError("the hub hung up") from error

    def receive(self, deadline: float) -> bytes:
        searched = 0
        while (end := self._buffer.find(b"\n", searched)) < 0:
            searched = len(self._buffer)
            self._limit(deadline)
            try:
                self._buffer += self._socket.recv(READ_BYTES)
            except ConnectionError as error:
                raise LinkBrokenError("the hub hung up") from error
            if len(self._buffer) == searched:
                raise LinkBrokenError("the hub hung up")
        line = bytes(self._buffer[:end])
        del self._buffer[: end + 1]
        return line

    def close(self) -> None:
        self._socket.close()

    def _limit(self, deadline: float) -> None:
        self._socket.settimeout(max(seconds_until(deadline), SHORTEST_SECONDS))
