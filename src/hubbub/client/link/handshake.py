"""Logging in, for every kind of link. It opens no socket."""

from __future__ import annotations

import time

from hubbub.client.link.request import LinkBrokenError, checked, decode, encode, seconds_until
from hubbub.protocol.version import REVISION, is_older

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from hubbub.client.link.request import Frame
    from hubbub.client.link.session import Session

# One try at logging in over a network. The system's own retries soon grow minutes apart.
REMOTE_ATTEMPT_SECONDS = 10.0
# A hook's host does not wait long, and the old hub can answer it as well.
HOSTED_TAKEOVER_SECONDS = 1.5


class Handshake:
    """One try at logging in. Make it before opening the link, since it chooses the hub.

    Opening the link and taking the steps must be over within `seconds`, which is by `deadline`.
    """

    def __init__(self, session: Session, deadline: float) -> None:
        self._session = session
        login = {"type": "IDENTIFY", "rid": session.next_rid(), "native": REVISION}
        self.login = encode({**login, **session.introduction(), "events": session.wants_events})
        self.seconds = seconds_until(deadline)
        if session.failover:
            self.seconds = session.failover.login_seconds(self.seconds)
        elif session.is_remote:
            self.seconds = min(self.seconds, REMOTE_ATTEMPT_SECONDS)
        self.deadline = time.monotonic() + self.seconds
        self.answer: Frame = {}

    def steps(self) -> Iterator[bytes | Callable[[], None] | None]:
        """Yield bytes to send, a function to call, which blocks, or None to `hear` a frame."""
        session = self._session
        yield self.login
        yield None
        if session.credentials and self.answer["type"] == "CHALLENGE":
            session.check_cluster(self.answer)
            proof = session.credentials.prove(self.answer, self.login, session.address)
            yield encode({**proof, "rid": session.next_rid()})
            yield None
        if not session.url and self._may_be_outdated():
            yield self._replace_hub
        session.welcome(checked(self.answer))
        # A hub forgets this when a connection ends.
        if session.presence:
            yield encode({**session.presence, "rid": session.next_rid()})

    def hear(self, data: bytes) -> None:
        self.answer = decode(data)

    def _may_be_outdated(self) -> bool:
        if self.answer["type"] == "WELCOME":
            return is_older(self.answer.get("version", "0"), self.answer.get("native", 0))
        return self.answer.get("code") == "INVALID_MSG"

    def _replace_hub(self) -> None:
        """Raise LinkBrokenError if a newer hub has taken the place of this one."""
        from hubbub.client.link.control import replace_if_outdated

        seconds = seconds_until(self.deadline) / 2
        if self._session.in_host:
            seconds = min(seconds, HOSTED_TAKEOVER_SECONDS)
        if replace_if_outdated(self._session.home, seconds):
            raise LinkBrokenError("the hub was replaced by a newer one")
