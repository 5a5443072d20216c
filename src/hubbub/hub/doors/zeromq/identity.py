"""One name that a bare client registered: a session of its own, which fetches the name's mail."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hubbub.core import directory, unguarded
from hubbub.core.commands import ZEROMQ, Command, Consumed, Disconnect, Reads
from hubbub.hub.doors.connection import Connection
from hubbub.hub.doors.zeromq.requests import Options
from hubbub.protocol import codec
from hubbub.protocol.codec import Frame
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.frames import (
    CreateChannel,
    Identify,
    Inbox,
    Join,
    Leave,
    Message,
    Read,
    Request,
)
from hubbub.protocol.version import REVISION

if TYPE_CHECKING:
    from hubbub.hub.doors.zeromq.peer import Peer

_STATUSES: dict[type[Request], str] = {
    CreateChannel: "created",
    Join: "joined",
    Leave: "left",
    Read: "read",
}


class Identity(Connection):
    """It has no socket. Its peer hands in its requests and writes what it has to say."""

    door = ZEROMQ

    def __init__(self, peer: Peer, name: str, options: Options) -> None:
        super().__init__(peer.hub)
        self.name = name
        self.native = True
        self.number = self.hub.add(self)
        self._peer = peer
        self._address = ""
        self._newest: str | None = None
        # One page at a time is being fetched or is on its way, which is the flow control.
        self._busy = False
        self._may_have_mail = False
        self._options = options

    def login(self) -> Identify:
        return Identify(self.name, native=REVISION, kind="script", register=True, events=True)

    def registered(self, options: Options) -> None:
        self._options = options
        self._acknowledge({"status": "registered", "identity": self.name, "id": self._address})
        way = "listens" if options.listen else "none"
        self.hub.submit(Command(self.number, Reads(way)))

    def end(self) -> None:
        if self.hub.connections.pop(self.number, None):
            self.hub.submit(Command(self.number, Disconnect()))
            self._peer.identities.pop(self.name.lower(), None)

    # From the core.

    def reply(self, command: Command, frame: Frame) -> None:
        request = command.request
        if type(request) is Identify:
            self._address = frame["agent_id"]
            self.registered(self._options)
        elif type(request) is Inbox:
            self._push(frame["messages"], frame["more"])
        elif status := _STATUSES.get(type(request)):
            channel = {"channel": frame["channel"]} if "channel" in frame else {}
            self._acknowledge({"status": status, **channel})
        else:
            facts = {name: frame[name] for name in ("state", "to", "duplicate", "note")}
            self._acknowledge({"status": "sent", "id": frame["msg_id"], **facts})

    def refuse(self, request: Request, error: HubbubError) -> None:
        if type(request) is Inbox:
            self._busy = False
        else:
            self._peer.say_error(self.name.encode(), error)
        if type(request) is Identify:
            self.end()

    def tell(self, frame: Frame) -> None:
        if frame["type"] == "RECEIPT" and self._options.envelopes:
            receipt = {name: frame[name] for name in ("msg_ids", "state", "by")}
            self._say("hub", b"receipt", codec.encode(receipt))

    def close(self, code: int, reason: str) -> None:
        self.end()

    # Mail.

    def wake(self) -> None:
        self._may_have_mail = True
        if not self._busy and self._has_the_turn():
            self._busy, self._may_have_mail = True, False
            self.hub.submit(Command(self.number, Inbox(after=self._newest), door=ZEROMQ))

    def _has_the_turn(self) -> bool:
        is_listening = self._options.listen and self.number in self.hub.connections
        return is_listening and unguarded.has_the_turn(self.hub.transactions.state, self.number)

    def _push(self, messages: list[Message], more: bool) -> None:
        if not (messages and self._has_the_turn()):
            self._next_page(more=False)
            return
        for message in messages:
            if self._options.envelopes:
                self._say(self._sender(message), b"mail", codec.encode(message))
            else:
                text = message.content.encode(errors="backslashreplace")
                self._say(self._sender(message), b"message", text)
        self._newest = messages[-1].msg_id
        consumed = [] if self._options.envelopes else messages
        newest = {each.to: each.msg_id for each in consumed}

        def arrived() -> None:
            if newest:
                self.hub.submit(Command(self.number, Consumed(newest)))
            self._next_page(more)

        self._peer.on_arrival(arrived)

    def _next_page(self, more: bool) -> None:
        self._busy = False
        if more or self._may_have_mail:
            self.wake()

    def _sender(self, message: Message) -> str:
        state = self.hub.transactions.state
        me = directory.agent(state, state.sessions.by_number[self.number].agent)
        return directory.reply_address(state, message.from_name, message.sender, me)

    def _acknowledge(self, payload: Frame) -> None:
        self._say("hub", b"ack", codec.encode(payload))

    def _say(self, source: str, kind: bytes, payload: bytes) -> None:
        self._peer.say(self.name.encode(), source.encode(), kind, payload)
