"""Which of a cluster's addresses a client uses, and when it has run out of them."""

import time

from hubbub.protocol import endpoints
from hubbub.protocol.errors import HubbubError

LOGIN_SECONDS = 3.0
# A link that breaks sooner than this carries on the round, so that the client cannot spin.
STEADY_SECONDS = 1.0


class Failover:
    """A round is one try at each address. `hub_id` is the cluster's, if that is known already."""

    def __init__(self, url: str, hub_id: str = "") -> None:
        self._addresses = endpoints.split(url)
        for address in self._addresses:
            if not address.lower().startswith(("ws://", "wss://")):
                raise HubbubError(
                    "INVALID_SETTING",
                    f"{address!r} cannot be one of a hub's several addresses. Give each as "
                    "ws://HOST:PORT or wss://HOST:PORT, with commas or spaces between them.",
                )
        self._hub_id = hub_id
        self._moves = 0
        self._met_at = 0.0
        self._failures: list[Exception] = []

    @property
    def address(self) -> str:
        return self._addresses[self._moves % len(self._addresses)]

    @property
    def is_mid_round(self) -> bool:
        """Whether an address has failed, and another has yet to be tried."""
        return 0 < len(self._failures) < len(self._addresses)

    def login_seconds(self, left: float) -> float:
        """A silent hub must leave a short call, such as a hook's, time for the next."""
        is_last = len(self._failures) == len(self._addresses) - 1
        return min(LOGIN_SECONDS, left if is_last else left / 2)

    def meet(self, hub_id: str) -> None:
        """Raise unless the hub that answers is of the same cluster as the first that did."""
        self._hub_id = self._hub_id or hub_id
        if hub_id != self._hub_id:
            raise _StrangerError(
                "INVALID_SETTING",
                f"The hub at {self.address} has the id {hub_id}, not {self._hub_id}, so it is not "
                "of the same cluster and moving to it would split your mail. List only the "
                "addresses of one cluster.",
                {"url": self.address, "hub": hub_id, "expected": self._hub_id},
            )
        self._met_at = time.monotonic()

    def link_broke(self, cause: Exception) -> None:
        if time.monotonic() - self._met_at > STEADY_SECONDS:
            self._failures = []
        self._move_on(cause)

    def _move_on(self, failure: Exception) -> None:
        self._failures = [*self._failures, failure] if self.is_mid_round else [failure]
        self._moves += 1

    def login_failed(self, error: Exception) -> Exception:
        """Move on if another hub could do better. Return what to act on: TimeoutError to go on."""
        if not (_is_about_one_hub(error) or isinstance(error, _StrangerError)):
            return error
        self._move_on(error)
        if self.is_mid_round:
            return TimeoutError()
        for failure in self._failures:
            if isinstance(failure, _StrangerError):
                return HubbubError(failure.code, failure.message, failure.details)
        if all(getattr(each, "code", None) == "HUB_NOT_RUNNING" for each in self._failures):
            nobody = HubbubError(
                "HUB_NOT_RUNNING",
                f"No hub answers at any of {', '.join(self._addresses)}: "
                f"{error.__cause__ or error}. Check the addresses, and that the hubs are running.",
                {"url": ",".join(self._addresses)},
            )
            nobody.__cause__ = error.__cause__
            return nobody
        # Some hub is there, so another round is worth while.
        return TimeoutError() if getattr(error, "code", None) == "HUB_NOT_RUNNING" else error


class _StrangerError(HubbubError):
    """Passed over while a hub of the right cluster may still answer."""


def _is_about_one_hub(error: Exception) -> bool:
    codes = ("HUB_NOT_RUNNING", "CONNECTION_TIMEOUT", "CLUSTER_UNAVAILABLE")
    return not isinstance(error, HubbubError) or error.code in codes
