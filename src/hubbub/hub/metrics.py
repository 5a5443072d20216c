"""`GET /metrics`, in Prometheus's text format. Labels come from fixed lists, never from users."""

import contextlib
import os
import sqlite3
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import accumulate

from hubbub.core.commands import LOCAL, NETWORK, ZEROMQ
from hubbub.core.market import escrow_queue
from hubbub.core.state import State
from hubbub.hub.commit_loop import CommitLoop
from hubbub.hub.meter import COMMIT_BUCKETS, Meter
from hubbub.protocol.version import VERSION

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
MOST_COUNTED_UNREAD = 100_000

# A name, what it means, and its value, or its values by what follows the name.
Family = tuple[str, str, float | Mapping[str, float]]


def report(commits: CommitLoop, started_at: int, writable: bool) -> str:
    families = list(_of_process(commits, started_at, writable))
    # A damaged store is when the rest is needed most.
    with contextlib.suppress(sqlite3.Error):
        families.extend(_of_store(commits.transactions.state))
    return "".join(_lines(*each) for each in families)


def _of_process(commits: CommitLoop, started_at: int, writable: bool) -> Iterator[Family]:
    meter, path = commits.transactions.meter, commits.transactions.path
    doors = Counter(dict.fromkeys((LOCAL, NETWORK, ZEROMQ), 0))
    doors.update(each.door for each in commits.connections.values() if each.logged_in)
    yield "info", "The version of the hub.", _by("version", {VERSION: 1})
    yield "start_time_seconds", "When the hub started.", started_at / 1000
    yield "connections", "Connections that have logged in.", _by("door", doors)
    yield "agents_online", "Agents connected.", len(commits.transactions.state.sessions.by_agent)
    yield "commands_total", "Commands applied.", meter.commands
    yield "refusals_total", "Requests refused.", _by("code", meter.refusals)
    yield "slow_readers_dropped_total", "Connections dropped for not reading.", meter.slow_readers
    yield "commit_seconds", "Time to apply and commit a batch.", _histogram(meter)
    yield "store_writable", "1 while /health passes.", int(writable)
    yield "store_bytes", "The store's files on disk.", _size(path) + _size(f"{path}-wal")


def _of_store(state: State) -> Iterator[Family]:
    newest = state.value("SELECT max(number) FROM messages") or 0
    yield "messages_total", "Messages ever stored.", newest
    dropped = state.value("SELECT dropped FROM retention")
    yield "messages_dropped_total", "Messages ever dropped by retention.", dropped
    unread = state.value(
        "SELECT count(*) FROM (SELECT 1 FROM messages INDEXED BY mailboxes"
        " WHERE unread AND recipient IS NOT NULL LIMIT ?)",
        MOST_COUNTED_UNREAD,
    )
    yield "unread_messages", f"Unread direct messages, up to {MOST_COUNTED_UNREAD}.", unread
    escrow = escrow_queue.status(state)
    yield "escrow_outbox_events", "Escrow events waiting.", escrow["waiting"] if escrow else 0


def _by(label: str, counts: Mapping[str, int]) -> dict[str, float]:
    return {f'{{{label}="{value}"}}': count for value, count in sorted(counts.items())}


def _histogram(meter: Meter) -> dict[str, float]:
    bounds = (str(each).replace("inf", "+Inf") for each in COMMIT_BUCKETS)
    buckets = zip(bounds, accumulate(meter.commits), strict=True)
    return {
        **{f'_bucket{{le="{bound}"}}': count for bound, count in buckets},
        "_sum": meter.commit_seconds,
        "_count": sum(meter.commits),
    }


def _size(path: str) -> int:
    try:
        return os.path.getsize(path)
    except OSError:
        return 0


def _lines(name: str, meaning: str, values: float | Mapping[str, float]) -> str:
    samples = values if isinstance(values, Mapping) else {"": values}
    kind = "counter" if name.endswith("_total") else "histogram" if "_sum" in samples else "gauge"
    head = f"# HELP hubbub_{name} {meaning}\n# TYPE hubbub_{name} {kind}\n"
    return head + "".join(f"hubbub_{name}{rest} {value}\n" for rest, value in samples.items())
