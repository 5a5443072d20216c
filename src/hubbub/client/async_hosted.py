"""`HostedClient` for asyncio, with the calls that only the MCP server makes."""

from __future__ import annotations

from hubbub.client.asynchronous import AsyncClient
from hubbub.client.binding import awaitable
from hubbub.client.operations import hosts, sending, team
from hubbub.local.seat import Seat


class AsyncHostedClient(AsyncClient):
    def __init__(
        self,
        name: str | None = None,
        *,
        seat: Seat | None = None,
        resident: bool = False,
        timeout: float = 10,
    ) -> None:
        super().__init__(name, timeout=timeout)
        self._session.serve_host(seat, resident)

    move_to = awaitable(hosts.move_to)
    turn = awaitable(hosts.turn)
    next_wake = awaitable(hosts.next_wake)
    wake_failed = awaitable(hosts.wake_failed)

    page = awaitable(hosts.page)
    mark_read_for_owner = awaitable(hosts.mark_read_for_owner)
    show_for_owner = awaitable(hosts.show_for_owner)
    attachment_part = awaitable(hosts.attachment_part)
    question = awaitable(hosts.question)
    mark_answer_read = awaitable(sending.mark_answer_read)

    talk_start = awaitable(team.talk_start)
    talk_send = awaitable(team.talk_send)
    talk_check = awaitable(team.talk_check)
    talk_end = awaitable(team.talk_end)
