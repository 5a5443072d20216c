"""The mail that a stock client has been written, and the mail that it has yet to be."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hubbub.core.commands import CatchUp, Command, Consumed
from hubbub.core.effects import Backlog
from hubbub.protocol.dialects import PROPOSAL_FRAMES
from hubbub.protocol.names import message_number

if TYPE_CHECKING:
    from hubbub.hub.doors.connection import Connection

HEAD_START_SECONDS = 0.5


class Pushed:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        # Older mail is still on its way, so new mail waits in the store for its turn.
        self.behind = False
        # The newest message by address: queued here, and then taken by the kernel.
        self.written: dict[str, str] = {}
        self._consumed: dict[str, str] = {}
        self._next_page: CatchUp | None = None
        self._is_first_page = True

    def postpones(self, page: Backlog) -> bool:
        """Put off a login's mail if the client could take some of it for a reply.

        agentchat's `propose`, `accept` and the like look only at the next frame of their type,
        and its command line makes such a call as soon as it has logged in.
        """
        if not (page.messages and self._is_first_page):
            return False
        self._is_first_page = False
        types = (frame["type"] for message in page.messages for frame in message.notices or ())
        if PROPOSAL_FRAMES.isdisjoint(types):
            return False
        self.behind = True
        self._connection.hub.loop.call_later(HEAD_START_SECONDS, self._submit, CatchUp(0))
        return True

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
