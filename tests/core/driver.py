"""The real core on a real store, with the clock and the randomness in the test's hands."""

import itertools

from hubbub.core.commands import LOCAL, Command, Tick
from hubbub.core.effects import Refusal, Reply, Then
from hubbub.core.state import State
from hubbub.hub.transactions import Transactions
from hubbub.protocol.frames import Identify
from hubbub.store.connection import open_store


class Core:
    def __init__(self, path):
        self.state = State(open_store(str(path)))
        self.transactions = Transactions(self.state, str(path))
        self.now = 1_000_000
        self.door = LOCAL
        self.effects = []
        self.sessions = itertools.count(1)

    def close(self):
        self.state.db.close()

    def batch(self, *commands):
        """Commit (session, request) pairs together, then what follows. Return their outcomes."""
        return self.run([Command(number, each, number, self.door) for number, each in commands])

    def run(self, queue):
        outcomes = []
        while queue:
            effects = self.transactions.run(queue, self.now)
            self.effects += effects
            outcomes += [each for each in effects if isinstance(each, Reply | Refusal)]
            queue = [each.command for each in effects if isinstance(each, Then)]
        return [each.frame if isinstance(each, Reply) else each.error for each in outcomes]

    def call(self, session, request):
        outcomes = self.batch((session, request))
        if outcomes and isinstance(outcomes[0], Exception):
            raise outcomes[0]
        return outcomes[0] if outcomes else None

    def wait(self, seconds):
        self.now += seconds * 1000
        self.call(0, Tick())

    def login(self, name, kind="script", **fields):
        session = next(self.sessions)
        fields = {"native": 1, "register": True, "login": "alice", **fields}
        self.call(session, Identify(name, kind=kind, **fields))
        return session

    def dump(self):
        """Return all that is stored, less the search index, which is derived."""
        names = self.state.column(
            "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'search%'"
        )
        return {name: self.state.db.execute(f"SELECT * FROM {name}").fetchall() for name in names}
