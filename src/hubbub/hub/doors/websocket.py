"""The WebSocket door, on the sans-I/O layer of websockets: that allows one write for a batch."""

from __future__ import annotations

import asyncio
import logging
import socket
from typing import TYPE_CHECKING

from websockets.frames import Close, Frame, Opcode
from websockets.http11 import Request
from websockets.protocol import State
from websockets.server import ServerProtocol

from hubbub.hub.doors import http
from hubbub.hub.doors.connection import Connection
from hubbub.protocol import limits

if TYPE_CHECKING:
    from hubbub.hub.commit_loop import CommitLoop

PING_SECONDS = 30
# The longest header that a client puts before a payload.
_HEADER_BYTES = 14
_DATA = (Opcode.TEXT, Opcode.BINARY, Opcode.CONT)
_PING = Frame(Opcode.PING, b"").serialize(mask=False)

_library_log = logging.getLogger("websockets.server")
_library_log.setLevel(logging.WARNING)


class WebSocketConnection(Connection):
    trusted = False

    def __init__(self, hub: CommitLoop, pages: http.Pages) -> None:
        super().__init__(hub)
        self._pages = pages
        self._protocol = ServerProtocol(max_size=hub.settings.frame_bytes, logger=_library_log)
        self._fragments = bytearray()
        self._unframed_bytes = 0
        self._upgraded = False
        self._heard = True
        self._last_words = b""
        self._pinger: asyncio.TimerHandle | None = None

    @staticmethod
    def wrap(payload: bytes) -> bytes:
        # The library's own serializer takes ten times as long, and this is all of a text frame.
        size = len(payload)
        if size < 126:
            return b"\x81%c%b" % (size, payload)
        if size < 65536:
            return b"\x81\x7e%b%b" % (size.to_bytes(2, "big"), payload)
        return b"\x81\x7f%b%b" % (size.to_bytes(8, "big"), payload)

    def farewell(self, code: int, reason: str) -> bytes:
        if self._last_words or not self._upgraded:
            return self._last_words
        return Frame(Opcode.CLOSE, Close(code, reason).serialize()).serialize(mask=False)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        # Each batch is one write already, and Nagle's algorithm would hold it for 40 ms.
        transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        super().connection_made(transport)

    def data_received(self, data: bytes) -> None:
        if self._last_words:
            return
        self._heard = True
        self._unframed_bytes += len(data)
        protocol, messages = self._protocol, []
        protocol.receive_data(data)
        for event in protocol.events_received():
            self._unframed_bytes = 0
            if isinstance(event, Request):
                self._handshake(event)
            elif isinstance(event, Frame) and event.opcode in _DATA:
                if event.fin and not self._fragments:
                    messages.append(bytes(event.data))
                    continue
                self._fragments += event.data
                if event.fin:
                    messages.append(bytes(self._fragments))
                    self._fragments = bytearray()
        if self._upgraded:
            self.received(messages)
        if not self.logged_in:
            self._check_login_size(messages)
        if protocol.writes:
            self._write_for_library()

    def connection_lost(self, exc: Exception | None) -> None:
        if self._pinger:
            self._pinger.cancel()
        super().connection_lost(exc)

    def _handshake(self, request: Request) -> None:
        response = http.respond(self._protocol, request, self._pages)
        self._protocol.send_response(response)
        if self._protocol.state is State.OPEN:
            self._upgraded = True
            self._pinger = self.hub.loop.call_later(PING_SECONDS, self._ping)

    def _check_login_size(self, messages: list[bytes]) -> None:
        pending = self._unframed_bytes + len(self._fragments) - _HEADER_BYTES
        first = len(messages[0]) if messages else 0
        if pending > self.frame_limit() or first > limits.LOGIN_FRAME_BYTES:
            self.close(1009, "too much before IDENTIFY")

    def _write_for_library(self) -> None:
        """Send its pongs and its handshake now, and its closing words after our last replies."""
        writes = self._protocol.data_to_send()
        if writes[-1]:
            self.queue(b"".join(writes))
            self.hub.flush()
        else:
            self._last_words = b"".join(writes)
            self.end_input()

    def _ping(self) -> None:
        # Silence is our own doing while we are not reading.
        if self._heard or not self.transport.is_reading():
            self._heard = False
            self.queue(_PING)
            self.hub.flush()
            self._pinger = self.hub.loop.call_later(PING_SECONDS, self._ping)
        else:
            self.transport.abort()
