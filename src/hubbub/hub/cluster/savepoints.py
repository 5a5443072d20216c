"""Batches inside the one transaction that also records how far the log has been applied."""

import sqlite3

from hubbub.hub.transactions import Transactions


class Savepoints(Transactions):
    """`run` isolates a failing command as ever, but leaves the commit to its caller."""

    _mark = 0

    def _begin(self) -> None:
        self._mark = len(self.state.sessions.undo)
        self.state.db.execute("SAVEPOINT batch")

    def _keep(self, commands: int) -> None:
        self.state.db.execute("RELEASE batch")

    def _undo(self, error: Exception) -> None:
        # The disk's failures are this hub's alone, so it cannot go on as if all had refused.
        # A fault in a statement is the same everywhere, and must not stop every hub for good.
        in_statement = getattr(error, "sqlite_errorname", "") == "SQLITE_ERROR"
        if type(error) in (sqlite3.OperationalError, sqlite3.DatabaseError) and not in_statement:
            raise error
        self.state.db.execute("ROLLBACK TO batch")
        self.state.db.execute("RELEASE batch")
        self.state.forget_since(self._mark)
