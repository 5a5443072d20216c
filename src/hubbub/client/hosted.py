"""The client of a hook. It never acts as the person."""

from __future__ import annotations

from hubbub.client.binding import blocking
from hubbub.client.blocking import Client
from hubbub.client.operations import hosts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub.local.seat import Seat


class HostedClient(Client):
    """Acts as the script `name` or $HUBBUB_AS, else as the coding agent of `seat`.

    It starts a hub that is absent or has crashed, but not one that was stopped on purpose.
    """

    def __init__(
        self,
        name: str | None = None,
        *,
        seat: Seat | None = None,
        resident: bool = False,
        timeout: float = 10,
    ) -> None:
        super().__init__(name, timeout=timeout)
        self._session.serve_host(seat, resident)

    def __enter__(self) -> HostedClient:
        super().__enter__()
        return self

    turn = blocking(hosts.turn)
