"""The HTTP side of the WebSocket door: who may upgrade, and the pages beside it."""

import ipaddress
import math
from collections.abc import Callable, Mapping, Sequence
from http import HTTPStatus
from urllib.parse import urlsplit

from websockets.http11 import Request, Response
from websockets.server import ServerProtocol

from hubbub.hub.doors import guards
from hubbub.hub.doors.connection import Connection
from hubbub.protocol import signing
from hubbub.protocol.errors import HubbubError

# path: what makes its status, content type and body. It is handed a check of the admin key.
Pages = Mapping[str, Callable[[Callable[[], None]], tuple[int, str, str]]]


def respond(
    protocol: ServerProtocol, request: Request, pages: Pages, secure: bool, connection: Connection
) -> Response:
    if not _same_origin(request, secure, connection.hub.settings.addresses):
        return protocol.reject(
            HTTPStatus.FORBIDDEN, "A page from another origin may not connect.\n"
        )
    if "Upgrade" in request.headers:
        return protocol.accept(request)
    page = pages.get(request.path.partition("?")[0])
    if not page:
        return protocol.reject(HTTPStatus.NOT_FOUND, "Not found. Try /health, or a WebSocket.\n")
    try:
        status, content_type, body = page(lambda: _check_bearer(request, connection))
    except HubbubError as error:
        return _refusal(protocol, error)
    response = protocol.reject(HTTPStatus(status), body)
    del response.headers["Content-Type"]
    response.headers["Content-Type"] = content_type
    return response


def _check_bearer(request: Request, connection: Connection) -> None:
    scheme, _, key = next(iter(request.headers.get_all("Authorization")), "").partition(" ")
    if scheme.lower() != "bearer" and connection.hub.settings.admin_key:
        raise HubbubError("AUTH_REQUIRED", "Send the admin key as `Authorization: Bearer KEY`.")
    # The library reads a header byte by byte, and a key is UTF-8.
    given = key.strip(" ").encode("latin-1", "surrogateescape").decode(errors="replace")
    guards.check_admin_key(given, connection)


def _refusal(protocol: ServerProtocol, error: HubbubError) -> Response:
    statuses = {"AUTH_REQUIRED": 401, "RATE_LIMITED": 429}
    response = protocol.reject(HTTPStatus(statuses.get(error.code, 403)), f"{error.message}\n")
    if error.code == "AUTH_REQUIRED":
        response.headers["WWW-Authenticate"] = "Bearer"
    elif isinstance(wait := error.details.get("retry_after"), float):
        response.headers["Retry-After"] = str(math.ceil(wait))
    return response


def _same_origin(request: Request, secure: bool, addresses: Sequence[str]) -> bool:
    """Programs send no Origin. A browser does, and its page must be one that this hub served."""
    origins, hosts = request.headers.get_all("Origin"), request.headers.get_all("Host")
    if not origins:
        return True
    if len(hosts) != 1 or len(origins) != 1:
        return False
    # A proxy may end TLS and rewrite Host, so its pages are known by `hub.url`.
    if origins[0].startswith("http") and signing.address_of(f"ws{origins[0][4:]}") in addresses:
        return True
    if origins[0] != f"{'https' if secure else 'http'}://{hosts[0]}":
        return False
    # Any site can point its own name at 127.0.0.1. Only a certificate makes Host prove anything.
    try:
        name = urlsplit(origins[0]).hostname or ""
        return secure or name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False
