"""A hash of all that replicas must agree on."""

import hashlib
import sqlite3
from contextlib import closing

import msgspec

# When an agent last did anything includes its queries, which only its own hub sees.
_LOCAL_COLUMNS = {("agents", "seen_at")}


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
