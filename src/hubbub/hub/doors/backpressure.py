"""Chunks on their way into one connection. Their senders wait until its socket has taken them."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING

from hubbub.core.effects import Relay
from hubbub.protocol import limits
from hubbub.protocol.codec import Frame
from hubbub.protocol.errors import HubbubError

if TYPE_CHECKING:
    from hubbub.hub.doors.connection import Connection

# Each sender has one chunk under way, so it takes many senders to reach this.
UNSENT_CHUNK_BYTES = 16 * 1024 * 1024
RETRY_SECONDS = 0.25


class Backpressure:
    def __init__(self, receiver: Connection) -> None:
        self._receiver = receiver
        self._senders: list[Connection] = []
        self._timer: asyncio.TimerHandle | None = None
        self.bytes = 0

    def add(self, sender: Connection | None, size: int) -> None:
        self.bytes += size
        if sender:
            sender.held = True
            self._senders.append(sender)
        # A receiver that never reads must not silence its senders for ever.
        self._timer = self._timer or self._receiver.hub.loop.call_later(
            limits.RECEIVE_SECONDS, self._receiver.transport.abort
        )

    def release(self) -> None:
        self._receiver.backpressure = None
        if self._timer:
            self._timer.cancel()
        for sender in self._senders:
            sender.held = False
            sender.hub.has_input(sender)


def relay(chunk: Relay, connections: dict[int, Connection]) -> None:
    sender, receiver = connections.get(chunk.command.session), connections.get(chunk.session)
    try:
        pass_on(chunk.frame, sender, receiver)
    except HubbubError as error:
        if sender:
            sender.refuse(chunk.command.request, error)
    else:
        if sender:
            sender.reply(chunk.command, {"type": "ACK"})


def pass_on(frame: Frame, sender: Connection | None, receiver: Connection | None) -> None:
    if not receiver or receiver.transport.is_closing():
        raise HubbubError("PARTNER_ABSENT", "The receiver has just left. Offer the files again.")
    waiting = receiver.backpressure = receiver.backpressure or Backpressure(receiver)
    if waiting.bytes >= UNSENT_CHUNK_BYTES:
        raise HubbubError(
            "RATE_LIMITED",
            "The receiver has yet to read earlier chunks. Send this one again in a moment.",
            {"retry_after": RETRY_SECONDS},
        )
    receiver.tell(frame)
    waiting.add(sender, len(receiver.out[-1]))
