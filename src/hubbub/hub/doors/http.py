"""The HTTP side of the WebSocket door: who may upgrade, and the pages beside it."""

import ipaddress
from collections.abc import Callable, Mapping, Sequence
from http import HTTPStatus
from urllib.parse import urlsplit

from websockets.http11 import Request, Response
from websockets.server import ServerProtocol

from hubbub.protocol import codec, signing

# path: what makes its JSON
Pages = Mapping[str, Callable[[], object]]


def respond(
    protocol: ServerProtocol, request: Request, pages: Pages, secure: bool, addresses: Sequence[str]
) -> Response:
    if not _same_origin(request, secure, addresses):
        return protocol.reject(
            HTTPStatus.FORBIDDEN, "A page from another origin may not connect.\n"
        )
    if "Upgrade" in request.headers:
        return protocol.accept(request)
    page = pages.get(request.path.partition("?")[0])
    if not page:
        return protocol.reject(HTTPStatus.NOT_FOUND, "Not found. Try /health, or a WebSocket.\n")
    response = protocol.reject(HTTPStatus.OK, codec.encode(page()).decode())
    del response.headers["Content-Type"]
    response.headers["Content-Type"] = "application/json"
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
