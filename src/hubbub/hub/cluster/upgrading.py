"""Carrying a cluster over to new rules.

Hubs stop at different entries, and an entry need not do under new rules what it did under the old.
So no two hubs could be trusted to reach the same store by themselves. One offers its store, as the
founder did, and all take the first that the log names:

    old entries ... | fence | ... | offer | new entries ...

The fence is the first entry with the new rules, and stops any hub that still has the old ones.
"""

import asyncio
import logging
import secrets
import time

from hubbub.core.commands import Internal
from hubbub.hub.cluster import entries, joining, snapshots, upkeep
from hubbub.hub.cluster.entries import FOUNDING, RULES_VERSION, Entry, Logged
from hubbub.hub.cluster.follower import Follower
from hubbub.hub.cluster.replica import Replica
from hubbub.hub.cluster.stream import RETRY_SECONDS, Stream, TrimmedError
from hubbub.hub.commit_loop import now_ms
from hubbub.hub.transactions import Transactions
from hubbub.local.home import Home
from hubbub.protocol.errors import HubbubError

log = logging.getLogger(__name__)


class Upgrade:
    def __init__(
        self, stream: Stream, home: Home, replica: Replica, transactions: Transactions
    ) -> None:
        self._stream, self._home, self._replica = stream, home, replica
        self._transactions = transactions
        self._forget_log()

    def _forget_log(self) -> None:
        self._read_up_to = self._replica.members.applied
        self._fence = 0
        # Whether a client asked for something in an old entry that this store lacks.
        self._is_behind = False

    async def run(self, patience: float) -> None:
        """Return with a store that has this release's rules.

        A hub that is behind gives one that is not `patience` seconds to make the offer.
        """
        replica = self._replica
        while replica.members.rules < RULES_VERSION:
            self._forget_log()
            try:
                offer = await self._read_on() or await self._await_offer(patience)
                await self._take(offer or await self._make_offer())
            except TrimmedError:
                await snapshots.restore(self._stream, self._home, replica, replica.members.cluster)

    async def _read_on(self) -> Entry | None:
        """Return the first offer with newer rules than the store's, if the log has one yet."""
        stream = self._stream
        await stream.bounds()
        while self._read_up_to < stream.newest:
            for data in await stream.entries_from(self._read_up_to + 1):
                entry = entries.decode(data)
                self._read_up_to += 1
                if entry.rules > self._replica.members.rules:
                    self._fence = self._fence or self._read_up_to
                    if entry.term == FOUNDING and entry.token:
                        return entry
                elif not self._fence and (entry.overflow or any(map(_is_asked, entry.commands))):
                    self._is_behind = True
        return None

    async def _await_offer(self, patience: float) -> Entry | None:
        await self._write(token="")
        deadline = time.monotonic() + patience
        while not (offer := await self._read_on()):
            if not self._is_behind or time.monotonic() >= deadline:
                break
            await asyncio.sleep(RETRY_SECONDS)
        return offer

    async def _make_offer(self) -> Entry:
        """Return the offer that won, which may be another hub's."""
        stream, home, replica = self._stream, self._home, self._replica
        if self._is_behind:
            log.warning("no hub with a later store came, so the log's end gets the new rules")
        follower = Follower(stream, home, replica, lambda _: None)
        while replica.members.applied < self._fence - 1:
            await follower.step(last=self._fence - 1)
        joining.end_sessions(replica, self._transactions)
        # It is trimmed as an overflow is, some time after the entry that names it.
        name = snapshots.name_of(
            "overflow", replica.members.cluster, self._fence, f"-{secrets.token_hex(8)}"
        )
        view = upkeep.frozen_view(home.store)
        await snapshots.upload(stream, home, replica.members.cluster, view, name)
        await self._write(token=name)
        offer = await self._read_on()
        assert offer
        if offer.token != name:
            await stream.delete(name)
        return offer

    async def _write(self, token: str) -> None:
        cluster = self._replica.members.cluster
        entry = Entry(RULES_VERSION, cluster, "", FOUNDING, serial=0, now=now_ms(), token=token)
        await self._stream.append(entries.encode(entry))

    async def _take(self, offer: Entry) -> None:
        replica = self._replica
        await snapshots.restore_from(self._stream, self._home, replica, offer.token)
        members = replica.members
        members.rules, members.applied, members.newest = offer.rules, self._read_up_to, offer.mark
        replica.begin()
        replica.commit()
        log.info("the cluster has rules %d from entry %d", offer.rules, members.applied)


def _is_asked(logged: Logged) -> bool:
    try:
        return not isinstance(entries.command_of(logged).request, Internal)
    except HubbubError:
        return True
