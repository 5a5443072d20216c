"""Opening a network door's port."""

import ipaddress
import socket

from hubbub.protocol.errors import HubbubError

BACKLOG = 1024


def address_of(bind: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    try:
        return ipaddress.ip_address("127.0.0.1" if bind == "localhost" else bind)
    except ValueError:
        raise HubbubError(
            "INVALID_SETTING",
            f"Cannot bind to {bind!r}. Give an IP address: 127.0.0.1 for loopback, "
            "or 0.0.0.0 for every interface.",
            {"key": "bind"},
        ) from None


def listen(bind: str, port: int) -> socket.socket:
    address = address_of(bind)
    family = socket.AF_INET6 if address.version == 6 else socket.AF_INET
    try:
        return socket.create_server((str(address), port), family=family, backlog=BACKLOG)
    except (OSError, OverflowError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise HubbubError(
            "PORT_UNAVAILABLE",
            f"Cannot listen on {bind} port {port}: {cause}. Choose another --port or --bind.",
            {"port": port, "bind": bind},
        ) from error


def url(secure: bool, host: str, port: int) -> str:
    scheme = "wss" if secure else "ws"
    return f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"
