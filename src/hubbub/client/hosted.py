"""The clients of hooks and status lines."""

from __future__ import annotations

from hubbub.client.binding import blocking
from hubbub.client.blocking import Client
from hubbub.client.link.login import LOCAL
from hubbub.client.operations import hosts
from hubbub.protocol.errors import HubbubError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub.local.seat import Seat


class BriefClient(Client):
    """One `with` block on the project's hub, which fails at once while a shared hub is silent."""

    def __init__(self, name: str | None = None, *, timeout: float = 10) -> None:
        super().__init__(name, url=LOCAL, timeout=timeout)
        self._session.follow_project()

    @property
    def is_shared(self) -> bool:
        self._session.locate()
        return self._session.team is not None

    def __enter__(self) -> BriefClient:
        self._session.locate()
        if team := self._session.team:
            from hubbub.client.link import outages

            outages.mark(self._session.home, team.url)
        try:
            super().__enter__()
        except HubbubError as error:
            self.__exit__(type(error), error)
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        is_silent = getattr(exception[1], "code", None) == "CONNECTION_TIMEOUT"
        if (team := self._session.team) and not is_silent:
            from hubbub.client.link import outages

            outages.clear(self._session.home, team.url)
        self.close()


class HostedClient(BriefClient):
    """Acts as the script `name` or $HUBBUB_AS, else as the agent of `seat`, never as the person.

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
