"""Comparing digests, and taking snapshots of a store that the others agree with."""

import asyncio
import hashlib
import logging
import os
import sqlite3
import time
from collections.abc import Callable, Coroutine
from contextlib import closing
from typing import Any

import msgspec

from hubbub.hub.cluster import snapshots
from hubbub.hub.cluster.replica import Replica
from hubbub.hub.cluster.stream import TROUBLE, Stream
from hubbub.hub.settings import Settings
from hubbub.local.files import write_atomically
from hubbub.local.home import Home
from hubbub.protocol.errors import HubbubError

log = logging.getLogger(__name__)

UNANSWERED_SECONDS = 10
# When an agent last did anything includes its queries, which only its own hub sees.
_LOCAL_COLUMNS = {("agents", "seen_at")}


def refuse_if_diverged(home: Home, store_is_new: bool) -> None:
    if os.path.exists(marker := home.file("diverged")):
        if not store_is_new:
            raise _diverged(home)
        os.unlink(marker)


def _diverged(home: Home) -> HubbubError:
    return HubbubError(
        "STORE_DIVERGED",
        f"{home.store} differs from the other hubs' stores, so this hub does not serve. Move it "
        "and its -wal file away, and start again: the hub then takes the cluster's snapshot.",
    )


class Upkeep:
    def __init__(
        self,
        stream: Stream,
        home: Home,
        replica: Replica,
        name: str,
        spawn: Callable[[Coroutine[Any, Any, None]], object],
    ) -> None:
        self._stream, self._home, self._replica, self._name = stream, home, replica, name
        self._spawn = spawn
        # The position of the last check that this hub has worked out, and what it found.
        self.found: tuple[int, str] | None = None
        self._checked_at, self._took = time.monotonic(), 0.0
        self._snapshot_at = 0
        self._judged = 0
        self._uploading = False
        # The store as the last check saw it, which is the next snapshot if the others agree.
        self._candidate: sqlite3.Connection | None = None

    def is_check_due(self, settings: Settings) -> bool:
        members = self._replica.members
        # A check reads the whole store, so one that takes over a second comes less often.
        pause = settings.values["cluster.check_seconds"] * max(1, self._took)
        rested = time.monotonic() - self._checked_at
        # A hub that never answers, as after a restart, must not hold checks up for good.
        is_over = self._judged == members.checked or rested >= pause + UNANSWERED_SECONDS
        return members.leader() == self._name and rested >= pause and is_over

    def committed(self, settings: Settings) -> None:
        members = self._replica.members
        me = members.hubs.get(self._name)
        if members.checked == members.applied and me:
            self._begin_check(settings)
        if not (me and me.digest) or self._judged == members.checked:
            return
        if agreed := members.agreed_digest():
            self._judged = members.checked
            # In the log that it catches up on, a hub may meet what it said of an earlier store.
            is_of_this_store = self.found == (members.checked, me.digest)
            if is_of_this_store and me.digest != agreed:
                write_atomically(self._home.file("diverged"), b"")
                raise _diverged(self._home)
            if is_of_this_store and self._candidate:
                view, self._candidate, self._uploading = self._candidate, None, True
                self._spawn(self._snapshot(members.cluster, view))
            self._drop_candidate()

    def _begin_check(self, settings: Settings) -> None:
        members, store = self._replica.members, self._home.store
        self._checked_at = time.monotonic()
        self._spawn(self._check(members.applied, frozen_view(store)))
        self._drop_candidate()
        is_due = members.applied - self._snapshot_at >= settings.values["cluster.snapshot_entries"]
        if is_due and members.leader() == self._name and not self._uploading:
            self._candidate = frozen_view(store)

    def _drop_candidate(self) -> None:
        if self._candidate:
            self._candidate.close()
            self._candidate = None

    async def _check(self, position: int, view: sqlite3.Connection) -> None:
        began = time.monotonic()
        self.found = position, await asyncio.to_thread(digest_of, view)
        self._took = time.monotonic() - began

    async def _snapshot(self, cluster: str, view: sqlite3.Connection) -> None:
        try:
            self._snapshot_at = await snapshots.upload(self._stream, self._home, cluster, view)
            await snapshots.trim(self._stream, cluster)
        except TROUBLE as error:
            log.warning("the snapshot is put off until the next check: %r", error)
        finally:
            self._uploading = False


def frozen_view(path: str) -> sqlite3.Connection:
    """Return a connection that goes on seeing the store as it is now."""
    view = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    view.execute("BEGIN")
    view.execute("SELECT 1 FROM cluster").fetchall()
    return view


def digest_of(view: sqlite3.Connection) -> str:
    """Hash a view, and close it. The search index is left out, since each hub builds its own."""
    total = hashlib.sha256()
    with closing(view):
        tables = view.execute(
            "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'search%'"
            " AND name NOT LIKE 'sqlite%' ORDER BY name"
        ).fetchall()
        for (table,) in tables:
            columns = view.execute("SELECT name FROM pragma_table_info(?)", (table,)).fetchall()
            shared = ", ".join(f'"{c}"' for (c,) in columns if (table, c) not in _LOCAL_COLUMNS)
            rows = view.execute(f"SELECT {shared} FROM {table} NOT INDEXED")
            total.update(table.encode())
            for row in rows:
                total.update(msgspec.msgpack.encode(row))
    return total.hexdigest()
