"""Ending a long period on a real hub, so that no test has to race a short one."""

import contextlib
import sqlite3


def run_out(hub, kind):
    """Put the stored deadlines of this kind in the past. The hub must be down."""
    assert not hub.running
    with contextlib.closing(sqlite3.connect(hub.home / "hub.db")) as store, store:
        assert store.execute("UPDATE deadlines SET at = 1 WHERE kind = ?", (kind,)).rowcount
