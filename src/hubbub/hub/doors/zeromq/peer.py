"""One DEALER's connection: its heartbeat, its native session and the names that it registered."""

import asyncio
import itertools
import secrets
from collections.abc import Callable

from hubbub.core.commands import ZEROMQ, Command
from hubbub.hub.commit_loop import CommitLoop
from hubbub.hub.doors.admission import too_large
from hubbub.hub.doors.connection import FRAMES_PER_TURN, Connection
from hubbub.hub.doors.zeromq import requests, zmtp
from hubbub.hub.doors.zeromq.identity import Identity
from hubbub.protocol import codec
from hubbub.protocol.errors import HubbubError, envelope

HEARTBEAT_SECONDS = 10.0
SILENCE_SECONDS = 30.0
NAMES_PER_CONNECTION = 32
_NO_TTL = bytes(2)
_PING_CONTEXT_BYTES = 16


class Peer(Connection):
    door = ZEROMQ

    def __init__(self, hub: CommitLoop, endpoint: str) -> None:
        super().__init__(hub)
        self.endpoint = endpoint
        self.identities: dict[str, Identity] = {}
        self._reader = zmtp.Reader(self._limit_after)
        self._ready = False
        self._heard_at = hub.loop.time()
        self._heartbeat: asyncio.TimerHandle | None = None
        self._pings = itertools.count()
        self._on_arrival: dict[bytes, Callable[[], None]] = {}

    @staticmethod
    def wrap(payload: bytes) -> bytes:
        return zmtp.message(b"", b"", b"native", payload)

    # From the socket.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        # No time limit on the login: a DEALER would only come again, and the heartbeat watches it.
        self.set_timer(0, None)
        self.transport.write(zmtp.GREETING)
        self._heartbeat = self.hub.loop.call_later(HEARTBEAT_SECONDS, self._beat)

    def connection_lost(self, exc: Exception | None) -> None:
        if self._heartbeat:
            self._heartbeat.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._ready:
            self._heard_at = self.hub.loop.time()
        try:
            for item in self._reader.feed(data):
                if isinstance(item, zmtp.Control):
                    self._obey(item)
                elif not self._ready:
                    raise zmtp.NotZmtpError
                elif item.length == zmtp.FRAMES and item.frames[2] == b"native":
                    self.received([too_large(item.excess[1]) if item.excess else item.frames[3]])
                else:
                    # It shares the queue, so that answers keep the order of the requests.
                    self.received([item])  # type: ignore[list-item]
        except zmtp.NotZmtpError:
            self.transport.abort()
        self.hub.flush()

    def _limit_after(self, frames: list[bytes]) -> int:
        if len(frames) < zmtp.FRAMES - 1:
            return requests.LABEL_BYTES
        if frames[2] == b"native":
            return self.frame_limit()
        return requests.payload_limit(frames[2], self.hub.settings.rules.message_bytes)

    def _obey(self, control: zmtp.Control) -> None:
        if not self._ready:
            if control.name != b"READY":
                raise zmtp.NotZmtpError
            # Its routing id is among the properties. The connection tells peers apart instead.
            self._ready = True
            self.queue(zmtp.READY)
        elif control.name == b"PING":
            self.queue(zmtp.control(b"PONG", control.data[len(_NO_TTL) :][:_PING_CONTEXT_BYTES]))
        elif control.name == b"PONG" and (arrived := self._on_arrival.pop(control.data, None)):
            arrived()

    def _beat(self) -> None:
        loop = self.hub.loop
        left = self._heard_at + SILENCE_SECONDS - loop.time()
        if left <= 0:
            self.transport.abort()
        elif self._reader.answers_pings or not self._ready:
            self._heartbeat = loop.call_later(min(left, HEARTBEAT_SECONDS), self._beat)
            if self._ready:
                self.queue(zmtp.control(b"PING", _NO_TTL))
                self.hub.flush()

    # To the core.

    def take(self, batch: list[Command]) -> int:
        backlog = self._backlog
        if self.is_answering or not backlog or type(backlog[0]) is not zmtp.Multipart:
            return super().take(batch)
        size = 0
        for _ in range(min(len(backlog), FRAMES_PER_TURN)):
            parts = backlog[0]
            if type(parts) is not zmtp.Multipart:
                break
            try:
                command = self._command(parts, first=not size)
            except HubbubError as error:
                # Its answer must not overtake those of the commands just taken.
                if size:
                    break
                self.say_error(parts.frames[1] if parts.length > 1 else b"", error)
                command = None
            if size and not command:
                break
            backlog.popleft()
            if command:
                batch.append(command)
                size += sum(map(len, parts.frames))
                if parts.frames[2] == b"register":
                    break
        if backlog or self._input_ended:
            self.hub.has_input(self)
        else:
            self.transport.resume_reading()
        return size

    def _command(self, parts: zmtp.Multipart, first: bool) -> Command | None:
        """Return what a message asks of the core. Only the `first` of a turn is answered here."""
        destination, source, kind, payload = requests.texts(parts)
        if kind == "ack":
            return None
        name = source.removeprefix("@")
        identity = self.identities.get(name.lower())
        if kind == "register":
            return self._register(name, identity, requests.options(payload)) if first else None
        if not identity:
            raise HubbubError(
                "IDENTITY_NOT_REGISTERED",
                f"This connection has not registered {source!r}. Send `register` first, "
                "and again after the hub restarts.",
                {"name": source},
            )
        request = requests.request(destination, kind, payload)
        return Command(identity.number, request, secrets.randbits(128), ZEROMQ)

    def _register(
        self, name: str, known: Identity | None, options: requests.Options
    ) -> Command | None:
        if known:
            known.registered(options)
            return None
        if len(self.identities) >= NAMES_PER_CONNECTION:
            raise HubbubError(
                "LIMIT_REACHED",
                f"A connection holds at most {NAMES_PER_CONNECTION} names. Open another.",
                {"limit": NAMES_PER_CONNECTION},
            )
        identity = self.identities[name.lower()] = Identity(self, name, options)
        return Command(identity.number, identity.login(), secrets.randbits(128), ZEROMQ)

    def _disconnect(self) -> None:
        for identity in list(self.identities.values()):
            identity.end()
        super()._disconnect()

    # To the socket.

    def say(self, destination: bytes, source: bytes, kind: bytes, payload: bytes) -> None:
        self.queue(zmtp.message(destination, source, kind, payload))

    def say_error(self, source: bytes, error: HubbubError) -> None:
        name = source.decode(errors="replace").encode()
        self.say(name, b"hub", b"error", codec.encode(envelope(error)))

    def on_arrival(self, arrived: Callable[[], None]) -> None:
        """Call `arrived` once the peer's ZeroMQ library has all that is queued now.

        It answers a PING only after it has taken in what came before, and not at its high-water
        mark. For a peer that knows no PING, it is enough that the kernel has the bytes.
        """
        context = b"%d" % next(self._pings)
        self._on_arrival[context] = arrived
        if self._reader.answers_pings:
            self.queue(zmtp.control(b"PING", _NO_TTL + context))
        self._bulk_bytes = sum(map(len, self.out)) + self.transport.get_write_buffer_size()

    def _drained(self) -> None:
        super()._drained()
        if not (self._reader.answers_pings or self.out):
            waiting, self._on_arrival = self._on_arrival, {}
            for arrived in waiting.values():
                arrived()
        if self._backlog or self._input_ended:
            self.hub.has_input(self)
