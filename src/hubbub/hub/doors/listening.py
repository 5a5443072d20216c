"""Opening a door's port, and taking its connections without running out of file descriptors."""

import asyncio
import errno
import ipaddress
import logging
import socket
import time
from collections.abc import Callable
from typing import Any

from hubbub.local.platform import lifetime
from hubbub.protocol.errors import HubbubError

BACKLOG = 1024
# The hub needs some for its log, its settings and late imports.
SPARE_DESCRIPTORS = 16
# The other doors stop earlier, so that a crowd cannot lock the hub's owner out.
SPARE_FOR_OWNER = 32
WARNING_SECONDS = 60
_EXHAUSTED = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM)

log = logging.getLogger(__name__)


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


async def serve(
    listener: socket.socket, connection: Callable[[], asyncio.BaseProtocol], *, local: bool = False
) -> asyncio.Server:
    sparing = _Sparing(listener, SPARE_DESCRIPTORS + (0 if local else SPARE_FOR_OWNER))
    return await asyncio.get_running_loop().create_server(connection, sock=sparing, backlog=BACKLOG)


class _Sparing(socket.socket):
    """A listener that hangs up on a newcomer who would take one of the last descriptors."""

    def __init__(self, listener: socket.socket, spare: int) -> None:
        super().__init__(listener.family, listener.type, listener.proto, listener.detach())
        self._spare = spare
        self._quiet_until = 0.0
        self._just_failed = False

    def accept(self) -> tuple[socket.socket, Any]:
        if self._just_failed:
            # asyncio pauses for a second, but first tries, logs and sets a timer BACKLOG times.
            self._just_failed = False
            raise BlockingIOError
        try:
            connection, address = super().accept()
        except OSError as error:
            self._just_failed = error.errno in _EXHAUSTED
            raise
        limit = lifetime.descriptor_limit()
        # The system hands out the lowest free number, so all below this one are in use.
        if limit is None or connection.fileno() < limit - self._spare:
            return connection, address
        connection.close()
        if (now := time.monotonic()) >= self._quiet_until:
            self._quiet_until = now + WARNING_SECONDS
            log.warning(
                "new connections are turned away, since the hub may open only %d files. "
                "Raise `ulimit -Hn` and restart it",
                limit,
            )
        raise ConnectionAbortedError
