"""Who gets in: a browser that has opened a one-time link, and only from the dashboard's page."""

import secrets
import time
from collections.abc import Callable

from websockets.datastructures import Headers

ADDRESS = "127.0.0.1"
LINK_PATH = "/enter/"
SOCKET_PATH = "/ws"
CHECK_PATH = "/check"
LINK_SECONDS = 600


class Access:
    def __init__(self, port: int, clock: Callable[[], float] = time.time) -> None:
        self._port = port
        self._clock = clock
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in (ADDRESS, "localhost")}
        self._token = ""
        self._expires_at = 0.0
        # A browser sends a host's cookies to all its ports. So the name holds the port, and the
        # mail also takes a key, which the page keeps where only its own origin can read it.
        self.cookie = f"hubbub-page-{port}={secrets.token_urlsafe(32)}"
        self.key = f"key={secrets.token_urlsafe(32)}"

    @property
    def has_live_link(self) -> bool:
        return self._clock() < self._expires_at

    def new_link(self) -> str:
        self._token, self._expires_at = secrets.token_urlsafe(24), self._clock() + LINK_SECONDS
        return f"http://{ADDRESS}:{self._port}{LINK_PATH}{self._token}"

    def redeem(self, token: str) -> bool:
        """Spend the link, if this is its token."""
        if not (self.has_live_link and _same(token, self._token)):
            return False
        self._expires_at = 0.0
        return True

    def is_from_here(self, headers: Headers, needs_origin: bool) -> bool:
        """Host shuts out a foreign name that resolves to loopback, and Origin a foreign page."""
        hosts, origins = headers.get_all("Host"), headers.get_all("Origin")
        if len(hosts) != 1 or hosts[0] not in self._hosts:
            return False
        return origins == [f"http://{hosts[0]}"] or not (origins or needs_origin)

    def has_cookie(self, headers: Headers) -> bool:
        # Not http.cookies, which gives up at the first odd cookie of another local server.
        offered = ";".join(headers.get_all("Cookie")).split(";")
        return any(_same(each.strip(), self.cookie) for each in offered)

    def is_key(self, query: str) -> bool:
        return _same(query, self.key)


def _same(offered: str, secret: str) -> bool:
    return offered.isascii() and secrets.compare_digest(offered, secret)
