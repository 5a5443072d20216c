"""One connection of a bridge. When it breaks, the engine makes another."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from hubbub.apps.bridge.process import Job
from hubbub.client.app_client import AppClient
from hubbub.client.link.session import Session
from hubbub.client.operations import streams
from hubbub.protocol.errors import HubbubError

if TYPE_CHECKING:
    from hubbub.client.link.failover import Failover
    from hubbub.client.link.request import Frame

T = TypeVar("T")
PAGE = 200


class _Session(Session):
    is_first = True

    @property
    def may_start(self) -> str:
        return "any" if self.is_first else "crashed"

    def link_broke(self, cause: Exception) -> HubbubError:
        if self.failover:
            self.failover.link_broke(cause)
        # The next hub may be a wiped one, to which the ids in hand mean other messages.
        return HubbubError("CONNECTION_LOST", f"The connection to the hub broke: {cause}.")


class HubLink:
    def __init__(self, job: Job, is_first: bool, failover: Failover | None = None) -> None:
        """`failover` is the last connection's, so that this one goes on to the next address."""
        guest = job.is_remote and not job.key_file
        home = None if job.url else job.home
        session = _Session(job.name, not guest, guest, home, job.url, job.timeout, job.key_file)
        self._session = session
        session.is_first = is_first
        self.failover = session.failover = failover or session.failover
        self.client = AppClient(session)
        if job.layout == "daemon":
            streams.subscribe(session)

    def call(self, frame_type: str, wait: float = 0, **fields: Any) -> Frame:
        """Return the hub's reply as it came, because the files hold frames."""
        return patiently(lambda: self.client.held_request({"type": frame_type, **fields}, wait))

    @property
    def has_events(self) -> bool:
        return bool(self._session.events)


def patiently(request: Callable[[], T]) -> T:
    """Wait out the hub's limit on frames a second."""
    while True:
        try:
            return request()
        except HubbubError as error:
            seconds = error.details.get("retry_after")
            if error.code != "RATE_LIMITED":
                raise
            time.sleep(min(max(seconds, 0.01), 5) if isinstance(seconds, (int, float)) else 1)
