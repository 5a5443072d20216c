"""The dashboard's HTTP side, on loopback: the link, the static files and the upgrade."""

import contextlib
import logging
import socket
from collections.abc import AsyncIterator, Callable
from http import HTTPStatus
from pathlib import Path

from websockets.asyncio.server import ServerConnection, serve
from websockets.datastructures import Headers
from websockets.http11 import Request, Response

from hubbub.apps.dashboard import relay
from hubbub.apps.dashboard.access import ADDRESS, CHECK_PATH, LINK_PATH, SOCKET_PATH, Access
from hubbub.protocol.errors import HubbubError

STATIC = Path(__file__).with_name("static")
MOST_PAGES = 32

_TEXT = "text/plain; charset=utf-8"
# Not mimetypes, which on Windows believes a registry that may call JavaScript plain text.
_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".mjs": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
    ".png": "image/png",
}
_ON_EVERY_RESPONSE = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_NEEDS_LINK = (
    "This browser needs a link to open the dashboard, and each link works once.\n"
    "Open the newest one in the terminal where `hubbub dashboard` runs."
)


class Dashboard:
    def __init__(self, port: int, announce: Callable[[str], None]) -> None:
        """`announce` is given each link after the first, when a browser turns out to need one."""
        try:
            self._listener = socket.create_server((ADDRESS, port))
        except OSError as error:
            raise HubbubError(
                "PORT_UNAVAILABLE",
                f"Cannot listen on port {port}: {str(error.strerror).partition(' (')[0]}. "
                "Choose another --port, or leave it out.",
                {"port": port},
            ) from error
        self.port: int = self._listener.getsockname()[1]
        self.access = Access(self.port)
        self._announce = announce
        self._pages = 0

    @contextlib.asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        # Browsers open connections that they never use, and websockets would report each.
        logging.getLogger("websockets.server").addFilter(_is_our_fault)
        async with serve(
            self._converse,
            sock=self._listener,
            process_request=self._answer,
            process_response=lambda _, __, response: response.headers.update(_ON_EVERY_RESPONSE),
            server_header=None,
            compression=None,
            max_size=relay.FRAME_BYTES,
            max_queue=2,
            open_timeout=3,
            close_timeout=1,
        ):
            yield

    async def _converse(self, page: ServerConnection) -> None:
        self._pages += 1
        try:
            await relay.run(page)
        finally:
            self._pages -= 1

    def _answer(self, _: ServerConnection, request: Request) -> Response | None:
        """Return None to let the upgrade go ahead."""
        (path, _mark, query), headers = request.path.partition("?"), request.headers
        if not self.access.is_from_here(headers, needs_origin=path == SOCKET_PATH):
            return _plain(HTTPStatus.FORBIDDEN, "The dashboard answers only its own page.")
        if path.startswith(LINK_PATH):
            return self._enter(path.removeprefix(LINK_PATH), headers)
        lacks_key = path in (SOCKET_PATH, CHECK_PATH) and not self.access.is_key(query)
        if lacks_key or not self.access.has_cookie(headers):
            return self._turn_away(offer_link=path in ("/", CHECK_PATH))
        if path == CHECK_PATH:
            return _plain(HTTPStatus.OK, "This browser is let in.")
        if path != SOCKET_PATH:
            return _file("index.html" if path == "/" else path[1:])
        if self._pages >= MOST_PAGES:
            return _plain(HTTPStatus.TOO_MANY_REQUESTS, f"{MOST_PAGES} tabs are open. Close one.")
        return None

    def _enter(self, token: str, headers: Headers) -> Response:
        redeemed = self.access.redeem(token)
        if not (redeemed or self.access.has_cookie(headers)):
            return self._turn_away(offer_link=True)
        # The cookie alone must never lead to the key.
        target = f"/#{self.access.key}" if redeemed else "/"
        if headers.get_all("Sec-Fetch-Site") == ["cross-site"]:
            # The link was on another site, so a redirect would arrive without the strict cookie.
            response = _response(HTTPStatus.OK, b"<!doctype html>", _TYPES[".html"])
            response.headers["Refresh"] = f"0; url={target}"
        else:
            response = _plain(HTTPStatus.SEE_OTHER, "The dashboard is at /.")
            response.headers["Location"] = target
        if redeemed:
            response.headers["Set-Cookie"] = (
                f"{self.access.cookie}; Path=/; HttpOnly; SameSite=Strict"
            )
        return response

    def _turn_away(self, offer_link: bool) -> Response:
        if offer_link and not self.access.has_live_link:
            self._announce(self.access.new_link())
        return _plain(HTTPStatus.FORBIDDEN, _NEEDS_LINK)


def _file(name: str) -> Response:
    # Looked up among the files that are there, so no spelling of a path can lead elsewhere.
    files = {each.relative_to(STATIC).as_posix(): each for each in STATIC.rglob("*")}
    if not (name in files and files[name].is_file()):
        return _plain(HTTPStatus.NOT_FOUND, "There is no such page. The dashboard is at /.")
    return _response(HTTPStatus.OK, files[name].read_bytes(), _TYPES.get(files[name].suffix, _TEXT))


def _plain(status: HTTPStatus, text: str) -> Response:
    return _response(status, f"{text}\n".encode(), _TEXT)


def _response(status: HTTPStatus, body: bytes, content_type: str) -> Response:
    fields = {"Content-Type": content_type, "Content-Length": str(len(body)), "Connection": "close"}
    return Response(status.value, status.phrase, Headers(fields), body)


def _is_our_fault(record: logging.LogRecord) -> bool:
    return record.msg != "opening handshake failed"
