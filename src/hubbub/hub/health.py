"""`GET /health`, with the fields that agentchat's monitors read."""

import contextlib
import logging
import os
import shutil
import sqlite3
import time
from typing import NamedTuple

from hubbub.core.market import records
from hubbub.core.state import State
from hubbub.hub.logs import unquoted
from hubbub.hub.transactions import Transactions
from hubbub.protocol.times import iso
from hubbub.protocol.version import VERSION
from hubbub.store.connection import store_failure

log = logging.getLogger(__name__)

PROBE_SECONDS = 1
# A trial write can fit into slack in the write-ahead log where a message would not.
LEAST_FREE_BYTES = 1024 * 1024


class Fault(NamedTuple):
    code: str
    # Anyone may ask, so this names no path.
    cause: str


NO_MAJORITY = Fault("CLUSTER_UNAVAILABLE", "This hub cannot reach a majority of its cluster.")


class Probe:
    """Tries a real write when asked. However often that is, one verdict serves for a second."""

    def __init__(self, transactions: Transactions) -> None:
        self._transactions = transactions
        self._fault: Fault | None = None
        self._fresh_until = 0.0

    def fault(self) -> Fault | None:
        if (began := time.monotonic()) >= self._fresh_until:
            before, self._fault = self._fault, self._try()
            # A slow or locked store holds the hub up, so it is tried all the less often.
            self._fresh_until = began + PROBE_SECONDS + 10 * (time.monotonic() - began)
            if self._fault != before:
                log.warning("health: %s", self._fault.cause if self._fault else "recovered")
        return self._fault

    def _try(self) -> Fault | None:
        db, path = self._transactions.state.db, self._transactions.path
        self._transactions.may_begin()
        if damage := self._transactions.damage:
            return Fault(damage.code, "The store is damaged. Restore a backup.")
        try:
            if shutil.disk_usage(os.path.dirname(path)).free < LEAST_FREE_BYTES:
                return Fault("STORE_FULL", "The store's disk is full. Free some space.")
            # This writes and syncs one page and changes nothing, so it need not be a command.
            db.execute(f"PRAGMA user_version = {db.execute('PRAGMA user_version').fetchone()[0]}")
        except (sqlite3.Error, OSError) as error:
            said = error.strerror if isinstance(error, OSError) else unquoted(error)
            cause = f"The store cannot be written ({said}). Check its disk and its permissions."
            return Fault(store_failure(error, path).code, cause)
        if not self._transactions.is_kept():
            return Fault("STORE_UNWRITABLE", "The store was removed, so this hub is ending.")
        return None


def report(
    state: State, started_at: int, now: int, fault: Fault | None = None
) -> dict[str, object]:
    keyed = {each.agent for each in state.sessions.by_number.values() if each.key}
    fields: dict[str, object] = {
        "status": "unhealthy" if fault else "healthy",
        **(fault._asdict() if fault else {}),
        "server": "hubbub",
        "version": VERSION,
        "uptime_seconds": (now - started_at) // 1000,
        "started_at": iso(started_at),
        "agents": {"connected": len(state.sessions.by_agent), "with_identity": len(keyed)},
    }
    with contextlib.suppress(sqlite3.Error):
        fields["channels"] = {
            "total": state.value("SELECT count(*) FROM channels WHERE kind = 'channel'"),
            "public": state.value("SELECT count(*) FROM channels WHERE NOT invite_only"),
        }
        fields["proposals"] = records.tallies(state)
    return fields | {"timestamp": iso(now)}
