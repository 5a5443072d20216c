"""A second home whose socket leads to a real hub, and that can lose or alter its replies."""

import contextlib
import json
import socket
import socketserver
import threading

from hubbub.local.home import Home
from hubbub.local.platform.ipc import connect_local
from tests.support.waiting import PATIENCE, eventually


class Relay(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True
    block_on_close = False

    def __init__(self, home, real_home):
        home.mkdir()
        super().__init__(str(home / "hub.sock"), _Passage)
        self.home = home
        self.real_home = Home(real_home)
        self.requests = []
        self.passing = threading.Lock()
        self.faults = {}
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def hang_up_after(self, request_type):
        """Once, end the connection after the hub has acted and before the client is told."""
        self.faults[request_type] = _hang_up

    def swallow(self, request_type):
        self.faults[request_type] = lambda reply: None

    def alter(self, request_type, **fields):
        self.faults[request_type] = lambda reply: reply | fields

    def seen(self, request_type):
        with self.passing:
            return [request for request in self.requests if request["type"] == request_type]

    def wait_for(self, request_type):
        return eventually(lambda: self.seen(request_type), request_type)


def _hang_up(reply):
    raise ConnectionResetError


class _Passage(socketserver.StreamRequestHandler):
    def handle(self):
        self.types = {}
        with socket.socket(fileno=connect_local(self.server.real_home, PATIENCE).detach()) as hub:
            hub.settimeout(None)
            threading.Thread(target=self._to_hub, args=[hub], daemon=True).start()
            with contextlib.suppress(OSError), hub.makefile("rb") as replies:
                for line in replies:
                    self._to_client(json.loads(line))
            with contextlib.suppress(OSError):
                self.connection.shutdown(socket.SHUT_RDWR)

    def _to_hub(self, hub):
        with contextlib.suppress(OSError, ValueError):
            for line in self.rfile:
                request = json.loads(line)
                self.types[request["rid"]] = request["type"]
                # As one step: `seen` has all that was answered, and nothing that is yet to pass.
                with self.server.passing:
                    self.server.requests.append(request)
                    hub.sendall(line)
            hub.shutdown(socket.SHUT_RDWR)

    def _to_client(self, frame):
        fault = self.server.faults.pop(self.types.get(frame.get("rid")), None)
        if frame := fault(frame) if fault else frame:
            self.wfile.write(json.dumps(frame).encode() + b"\n")
