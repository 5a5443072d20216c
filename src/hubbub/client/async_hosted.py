"""`HostedClient` for asyncio, with the calls that only the MCP server makes."""

from __future__ import annotations

import os

from hubbub.client.asynchronous import AsyncClient
from hubbub.client.binding import awaitable
from hubbub.client.link.login import LOCAL
from hubbub.client.operations import hosts, sending, team
from hubbub.local.project import current_project
from hubbub.local.seat import Seat
from hubbub.protocol.errors import HubbubError

MOVED = (
    "The user has just moved this project to another hub. The call may have taken effect on the "
    "old one, whose message ids mean nothing on the new one."
)


class AsyncHostedClient(AsyncClient):
    def __init__(
        self,
        name: str | None = None,
        *,
        seat: Seat | None = None,
        resident: bool = False,
        timeout: float = 10,
    ) -> None:
        super().__init__(name, url=LOCAL, timeout=timeout)
        self._session.serve_host(seat, resident)

    @property
    def is_shared(self) -> bool:
        """Whether the project uses a hub other than the home's."""
        try:
            return self._session.chosen_team() is not None
        except HubbubError:
            return True  # The next login says what is wrong.

    @property
    def has_moved(self) -> bool:
        """Whether `hubbub connect` or `disconnect` has given the project another hub."""
        return self._session.has_moved

    @property
    def project_has_changed(self) -> bool:
        """Whether the folder is of another project than at the login, as after `git init`."""
        session = self._session
        if not (session.project and os.path.isdir(session.folder)):
            return False
        now = current_project(session.folder, home=session.home)
        return (now.id, now.name) != (session.project.id, session.project.name)

    def sit(self, seat: Seat) -> None:
        """Use `seat`, and the project in its folder, from the next login on."""
        self._session.sit(seat)

    async def leave_hub(self) -> None:
        """End the calls under way. The next goes to the hub that the project uses then."""
        await self._connection.close(MOVED)

    move_to = awaitable(hosts.move_to)
    turn = awaitable(hosts.turn)
    next_wake = awaitable(hosts.next_wake)
    wake_failed = awaitable(hosts.wake_failed)

    page = awaitable(hosts.page)
    mark_read_for_owner = awaitable(hosts.mark_read_for_owner)
    show_for_owner = awaitable(hosts.show_for_owner)
    attachment_part = awaitable(hosts.attachment_part)
    question = awaitable(hosts.question)
    any_sealed = awaitable(sending.any_sealed)
    mark_answer_read = awaitable(sending.mark_answer_read)

    talk_start = awaitable(team.talk_start)
    talk_send = awaitable(team.talk_send)
    talk_check = awaitable(team.talk_check)
    talk_end = awaitable(team.talk_end)
