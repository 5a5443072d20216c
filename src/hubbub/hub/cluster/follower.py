"""Keeps this hub's store up with the log, and says when it has reached a position."""

import asyncio
import logging
from collections.abc import Callable

from hubbub.core.effects import Effect
from hubbub.hub.cluster import entries, snapshots
from hubbub.hub.cluster.entries import Entry
from hubbub.hub.cluster.replica import Queries, Replica
from hubbub.hub.cluster.stream import RETRY_SECONDS, TRANSFER_SECONDS, TROUBLE, Stream, TrimmedError
from hubbub.hub.waiting import within
from hubbub.local.home import Home
from hubbub.protocol.errors import HubbubError

log = logging.getLogger(__name__)


class Follower:
    def __init__(
        self,
        stream: Stream,
        home: Home,
        replica: Replica,
        committed: Callable[[list[Effect]], None],
    ) -> None:
        """`committed` gets each commit's effects."""
        self._stream, self._home, self._replica, self._committed = stream, home, replica, committed
        self._progress = asyncio.Event()
        # The queries that go with this hub's entry in flight, by its mark.
        self.queries: dict[str, Queries] = {}

    async def reach(self, position: int) -> None:
        self._stream.news.set()
        while self._replica.members.applied < position:
            self._progress.clear()
            await self._progress.wait()

    async def follow(self) -> None:
        while True:
            await self._stream.news.wait()
            self._stream.news.clear()
            while self._replica.members.applied < self._stream.newest:
                try:
                    await self.step(self._stream.newest)
                except TROUBLE:
                    await asyncio.sleep(RETRY_SECONDS)
                self._progress.set()
                # Let other tasks run, which a hub that is far behind would otherwise starve.
                await asyncio.sleep(0)

    async def step(self, last: int) -> None:
        """Apply the next entries, and none after the position `last`."""
        members = self._replica.members
        try:
            read = await self._stream.entries_from(members.applied + 1)
        except TrimmedError:
            log.info("the log is trimmed past this store, so it starts from a snapshot")
            await snapshots.restore(self._stream, self._home, self._replica, members.cluster)
            self._committed([])
            return
        run: list[Entry] = []
        for data in read[: last - members.applied]:
            run.append(await self._whole(entries.decode(data)))
            # A digest is of the store as that very entry leaves it.
            if run[-1].check or run[-1].overflow:
                break
        self._apply(run)

    async def _whole(self, entry: Entry) -> Entry:
        if entry.cluster != self._replica.members.cluster and entry.term != entries.FOUNDING:
            raise HubbubError(
                "CLUSTER_MISMATCH",
                "The stream now belongs to another cluster. Start this hub again.",
            )
        if entry.overflow:
            try:
                data = await within(TRANSFER_SECONDS, self._stream.get(entry.overflow))
            except TROUBLE:
                # The object may have been trimmed away with its entry.
                self._stream.forget_heard()
                raise
            entry.commands = entries.decode_commands(data)
        return entry

    def _apply(self, run: list[Entry]) -> None:
        replica = self._replica
        effects: list[Effect] = []
        replica.begin()
        for entry in run:
            queries = self.queries.pop(entry.mark, {})
            effects += replica.apply(entry, queries)
        replica.commit()
        self._committed(effects)
