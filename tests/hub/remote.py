"""Raw WebSocket peers that can use TLS, add headers and choose their loopback address."""

import collections
import hashlib
import socket
import ssl

from websockets.client import ClientProtocol
from websockets.uri import parse_uri

from tests.support.links import WebSocketLink
from tests.support.peers import NativePeer
from tests.support.waiting import PATIENCE


class Link(WebSocketLink):
    def __init__(self, url, source):
        self._uri = parse_uri(url)
        self.socket = socket.create_connection(
            (self._uri.host, self._uri.port), PATIENCE, (source, 0)
        )
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self._received = collections.deque()

    def shake_hands(self, origin, headers):
        if self._uri.secure:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
            self.socket = context.wrap_socket(self.socket, do_handshake_on_connect=False)
            self.socket.do_handshake()
            self.pin = hashlib.sha256(self.socket.getpeercert(True)).hexdigest()
        self.protocol = ClientProtocol(self._uri, origin=origin, max_size=None)
        request = self.protocol.connect()
        request.headers.update(headers)
        self.protocol.send_request(request)
        self.flush()
        self.response = self.next_event()


class Dialler:
    def __init__(self):
        self._links = []

    def __call__(self, url, peer_class=NativePeer, *, origin=None, forwarded=None, source=""):
        link = Link(url, source)
        self._links.append(link)
        link.shake_hands(origin, {"X-Forwarded-For": forwarded} if forwarded else {})
        return peer_class(link)

    def close(self):
        for link in self._links:
            link.close()
