"""The life of a bridge: its lock, pid file and log, and one connection after another."""

import contextlib
import json
import logging
import os
import random
import time
from collections.abc import Callable, Iterator
from typing import Any

from hubbub.apps.bridge import process
from hubbub.apps.bridge.daemon import Daemon
from hubbub.apps.bridge.hub_link import HubLink
from hubbub.apps.bridge.inbox_file import unusable
from hubbub.apps.bridge.listener import Listener
from hubbub.apps.bridge.process import Job
from hubbub.client.link.failover import Failover
from hubbub.local import launch
from hubbub.local.files import write_atomically
from hubbub.local.home import Home
from hubbub.local.platform import disk
from hubbub.protocol.errors import HubbubError

log = logging.getLogger("hubbub")

FIRST_PAUSE_SECONDS = 0.05
LONGEST_LOCAL_PAUSE_SECONDS = 1
LONGEST_REMOTE_PAUSE_SECONDS = 60
# A connection that ends sooner than this does not reset the pauses.
STEADY_SECONDS = 1


def pauses(longest: float) -> Iterator[float]:
    """Yield doubling pauses, uneven so that the bridges of one hub do not return together."""
    pause = FIRST_PAUSE_SECONDS
    while True:
        yield pause * random.uniform(0.75, 1)
        pause = min(pause * 2, longest)


class Engine:
    def __init__(self, job: Job, on_ready: Callable[[dict[str, Any] | None], None]) -> None:
        self._job, self._on_ready = job, on_ready
        self._lock = disk.FileLock(os.path.join(job.folder, process.LOCK), with_folder=True)
        self._is_first = True
        self._failover: Failover | None = None
        self._state: dict[str, Any] = {
            "pid": os.getpid(),
            "name": job.name,
            "id": None,
            "url": job.url,
            "channels": list(job.channels),
            "not_joined": {},
            "connected": False,
            "error": None,
        }

    def run(self) -> None:
        """Serve until interrupted or the folder is gone. Only a first connection's failure ends it.

        `on_ready` gets the state after that connection, or None if the folder has a bridge.
        """
        try:
            with process.gate(self._job.folder):
                if not self._lock.acquire():
                    self._on_ready(None)
                    return
                self._publish()
                write_atomically(self._job.file("pid"), str(os.getpid()).encode())
            self._reconnect_for_ever()
        finally:
            if self._owns_folder():
                with process.gate(self._job.folder):
                    process.remove_traces(self._job.folder)
                    self._lock.release()
                log.info("Stopped.")

    def _owns_folder(self) -> bool:
        return self._lock.is_in_place()

    def _reconnect_for_ever(self) -> None:
        remote = self._job.is_remote
        longest = LONGEST_REMOTE_PAUSE_SECONDS if remote else LONGEST_LOCAL_PAUSE_SECONDS
        backoff = pauses(longest)
        while self._owns_folder():
            began = time.monotonic()
            try:
                self._serve()
            except (HubbubError, OSError) as error:
                if self._is_first:
                    raise
                if self._state["connected"] and time.monotonic() > began + STEADY_SECONDS:
                    backoff = pauses(longest)
                self._note(error)
                # A cluster is back within seconds.
                most = LONGEST_LOCAL_PAUSE_SECONDS if self._failover else longest
                time.sleep(min(next(backoff), most))
                self._revive_hub()

    def _serve(self) -> None:
        job = self._job
        hub = HubLink(job, self._is_first, self._failover)
        self._failover = hub.failover
        with hub.client:
            layout = Daemon(job, hub) if job.layout == "daemon" else Listener(job, hub)
            if isinstance(layout, Daemon):
                self._state["not_joined"] = layout.not_joined
            self._publish(connected=True, error=None, id=hub.client.me.id, name=hub.client.me.name)
            log.info(
                "Connected to %s as %s (%s).",
                job.url or job.home,
                hub.client.me.name,
                hub.client.me.id,
            )
            if self._is_first:
                self._is_first = False
                self._on_ready(self._state)
            while self._owns_folder():
                layout.step()

    def _note(self, error: HubbubError | OSError) -> None:
        cause = unusable(self._job.folder, error) if isinstance(error, OSError) else error
        problem = {"code": cause.code, "message": cause.message}
        # Once, or a long outage would fill the log.
        if problem != self._state["error"] and self._owns_folder():
            log.warning("%s Trying again. [%s]", cause.message, cause.code)
            with contextlib.suppress(OSError):
                self._publish(connected=False, error=problem)

    def _revive_hub(self) -> None:
        """Bring back a crashed hub, which then reopens its ZeroMQ door."""
        job = self._job
        if job.url and not job.is_remote and self._owns_folder():
            with contextlib.suppress(HubbubError):
                launch.connect(Home(job.home), job.timeout, start="crashed").close()

    def _publish(self, **changes: object) -> None:
        self._state.update(changes)
        path = os.path.join(self._job.folder, process.STATE)
        write_atomically(path, json.dumps(self._state).encode())
