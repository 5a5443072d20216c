"""Keeps the hook pipe's `quiet` flag true to the agent's mailbox."""

from __future__ import annotations

import asyncio

from hubbub.client.async_app_client import AsyncAppClient
from hubbub.hosts.hook_pipe import HookPipe

# The events after which the count of unread mail may differ.
MAIL_EVENTS = ("MSG", "RECEIPT", "GAP")


class NoMailFlag:
    """A flag that is wrongly down costs a hook some time; one wrongly up would hide mail."""

    def __init__(self, client: AsyncAppClient, pipe: HookPipe) -> None:
        self._client = client
        self._pipe = pipe
        self._in_doubt = asyncio.Event()

    def doubt(self) -> None:
        """Lower the flag until the hub has been asked again."""
        self._pipe.set_quiet(False)
        self._in_doubt.set()

    def spare_hooks(self) -> None:
        """Raise the flag while the hub is away, so that no hook waits for it."""
        self._pipe.set_quiet(True)

    def recount(self) -> None:
        """Ask the hub again, since mail may have been read."""
        self._in_doubt.set()

    async def keep(self) -> None:
        """Run until the hub refuses, or stays away."""
        halves = [asyncio.create_task(self._listen()), asyncio.create_task(self._count())]
        self.recount()
        try:
            await asyncio.wait(halves, return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._pipe.set_quiet(False)
            for half in halves:
                half.cancel()
            await asyncio.gather(*halves, return_exceptions=True)

    async def _listen(self) -> None:
        async for event in self._client.events():
            if event.type in MAIL_EVENTS:
                self.doubt()

    async def _count(self) -> None:
        while await self._in_doubt.wait():
            self._in_doubt.clear()
            unread = (await self._client.turn("look")).unread
            if not self._in_doubt.is_set():
                self._pipe.set_quiet(not unread)
