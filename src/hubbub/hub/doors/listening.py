"""Opening a network door's port."""

import ipaddress
import socket

from hubbub.protocol.errors import HubbubError

BACKLOG = 1024


def listen(bind: str, port: int) -> socket.socket:
    try:
        address = ipaddress.ip_address("127.0.0.1" if bind == "localhost" else bind)
    except ValueError:
        address = None
    if not (address and address.is_loopback):
        raise HubbubError(
            "INVALID_SETTING",
            f"Cannot bind to {bind!r}: without keys and TLS the hub listens on loopback only. "
            "Use 127.0.0.1 or ::1.",
            {"key": "bind"},
        )
    family = socket.AF_INET6 if address.version == 6 else socket.AF_INET
    try:
        return socket.create_server((str(address), port), family=family, backlog=BACKLOG)
    except (OSError, OverflowError) as error:
        raise HubbubError(
            "PORT_UNAVAILABLE",
            f"Cannot listen on {bind} port {port}: {error}. Choose another with --port.",
            {"port": port, "bind": bind},
        ) from error


def url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"ws://[{host}]:{port}" if ":" in host else f"ws://{host}:{port}"
