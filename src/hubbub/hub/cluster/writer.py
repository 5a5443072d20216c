"""This hub's entries: numbering them, and writing each until a majority has it."""

import secrets
import socket
import time

from hubbub.core.commands import HUB_SESSION, Command, Configure
from hubbub.hub.cluster import entries, joining, snapshots
from hubbub.hub.cluster.entries import Entry, Logged
from hubbub.hub.cluster.members import HEARTBEAT_SECONDS, LEASE_MARGIN_SECONDS
from hubbub.hub.cluster.replica import Replica
from hubbub.hub.cluster.stream import Stream
from hubbub.hub.commit_loop import now_ms
from hubbub.hub.settings import Settings


class Writer:
    def __init__(self, stream: Stream, replica: Replica, name: str) -> None:
        self._stream, self._replica, self._name = stream, replica, name
        self._serial = 0
        self._wrote_at = 0.0
        # Of each attempt to join. One that was given up may yet reach the log.
        self.tokens: set[str] = set()

    def seconds_to_heartbeat(self) -> float:
        return self._wrote_at + HEARTBEAT_SECONDS - time.monotonic()

    def entry(self, term: int, commands: list[Logged]) -> Entry:
        self._serial += 1
        stamp = (entries.RULES_VERSION, self._replica.members.cluster)
        return Entry(*stamp, self._name, term, self._serial, now_ms(), commands)

    def joining_entry(self, settings: Settings) -> Entry:
        entry = self.entry(0, [entries.logged(Command(HUB_SESSION, Configure(settings.rules)))])
        entry.label = settings.values["cluster.label"] or socket.gethostname()
        entry.token = secrets.token_hex(8)
        self.tokens.add(entry.token)
        entry.lease = round(1000 * (settings.values["cluster.timeout"] + LEASE_MARGIN_SECONDS))
        return entry

    async def append(self, entry: Entry) -> int:
        """Return the entry's position. This tries until it is cancelled."""
        stream, applied = self._stream, self._replica.members.applied
        self._wrote_at = time.monotonic()
        data = entries.encode(entry)
        if len(data) > stream.room:
            unique = f"-{secrets.token_hex(8)}"
            entry.overflow = snapshots.name_of("overflow", entry.cluster, applied, unique)
            commands, entry.commands = entries.encode(entry.commands), []
            await stream.persist(lambda: stream.put(entry.overflow, commands))
            data = entries.encode(entry)
        position = await stream.persist(lambda: stream.append(data))
        if position <= applied:
            raise joining.entries_lost(applied)
        return position
