"""The hub's process: its lock, its store and its doors, from start to stop."""

import asyncio
import gc
import logging
import os
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack, closing

from msgspec.structs import replace

from hubbub.core.commands import Boot, Configure
from hubbub.core.state import State
from hubbub.hub import health, settings, started
from hubbub.hub.commit_loop import CommitLoop, now_ms
from hubbub.hub.doors import listening
from hubbub.hub.doors.local import LineConnection
from hubbub.hub.doors.zeromq.door import ZeroMQDoor
from hubbub.hub.started import Started
from hubbub.hub.transactions import Transactions
from hubbub.local import platform
from hubbub.local.files import remove_if_present
from hubbub.local.home import Home
from hubbub.protocol.codec import Frame
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.frames import HubConfigure, HubStop, Manage
from hubbub.protocol.times import iso
from hubbub.protocol.version import REVISION, VERSION
from hubbub.store.connection import open_store

log = logging.getLogger(__name__)

AGENTCHAT_PORT = 6667
# A client that checks whether a hub runs holds the lock for an instant.
_LOCK_TRIES, _LOCK_PAUSE = 10, 0.02


def run(
    home: Home,
    settings: dict[str, str],
    port: int | None,
    bind: str | None,
    on_ready: Callable[[dict[str, object]], None],
    *,
    on_demand: bool = False,
) -> None:
    """Serve until stopped. Raises HubbubError if the hub cannot start."""
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    home.create()
    platform.raise_descriptor_limit()
    try:
        with ExitStack() as cleanup:
            cleanup.callback(_take_lock(home).release)
            asyncio.run(_serve(home, HubConfigure(settings, port, bind), on_ready))
            # Whoever ran the hub by hand and ended it does not want a listener to replace it.
            if not on_demand:
                _mark_stopped(home)
    except OSError as error:
        raise home.unusable(error) from error


def _mark_stopped(home: Home) -> None:
    try:
        with open(home.stopped, "wb"):
            pass
    except OSError as error:
        log.error("a listener may start the hub again: %s", error)


def _take_lock(home: Home) -> platform.FileLock:
    lock = platform.FileLock(home.hub_lock)
    for _ in range(_LOCK_TRIES):
        if lock.acquire():
            return lock
        time.sleep(_LOCK_PAUSE)
    raise HubbubError(
        "HUB_ALREADY_RUNNING",
        f"A hub is already running in {home.path}. Use it, or end it with `hubbub hub stop`.",
    )


async def _serve(home: Home, asked: HubConfigure, on_ready: Callable[[Frame], None]) -> None:
    remembered = started.load(home)
    in_force = settings.load(home.config, remembered.settings | asked.set)
    with closing(open_store(home.store)) as db:
        hub = Hub(home, Transactions(State(db), home.store), in_force, remembered)
        try:
            await hub.open(asked)
            # What start-up made is here to stay, and batches are not worth a collection each.
            gc.freeze()
            gc.set_threshold(20_000)
            on_ready(hub.status())
            await hub.stopping.wait()
        finally:
            await hub.close()


class Hub:
    def __init__(
        self, home: Home, transactions: Transactions, in_force: settings.Settings, asked: Started
    ) -> None:
        self.stopping = asyncio.Event()
        self._home = home
        self._asked = asked
        self._commits = CommitLoop(transactions, in_force, self.manage)
        self._started_at = now_ms()
        self._zeromq = ZeroMQDoor(self._commits)
        self._local: asyncio.Server | None = None
        self._web: tuple[socket.socket, asyncio.Task[asyncio.Server]] | None = None

    async def open(self, asked: HubConfigure) -> None:
        loop = self._commits.loop
        platform.on_stop_signal(loop, self.stopping.set)
        try:
            self._commits.run_now(Boot())
        except HubbubError as error:
            # A full disk must not keep people from reading their mail.
            if error.code == "STORE_DAMAGED":
                raise
        if asked.port is None and self._asked.port is not None:
            try:
                self._open_web(self._asked.updated({}, None, asked.bind))
            except HubbubError as error:
                log.error("the WebSocket door stays closed: %s", error)
                self._asked = replace(self._asked, port=None)
        for endpoint in self._asked.zeromq:
            try:
                self._zeromq.open(endpoint)
            except HubbubError as error:
                log.error("a ZeroMQ endpoint stays closed: %s", error)
        self._configure(asked)
        self._commits.watch_deadlines()
        listener, token = platform.listen_local(self._home)
        self._local = await loop.create_server(
            lambda: LineConnection(self._commits, token), sock=listener, backlog=listening.BACKLOG
        )
        remove_if_present(self._home.stopped)
        log.info("hubbub %s started, pid %d", VERSION, os.getpid())

    async def close(self) -> None:
        if self._local:
            self._local.close()
            platform.remove_local(self._home)
        self._close_web()
        for endpoint in self._zeromq.endpoints():
            self._zeromq.close(endpoint)
        self._commits.finish()
        # One more round of the event loop lets the closed sockets go.
        await asyncio.sleep(0)
        log.info("stopped")

    def manage(self, request: Manage) -> Frame:
        if isinstance(request, HubConfigure):
            if request.close_zeromq is not None:
                self._zeromq.close(request.close_zeromq)
                self._asked = replace(self._asked, zeromq=self._zeromq.endpoints())
                started.save(self._home, self._asked)
            # A mistake in config.toml must not keep a door open.
            if request.close_zeromq is None or request != HubConfigure(
                close_zeromq=request.close_zeromq, rid=request.rid
            ):
                started.save(self._home, self._configure(request))
        elif isinstance(request, HubStop):
            self.stopping.set()
            if not request.restart:
                started.forget(self._home)
                _mark_stopped(self._home)
        return {"type": "HUB", **self.status()}

    def status(self) -> Frame:
        return {
            "pid": os.getpid(),
            "version": VERSION,
            "native": REVISION,
            "started_at": iso(self._started_at),
            "home": self._home.path,
            "url": listening.url(self._web[0]) if self._web else None,
            "zeromq": self._zeromq.status(),
            "connections": len(self._commits.transactions.state.sessions.by_number),
            "settings": self._commits.settings.values,
        }

    def _configure(self, request: HubConfigure) -> Started:
        asked = self._asked.updated(request.set, request.port, request.bind)
        if request.bind and asked.port is None:
            asked = replace(asked, port=AGENTCHAT_PORT)
        in_force = settings.load(self._home.config, asked.settings)
        if asked.port is not None:
            asked = replace(asked, port=self._open_web(asked))
        if request.open_zeromq is not None:
            self._zeromq.open(request.open_zeromq)
        asked = replace(asked, zeromq=self._zeromq.endpoints())
        self._commits.run_now(Configure(in_force.rules))
        self._commits.settings, self._asked = in_force, asked
        return asked

    def _open_web(self, asked: Started) -> int:
        """Have the WebSocket door listen where asked, and return its port."""
        # websockets takes as long to import as the rest of the hub, and most hubs never need it.
        from hubbub.hub.doors.websocket import WebSocketConnection

        port = self._web[0].getsockname()[1] if self._web else None
        if port is None or asked.port not in (0, port) or asked.bind != self._asked.bind:
            listener = listening.listen(asked.bind, asked.port or 0)
            self._close_web()
            state, loop = self._commits.transactions.state, self._commits.loop
            pages = {"/health": lambda: health.report(state, self._started_at, now_ms())}
            server = loop.create_server(
                lambda: WebSocketConnection(self._commits, pages),
                sock=listener,
                backlog=listening.BACKLOG,
            )
            self._web, port = (listener, loop.create_task(server)), listener.getsockname()[1]
        return int(port)

    def _close_web(self) -> None:
        if self._web:
            self._web[1].add_done_callback(lambda opening: opening.result().close())
            self._web = None
