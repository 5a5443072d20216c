"""Reaching a hub by URL: what both clients share, and the blocking links."""

from __future__ import annotations

import contextlib
import hashlib
import ipaddress
import logging
import socket
import ssl
import threading
import time
from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from websockets.exceptions import ConnectionClosed, InvalidProxy, InvalidURI, WebSocketException
from websockets.sync.client import connect
from websockets.uri import parse_uri

from hubbub.client.link import silence
from hubbub.client.link.failover import LOGIN_SECONDS
from hubbub.client.link.request import LinkBrokenError, checked, decode, encode, seconds_until
from hubbub.protocol import endpoints, limits
from hubbub.protocol.errors import HubbubError

if TYPE_CHECKING:
    from hubbub.client.link.request import Frame

LONGEST_FRAME = limits.frame_bytes(limits.MOST_MESSAGE_BYTES, limits.MOST_ATTACHMENT_BYTES)
CLOSE_SECONDS = 1
# A link that is cut without a word is noticed within the sum of these.
PING_SECONDS, PONG_SECONDS = 10, 15
# Between calls nobody reads, and once this many frames wait the hub's pings go unanswered.
WAITING_FRAMES = 10_000
# A frame up to this size fits the socket's buffer, so writing it does not wait for the hub.
SMALL_FRAME_BYTES = 16 * 1024

# The library logs a traceback for a cut link, which is no news to a client that rides it out.
_log = logging.getLogger("hubbub.websocket")
_log.addHandler(logging.NullHandler())


def options(url: str, timeout: float, pin: str | None = None) -> dict[str, Any]:
    """Return the arguments for either of the library's `connect` functions."""
    return {
        "proxy": None if is_loopback(parse_uri(url).host) else True,
        "compression": None,
        "max_size": LONGEST_FRAME,
        "open_timeout": timeout,
        "close_timeout": CLOSE_SECONDS,
        "ping_interval": PING_SECONDS,
        "ping_timeout": PONG_SECONDS,
        "logger": _log,
        **({"ssl": _pinned(pin)} if pin else {}),
    }


class WrongCertificateError(ssl.SSLCertVerificationError):
    verify_message = "it is not the one that your link named"


def _pinned(pin: str) -> ssl.SSLContext:
    """Trust exactly one certificate. Any other ends the TLS handshake, before a byte is sent."""

    def check(certificate: bytes | None) -> None:
        if hashlib.sha256(certificate or b"").hexdigest() != pin:
            raise WrongCertificateError

    class Socket(ssl.SSLSocket):
        def do_handshake(self, block: bool = False) -> None:
            super().do_handshake(block)
            check(self.getpeercert(binary_form=True))

    # What asyncio uses in the place of a socket.
    class Object(ssl.SSLObject):
        def do_handshake(self) -> None:
            super().do_handshake()
            check(self.getpeercert(binary_form=True))

    pinned = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    pinned.check_hostname, pinned.verify_mode = False, ssl.CERT_NONE
    pinned.sslsocket_class, pinned.sslobject_class = Socket, Object
    return pinned


@contextlib.contextmanager
def reaching(url: str) -> Iterator[None]:
    """Turn the failures of opening a connection into ours."""
    try:
        yield
    except TimeoutError:
        raise
    except ssl.SSLCertVerificationError as error:
        raise HubbubError(
            "HUB_UNTRUSTED",
            f"The certificate at {url} is refused, so nothing was sent: "
            f"{error.verify_message.rstrip('.')}. "
            "If the hub's operator has changed it, ask them for a new link.",
            {"url": url},
        ) from error
    except (ImportError, InvalidProxy) as error:
        # The library speaks SOCKS only through a package that it does not require.
        is_socks = isinstance(error, ImportError)
        problem = "is SOCKS, which needs the package python-socks" if is_socks else "is not valid"
        raise HubbubError(
            "INVALID_SETTING",
            f"The proxy that this environment sets for {url} {problem}. "
            f"{'Install that beside hubbub' if is_socks else 'Correct it'}, or {_bypassing(url)}.",
            {"url": url},
        ) from error
    except (InvalidURI, ValueError) as error:
        raise HubbubError(
            "INVALID_SETTING",
            f"{url!r} is not the address of a hub. Give `url` or HUBBUB_URL as ws://HOST:PORT.",
        ) from error
    except (OSError, EOFError, WebSocketException) as error:
        if _is_proxied(url):
            raise HubbubError(
                "HUB_NOT_RUNNING",
                f"No hub answers at {url} through the proxy that this environment sets: {error}. "
                f"Check the proxy and the address, or {_bypassing(url)}.",
                {"url": url},
            ) from error
        raise HubbubError(
            "HUB_NOT_RUNNING",
            f"No hub answers at {url}: {error}. Check the address, and that the hub was started "
            "with `hubbub hub start --port N`.",
            {"url": url},
        ) from error


def _is_proxied(url: str) -> bool:
    from urllib.request import getproxies, proxy_bypass

    uri = parse_uri(url)
    schemes = {"wss", "socks", "https"} if uri.secure else {"ws", "socks", "https", "http"}
    is_direct = is_loopback(uri.host) or proxy_bypass(f"{uri.host}:{uri.port}")
    return not is_direct and not schemes.isdisjoint(getproxies())


def _bypassing(url: str) -> str:
    return f"add {parse_uri(url).host} to the variable no_proxy"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def ask_once(url: str, frame: Frame, timeout: float, pin: str | None) -> Frame:
    """Return the reply to a request that needs no login, from any of a hub's addresses."""
    deadline = time.monotonic() + timeout
    with contextlib.closing(_first_to_answer(url, timeout, pin)) as link:
        link.send(encode({**frame, "rid": 1}), deadline)
        return checked(decode(link.receive(deadline)))


def _first_to_answer(url: str, timeout: float, pin: str | None) -> WebSocketLink:
    *others, last = endpoints.split(url)
    for address in others:
        try:
            return WebSocketLink(address, min(timeout, LOGIN_SECONDS), pin)
        except TimeoutError:
            pass
        except HubbubError as error:
            if error.code != "HUB_NOT_RUNNING":
                raise
    return WebSocketLink(last, timeout, pin)


class WebSocketLink:
    def __init__(self, url: str, timeout: float, pin: str | None = None, **changed: Any) -> None:
        self._open = contextlib.ExitStack()
        with reaching(url):
            self._websocket = self._open.enter_context(
                connect(url, max_queue=WAITING_FRAMES, **options(url, timeout, pin) | changed)
            )

    def send(self, data: bytes, deadline: float) -> None:
        # The library's send has no time-out, so a timer ends one that the hub does not take.
        watchdog = None
        if len(data) > SMALL_FRAME_BYTES:
            watchdog = threading.Timer(seconds_until(deadline), self._cut)
            watchdog.start()
        try:
            self._websocket.send(self._framed(data), text=True)
        except ConnectionClosed as error:
            raise self._broken(error) from error
        finally:
            if watchdog:
                watchdog.cancel()

    def receive(self, deadline: float) -> bytes:
        try:
            data: bytes = self._websocket.recv(seconds_until(deadline), decode=False)
        except ConnectionClosed as error:
            raise self._broken(error) from error
        return data

    def close(self) -> None:
        self._open.close()

    def _framed(self, data: bytes) -> bytes | Iterator[bytes]:
        return data

    def _broken(self, closure: Exception) -> LinkBrokenError:
        return LinkBrokenError(str(closure))

    def _cut(self) -> None:
        with contextlib.suppress(OSError):
            self._websocket.socket.shutdown(socket.SHUT_RDWR)


class WatchedLink(WebSocketLink):
    """The link to one of a cluster's hubs, which breaks soon after the hub goes silent."""

    def __init__(self, url: str, timeout: float, pin: str | None) -> None:
        super().__init__(url, timeout, pin, **silence.OPTIONS)
        self._silence = silence.Silence(self._websocket.protocol)
        self._closed = threading.Event()
        self._open.callback(self._closed.set)
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        while not self._closed.wait(silence.LOOK_SECONDS):
            if self._silence.look():
                self._cut()
                return

    def _framed(self, data: bytes) -> bytes | Iterator[bytes]:
        return self._pinged(data) if len(data) > silence.PIECE_BYTES else data

    def _pinged(self, data: bytes) -> Iterator[bytes]:
        pongs: deque[threading.Event] = deque()
        for piece in silence.pieces(data):
            yield piece
            pongs.append(self._websocket.ping(ack_on_close=True))
            if len(pongs) > silence.PIECES_AHEAD:
                pongs.popleft().wait()

    def _broken(self, closure: Exception) -> LinkBrokenError:
        return silence.broken(self._silence, closure)
