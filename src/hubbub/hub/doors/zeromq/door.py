"""The endpoints at which the ZeroMQ door is open."""

import asyncio
import contextlib
import socket
from typing import NamedTuple

from hubbub.hub.commit_loop import CommitLoop, now_ms
from hubbub.hub.doors import listening
from hubbub.hub.doors.listening import BACKLOG
from hubbub.hub.doors.zeromq.peer import Peer
from hubbub.local.platform import ipc
from hubbub.protocol import endpoints
from hubbub.protocol.codec import Frame
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.times import iso

ENDPOINTS = 16


class _Opening(NamedTuple):
    server: asyncio.Task[asyncio.Server]
    opened_at: int


class ZeroMQDoor:
    def __init__(self, hub: CommitLoop) -> None:
        self._hub = hub
        self._open: dict[str, _Opening] = {}

    def endpoints(self) -> tuple[str, ...]:
        return tuple(self._open)

    def status(self) -> list[Frame]:
        return [
            {"endpoint": endpoint, "opened_at": iso(opening.opened_at)}
            for endpoint, opening in self._open.items()
        ]

    def open(self, endpoint: str) -> None:
        if endpoint in self._open:
            return
        if len(self._open) >= ENDPOINTS:
            raise HubbubError(
                "INVALID_SETTING",
                f"A hub has at most {ENDPOINTS} ZeroMQ endpoints. Close one first.",
                {"key": "endpoint", "limit": ENDPOINTS},
            )
        hub, listener = self._hub, _listen(endpoint)
        server = listening.serve(listener, lambda: Peer(hub, endpoint))
        self._open[endpoint] = _Opening(hub.loop.create_task(server), now_ms())

    def close(self, endpoint: str) -> None:
        place = endpoints.port_or_path(endpoint)
        if not (opening := self._open.pop(endpoint, None)):
            return
        if opening.server.done():
            opening.server.result().close()
        else:
            opening.server.add_done_callback(lambda server: server.result().close())
        if isinstance(place, str):
            with contextlib.suppress(OSError):
                ipc.remove_dead_socket(place)
        self._end_peers(endpoint)
        # A connection that was accepted just now becomes a peer a few rounds of the loop later.
        self._hub.loop.call_later(0.1, self._end_peers, endpoint)

    def _end_peers(self, endpoint: str) -> None:
        if endpoint not in self._open:
            for connection in list(self._hub.connections.values()):
                if type(connection) is Peer and connection.endpoint == endpoint:
                    connection.abandon()


def _listen(endpoint: str) -> socket.socket:
    place = endpoints.port_or_path(endpoint)
    try:
        if isinstance(place, str):
            return ipc.listen_at_path(place)
        listener = socket.create_server(("127.0.0.1", place), backlog=BACKLOG)
    except OSError as error:
        word = "path" if isinstance(place, str) else "port"
        cause = str(error.strerror).partition(" (")[0]
        raise HubbubError(
            "PORT_UNAVAILABLE",
            f"Cannot listen at {endpoint}: {cause}. Choose another {word}.",
            {"endpoint": endpoint, word: place},
        ) from error
    # Connections inherit this. asyncio would set it only on a socket whose `proto` says TCP.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
