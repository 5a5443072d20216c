"""The blocking link through a hub's ZeroMQ door: native frames in the payload of a DEALER."""

import math
import sys
import time

import zmq

from hubbub.client.link.request import LinkBrokenError, seconds_until
from hubbub.protocol import endpoints
from hubbub.protocol.errors import HubbubError

_HEAD = [b"", b"", b"native"]
# A new connection would not be logged in. Turning reconnection off drops the last replies.
_NEVER_MS = 10**9
# Between calls nobody reads, and once this many frames wait the hub's pings go unanswered.
WAITING_FRAMES = 10_000


class ZeroMQLink:
    def __init__(self, url: str, timeout: float) -> None:
        endpoints.port_or_path(url)
        self._socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.DEALER)
        self._socket.setsockopt(zmq.LINGER, 0)
        self._socket.setsockopt(zmq.RECONNECT_IVL, _NEVER_MS)
        self._socket.setsockopt(zmq.RCVHWM, WAITING_FRAMES)
        # By default the address has the descriptor in it, which the next socket may get too soon.
        self._monitor: zmq.Socket[bytes] = self._socket.get_monitor_socket(
            zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED | zmq.EVENT_CONNECT_RETRIED,
            f"inproc://hubbub-{id(self)}-{time.monotonic_ns()}",
        )
        self._poller = zmq.Poller()
        self._poller.register(self._socket, zmq.POLLIN)
        self._poller.register(self._monitor, zmq.POLLIN)
        try:
            self._connect(url, timeout)
        except BaseException:
            self.close()
            raise

    def _connect(self, url: str, timeout: float) -> None:
        try:
            self._socket.connect(url)
        except zmq.ZMQError as error:
            raise HubbubError("INVALID_SETTING", f"Cannot connect to {url}: {error}.") from error
        if not self._monitor.poll(math.ceil(timeout * 1000)):
            raise TimeoutError
        event = int.from_bytes(self._monitor.recv_multipart()[0][:2], sys.byteorder)
        if event == zmq.EVENT_CONNECT_RETRIED:
            raise HubbubError(
                "HUB_NOT_RUNNING",
                f"No hub listens at {url}. Open its ZeroMQ door with `scripts/hub.py start`.",
                {"url": url},
            )
        if event == zmq.EVENT_DISCONNECTED:
            raise HubbubError(
                "CONNECTION_TIMEOUT",
                f"What listens at {url} does not answer as a hub does. Check the address.",
                {"url": url},
            )

    def send(self, data: bytes, deadline: float) -> None:
        try:
            self._socket.send_multipart([*_HEAD, data], zmq.DONTWAIT)
        except zmq.Again:
            raise TimeoutError from None

    def receive(self, deadline: float) -> bytes:
        if not self._poller.poll(math.ceil(seconds_until(deadline) * 1000)):
            raise TimeoutError
        try:
            *head, payload = self._socket.recv_multipart(zmq.DONTWAIT)
        except zmq.Again:
            raise LinkBrokenError("the hub hung up") from None
        if head != _HEAD:
            raise LinkBrokenError("what answered does not speak the hubbub protocol")
        return payload

    def close(self) -> None:
        if not self._socket.closed:
            self._socket.disable_monitor()
            self._monitor.close(0)
            self._socket.close()
