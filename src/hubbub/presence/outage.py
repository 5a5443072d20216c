"""While a shared hub does not answer, hooks go on without it, and it is told afterwards."""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from hubbub.client.link.session import UNREACHABLE
from hubbub.local.seat import Seat
from hubbub.protocol.errors import HubbubError

# Only a turn that has ended is reported late, since the others would bring a notice nobody sees.
_LATE = {"stop": "idle", "idle": "idle", "end": "end"}


class Outage:
    def __init__(self, report: Callable[[Seat, str], Awaitable[object]]) -> None:
        self._report = report
        self._missed: tuple[Seat, str] | None = None

    @property
    def is_on(self) -> bool:
        return self._missed is not None

    def miss(self, seat: Seat, turn: str) -> None:
        self._missed = seat, _LATE.get(turn, "look")

    async def ride_out(self) -> None:
        """Return once the hub knows the agent's latest state. The client paces the tries."""
        while missed := self._missed:
            try:
                await self._report(*missed)
            except HubbubError as error:
                if error.code in (*UNREACHABLE, "CONNECTION_LOST"):
                    continue
            if self._missed is missed:
                self._missed = None
