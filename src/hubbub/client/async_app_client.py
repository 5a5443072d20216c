"""`AppClient` for asyncio. It has a module to itself because asyncio is slow to import."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hubbub.client.app_client import AppOperations
from hubbub.client.asynchronous import AsyncClient
from hubbub.client.link.async_connection import AsyncConnection
from hubbub.client.link.session import Session

if TYPE_CHECKING:
    from typing_extensions import Self

MOVED = (
    "The user has just moved this project to another hub. The call may have taken effect on the "
    "old one, whose message ids mean nothing on the new one."
)


class AsyncAppClient(AppOperations, AsyncClient):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._connection = AsyncConnection(session)

    async def __aenter__(self) -> Self:
        await self.connect()
        return self

    async def leave_hub(self) -> None:
        """End the calls under way. The next goes to the hub that the project uses then."""
        await self._connection.close(MOVED)
