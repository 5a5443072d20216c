"""Whole frames over one connection, under asyncio. A link raises LinkBrokenError."""

from __future__ import annotations

import asyncio
import functools
import socket
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, Protocol

from hubbub.client.link import silence
from hubbub.client.link.handshake import Handshake
from hubbub.client.link.request import LinkBrokenError, seconds_until
from hubbub.client.link.session import Session
from hubbub.local import launch
from hubbub.local.platform.ipc import Dialled
from hubbub.protocol import endpoints, limits
from hubbub.protocol.errors import HubbubError

if TYPE_CHECKING:
    from websockets.asyncio.client import ClientConnection

LONGEST_LINE = limits.frame_bytes(limits.MOST_MESSAGE_BYTES, limits.MOST_ATTACHMENT_BYTES)


class AsyncLink(Protocol):
    async def send(self, data: bytes) -> None: ...
    async def receive(self) -> bytes: ...
    async def close(self) -> None: ...


async def log_in(session: Session, handshake: Handshake) -> AsyncLink:
    link = await _open(session, handshake.seconds)
    try:
        for step in handshake.steps():
            if isinstance(step, bytes):
                await link.send(step)
            elif step:
                await asyncio.to_thread(step)
            else:
                handshake.hear(await _receive_within(link, seconds_until(handshake.deadline)))
    except BaseException:
        await link.close()
        raise
    return link


async def _receive_within(link: AsyncLink, timeout: float) -> bytes:
    # Not wait_for, which before Python 3.12 can swallow the cancellation that closes the client.
    arrival = asyncio.ensure_future(link.receive())
    try:
        await asyncio.wait([arrival], timeout=timeout)
        if not arrival.done():
            raise TimeoutError
        return arrival.result()
    finally:
        arrival.cancel()


async def _open(session: Session, timeout: float) -> AsyncLink:
    if session.url and endpoints.is_zeromq(session.url):
        raise HubbubError(
            "INVALID_SETTING",
            f"Only the blocking Client can use the ZeroMQ door at {session.url}. "
            "Leave out `url` and HUBBUB_URL to reach the same hub through its local socket.",
            {"url": session.url},
        )
    if address := session.address:
        from websockets.asyncio.client import connect

        from hubbub.client.link.websocket import options, reaching

        with reaching(address):
            try:
                watched = bool(session.failover)
                changed = silence.OPTIONS if watched else {}
                opening = connect(address, **options(address, timeout, session.pin) | changed)
                return AsyncWebSocketLink(await opening, watched)
            except asyncio.TimeoutError:
                # They are two classes in Python 3.10.
                raise TimeoutError from None
    connection = await _connect_locally(session, timeout)
    return AsyncLocalLink(*await asyncio.open_connection(sock=connection, limit=LONGEST_LINE))


async def _connect_locally(session: Session, timeout: float) -> socket.socket:
    connect = functools.partial(launch.connect, session.home, timeout, start=session.may_start)
    attempt = asyncio.get_running_loop().run_in_executor(None, connect)
    try:
        return socket.socket(fileno=(await asyncio.shield(attempt)).detach())
    except asyncio.CancelledError:
        # A thread cannot be cancelled, so the socket that it brings back is closed.
        attempt.add_done_callback(_discard)
        raise


def _discard(attempt: asyncio.Future[Dialled]) -> None:
    if not attempt.cancelled() and attempt.exception() is None:
        attempt.result().close()


class AsyncLocalLink:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    async def send(self, data: bytes) -> None:
        try:
            self._writer.write(data + b"\n")
            await self._writer.drain()
        except OSError as error:
            raise LinkBrokenError("the hub hung up") from error

    async def receive(self) -> bytes:
        try:
            return await self._reader.readuntil(b"\n")
        except (OSError, asyncio.IncompleteReadError, asyncio.LimitOverrunError) as error:
            raise LinkBrokenError("the hub hung up") from error

    async def close(self) -> None:
        # Not close(), which waits for the hub to take what is still unwritten.
        self._writer.transport.abort()
        await asyncio.gather(self._writer.wait_closed(), return_exceptions=True)


class AsyncWebSocketLink:
    def __init__(self, websocket: ClientConnection, watched: bool) -> None:
        from websockets.exceptions import ConnectionClosed

        self._websocket = websocket
        self._closed_error = ConnectionClosed
        self._silence = silence.Silence(websocket.protocol) if watched else None
        self._watcher = self._silence and asyncio.create_task(self._watch(self._silence))

    async def send(self, data: bytes) -> None:
        try:
            in_pieces = self._silence and len(data) > silence.PIECE_BYTES
            await self._websocket.send(self._pinged(data) if in_pieces else data, text=True)
        except self._closed_error as error:
            raise silence.broken(self._silence, error) from error

    async def receive(self) -> bytes:
        try:
            return await self._websocket.recv(decode=False)
        except self._closed_error as error:
            raise silence.broken(self._silence, error) from error

    async def close(self) -> None:
        if self._watcher:
            self._watcher.cancel()
        # A polite close would queue behind whatever the hub has not taken.
        if self._websocket.transport.get_write_buffer_size():
            self._websocket.transport.abort()
        await self._websocket.close()

    async def _pinged(self, data: bytes) -> AsyncIterator[bytes]:
        for piece in silence.pieces(data):
            yield piece
            await self._websocket.ping()

    async def _watch(self, quiet: silence.Silence) -> None:
        while not quiet.is_too_long:
            await asyncio.sleep(silence.LOOK_SECONDS)
            quiet.look()
        self._websocket.transport.abort()
