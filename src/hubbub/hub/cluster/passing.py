"""Typing and file chunks for another hub's sessions. They go by core NATS and are never stored."""

from __future__ import annotations

import asyncio
import json
import secrets
from typing import TYPE_CHECKING

from nats.aio.msg import Msg

from hubbub.core.effects import Relay, Tell
from hubbub.hub.cluster.members import TERM_SHIFT
from hubbub.hub.cluster.stream import TROUBLE, Stream
from hubbub.hub.doors import backpressure
from hubbub.protocol import codec, limits
from hubbub.protocol.errors import HubbubError

if TYPE_CHECKING:
    from hubbub.hub.cluster.loop import ClusterLoop

# Chunks whose last part never came are dropped, the oldest first.
UNFINISHED_CHUNKS = 32
DRAIN_POLL_SECONDS = 0.005


class Passing:
    def __init__(self, hub: ClusterLoop, stream: Stream) -> None:
        self._hub, self._stream = hub, stream
        self._parts: dict[str, bytearray] = {}

    async def listen(self, name: str) -> None:
        await self._stream.client.subscribe(self._stream.subject("to", name, ">"), cb=self._hear)

    def _subject(self, session: int, *words: str) -> str | None:
        hubs = self._hub.members.hubs
        name = next((each for each in hubs if hubs[each].term == session >> TERM_SHIFT), None)
        return name and self._stream.subject("to", name, session, *words)

    async def tell(self, effect: Tell) -> None:
        data = codec.encode(effect.frame)
        for session in effect.sessions:
            if session not in self._hub.connections and (subject := self._subject(session, "tell")):
                try:
                    await self._stream.client.publish(subject, data)
                except TROUBLE:
                    return

    async def relay(self, chunk: Relay) -> None:
        """Answer the sender, who is held meanwhile, once the receiver's socket has the chunk."""
        refusal: list[str] = [
            "PARTNER_ABSENT",
            "The receiver's hub has gone. Offer the files again.",
        ]
        data, room, client = codec.encode(chunk.frame), self._stream.room, self._stream.client
        if subject := self._subject(chunk.session, secrets.token_hex(8)):
            try:
                *first, last = (data[at : at + room] for at in range(0, len(data), room))
                for part in first:
                    await client.publish(subject, part)
                answer = await client.request(subject, last, limits.RECEIVE_SECONDS)
                refusal = json.loads(answer.data)
            except TROUBLE:
                pass
        if sender := self._hub.connections.get(chunk.command.session):
            sender.held = False
            if refusal:
                code, message = refusal
                sender.refuse(chunk.command.request, HubbubError(code, message))
            else:
                sender.reply(chunk.command, {"type": "ACK"})
            self._hub.has_input(sender)
            self._hub.flush()

    async def _hear(self, message: Msg) -> None:
        session, what = message.subject.split(".")[-2:]
        if what == "tell":
            if connection := self._hub.connections.get(int(session)):
                connection.tell(json.loads(message.data))
                self._hub.flush()
            return
        self._parts.setdefault(what, bytearray()).extend(message.data)
        if message.reply:
            self._hub.spawn(self._hand_over(int(session), self._parts.pop(what), message))
        elif len(self._parts) > UNFINISHED_CHUNKS:
            del self._parts[next(iter(self._parts))]

    async def _hand_over(self, session: int, data: bytearray, asked: Msg) -> None:
        receiver, refusal = self._hub.connections.get(session), []
        try:
            backpressure.pass_on(json.loads(data), None, receiver)
        except HubbubError as error:
            refusal = [error.code, error.message]
        except ValueError:
            refusal = ["PARTNER_ABSENT", "Part of a chunk was lost. Offer the files again."]
        self._hub.flush()
        while receiver and receiver.backpressure and not refusal:  # noqa: ASYNC110 (a slow reader only)
            await asyncio.sleep(DRAIN_POLL_SECONDS)
        try:
            await asked.respond(json.dumps(refusal).encode())
        except TROUBLE:
            return
