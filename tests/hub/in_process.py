"""A real hub on the test's own event loop, for tests that hold its clock or its threads."""

from contextlib import asynccontextmanager, closing

from hubbub.core.state import State
from hubbub.hub import server, settings
from hubbub.hub.custody import Custody
from hubbub.hub.started import Started
from hubbub.hub.transactions import Transactions
from hubbub.local import holder
from hubbub.protocol.frames import HubConfigure
from hubbub.store.connection import open_store


@asynccontextmanager
async def running_hub(home, **doors):
    home.create()
    lock = holder.lock(home)
    assert lock.acquire()
    with closing(open_store(home.store)) as db:
        custody = Custody(home, lock, db)
        transactions = Transactions(State(db), home.store, custody)
        hub = server.Hub(home, transactions, custody, settings.load(home.config, {}), Started())
        await hub.open(HubConfigure(**doors))
        try:
            yield hub
        finally:
            await hub.close()
            lock.release()
