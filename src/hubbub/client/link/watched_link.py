"""The blocking link to one of a cluster's hubs, which breaks soon after the hub goes silent."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Iterator

from hubbub.client.link import silence
from hubbub.client.link.request import LinkBrokenError
from hubbub.client.link.websocket import WebSocketLink


class WatchedLink(WebSocketLink):
    def __init__(self, url: str, timeout: float, pin: str | None) -> None:
        super().__init__(url, timeout, pin, **silence.OPTIONS)
        self._silence = silence.Silence(self._websocket.protocol)
        self._closed = threading.Event()
        self._open.callback(self._closed.set)
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        while not self._closed.wait(silence.LOOK_SECONDS):
            if self._silence.look():
                self._cut()
                return

    def _framed(self, data: bytes) -> bytes | Iterator[bytes]:
        return self._pinged(data) if len(data) > silence.PIECE_BYTES else data

    def _pinged(self, data: bytes) -> Iterator[bytes]:
        pongs: deque[threading.Event] = deque()
        for piece in silence.pieces(data):
            yield piece
            pongs.append(self._websocket.ping(ack_on_close=True))
            if len(pongs) > silence.PIECES_AHEAD:
                pongs.popleft().wait()

    def _broken(self, closure: Exception) -> LinkBrokenError:
        return silence.broken(self._silence, closure)
