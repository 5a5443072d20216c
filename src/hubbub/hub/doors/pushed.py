"""The mail that a stock client has been written, and the mail that it has yet to be.

A stock client acknowledges nothing, and drops what comes before it has a handler. agentchat's MCP
server adds one just after WELCOME, its `listen` after its last JOINED, and its other commands
never: they make a request or two and leave. So a keyed client's mail waits until it has stayed
quietly, or has sent what only a listener does.
"""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING

from hubbub.core.commands import CatchUp, Command, Consumed
from hubbub.core.effects import Backlog
from hubbub.protocol.access_frames import VerifyRequest
from hubbub.protocol.frames import Join, Ping, Request, SetPresence
from hubbub.protocol.names import message_number

if TYPE_CHECKING:
    from hubbub.hub.doors.connection import Connection

QUIET_SECONDS = 1.0
# agentchat's `verify` command stays for up to 35 s.
VERIFY_SECONDS = 36
# Later requests do not put the mail off, or a talkative client would never get it.
ONE_SHOT_REQUESTS = 2
_SIGNS_OF_LISTENING = (Ping, SetPresence)


class Pushed:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        # Older mail is still on its way, so new mail waits in the store for its turn.
        self.behind = False
        # The newest message by address: queued here, and then taken by the kernel.
        self.written: dict[str, str] = {}
        self._consumed: dict[str, str] = {}
        self._next_page: CatchUp | None = None
        # Set from a keyed login until the client can be listening.
        self.holding: asyncio.TimerHandle | None = None
        self._requests = 0

    def hold(self, seconds: float = QUIET_SECONDS) -> None:
        """Keep all mail in the store until the client has been quiet for this long."""
        if self.holding:
            self.holding.cancel()
        self.behind = True
        self.holding = self._connection.hub.loop.call_later(seconds, self._on_quiet)

    def before(self, request: Request) -> list[Command]:
        """Note a request that came while mail is held. Return what must be done ahead of it."""
        if type(request) in _SIGNS_OF_LISTENING:
            self._stop_holding()
            return [Command(self._connection.number, CatchUp(0))]
        self._requests += 1
        if type(request) is VerifyRequest and self._requests == 1:
            self.hold(VERIFY_SECONDS)
        elif type(request) is Join or self._requests <= ONE_SHOT_REQUESTS:
            self.hold()
        return []

    def _on_quiet(self) -> None:
        self._stop_holding()
        self._submit(CatchUp(0))

    def _stop_holding(self) -> None:
        if self.holding:
            self.holding.cancel()
        self.holding = None

    def note_page(self, page: Backlog) -> None:
        """Note a page of waiting mail. The next is asked for once the socket has taken it."""
        self.behind = page.more
        self.written.update((message.to, message.msg_id) for message in page.messages)
        if page.more and page.messages:
            self._next_page = CatchUp(message_number(page.messages[-1].msg_id))
        elif page.more:
            self._submit(CatchUp(0))

    def drained(self) -> None:
        if self.written:
            self._consumed.update(self.written)
            self.written.clear()
            self._connection.hub.has_consumed(self._connection)
            if self._next_page:
                self._submit(self._next_page)
                self._next_page = None

    def report(self) -> None:
        if self._consumed:
            self._submit(Consumed(self._consumed, self._connection.arrival.agent))
            self._consumed = {}

    def _submit(self, request: CatchUp | Consumed) -> None:
        self._connection.hub.submit(Command(self._connection.number, request))
