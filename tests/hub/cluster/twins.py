"""The core behind a real replica, with each entry also applied to a twin that has just started."""

import itertools
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import msgspec

from hubbub.core.effects import Refusal, Then
from hubbub.core.state import State
from hubbub.core.table import RULES
from hubbub.hub.cluster import entries
from hubbub.hub.cluster.members import TERM_SHIFT
from hubbub.hub.cluster.replica import Replica
from hubbub.hub.transactions import Transactions
from tests.core.driver import Core


def applied(replica, entry):
    replica.begin()
    effects = replica.apply(entries.decode(entries.encode(entry)), {})
    replica.commit()
    # Each hub decides for itself when to index.
    return [e for e in effects if type(e) is not Then or not RULES[type(e.command.request)].local]


def shared_part(state):
    names = state.column(
        "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'search%'"
    )
    rows = {name: state.db.execute(f"SELECT * FROM {name}").fetchall() for name in names}
    seen_at = state.column("SELECT name FROM pragma_table_info('agents')").index("seen_at")
    rows["agents"] = [row[:seen_at] + row[seen_at + 1 :] for row in rows["agents"]]
    return rows, dict(state.sessions.by_number), dict(state.sessions.challenges)


def outline(effect):
    """The order in which sessions are told is seen by none of them."""
    fields = msgspec.structs.asdict(effect)
    return repr(fields | {"sessions": sorted(fields.get("sessions", ()))})


class Twins(Core):
    def __init__(self, path):
        super().__init__(path)
        self.state.db.execute("PRAGMA synchronous = OFF")
        self._alone, self.replica = self.transactions, Replica(self.transactions)
        self.transactions = SimpleNamespace(run=self._through_the_log)
        self._serials = itertools.count()
        self.sessions = itertools.count((1 << TERM_SHIFT) + 1)
        # The local requests that have been answered, rather than refused.
        self.queried = set()
        applied(self.replica, self.entry([], term=0, token="t", lease=10_000))

    def entry(self, commands, term=1, **fields):
        logged = [entries.logged(each) for each in commands]
        stamp = (entries.RULES_VERSION, "", "here", term, next(self._serials), self.now)
        return entries.Entry(*stamp, logged, **fields)

    def _through_the_log(self, commands, _):
        effects = []
        for command in commands:
            effects += (self._query if RULES[type(command.request)].local else self._write)(command)
        return effects

    def _query(self, command):
        before = shared_part(self.state)
        effects = self._alone.run([command], self.now)
        assert shared_part(self.state) == before, f"{command.request} is marked local"
        if Refusal not in map(type, effects):
            self.queried.add(type(command.request))
        return effects

    def _write(self, command):
        entry = self.entry([command])
        with closing(sqlite3.connect(":memory:", isolation_level=None)) as copy:
            self.state.db.backup(copy)
            twin = Replica(Transactions(State(copy), ""))
            effects, theirs = applied(self.replica, entry), applied(twin, entry)
            assert shared_part(twin.state) == shared_part(self.state), command.request
        assert list(map(outline, theirs)) == list(map(outline, effects)), command.request
        return effects
