"""A connection's way to WELCOME: which dialect it speaks meanwhile, and how long it may take."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hubbub.core.access import challenges
from hubbub.protocol import codec
from hubbub.protocol.codec import Frame
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.frames import Identify, Request

if TYPE_CHECKING:
    from hubbub.hub.doors.connection import Connection

LOGIN_SECONDS = 60


class Arrival:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._identify: Identify | None = None
        # The `@id` that WELCOME gave.
        self.agent = ""

    def begin(self) -> None:
        self._connection.set_timer(LOGIN_SECONDS, self._timed_out)

    def is_native(self, raw: bytes) -> bool:
        """Tell in which dialect a frame before WELCOME is read and answered."""
        seen = codec.envelope(raw)
        if seen.type == "VERIFY_IDENTITY" and self._identify:
            return self._identify.native is not None
        if seen.type == "IDENTIFY":
            return seen.native is not None
        return seen.rid is not None or str(seen.type).startswith("HUB_")

    def answered(self, request: Request, reply: Frame) -> None:
        connection = self._connection
        if type(request) is Identify:
            self._identify = request
        if reply["type"] == "CHALLENGE":
            seconds = (reply["expires_at"] - connection.hub.now) / 1000
            connection.set_timer(seconds, self._challenge_timed_out)
        elif reply["type"] == "WELCOME" and self._identify:
            self.agent = reply["agent_id"]
            connection.welcomed(self._identify)
            self._identify = None

    def refused(self, error: HubbubError) -> None:
        if error.code == "BANNED":
            self._connection.close(1000, "banned")
        elif error.code == "VERIFICATION_FAILED" and self._identify:
            # The challenge is over, and a stock client must not hear of it again unprompted.
            self.begin()

    def _challenge_timed_out(self) -> None:
        self._connection.native = bool(self._identify and self._identify.native)
        self._connection.refuse(Request(), challenges.expired())
        self._connection.close(1000, "the challenge has expired")

    def _timed_out(self) -> None:
        self._connection.close(1008, f"no IDENTIFY within {LOGIN_SECONDS} s")
