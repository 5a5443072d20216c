"""A TCP relay on loopback that can go silent, as a cut cable does."""

import contextlib
import select
import socket
import threading


class Wire:
    def __init__(self, url):
        self._target = "127.0.0.1", int(url.rpartition(":")[2])
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"ws://127.0.0.1:{self._listener.getsockname()[1]}"
        self.accepted = 0
        self._sockets, self._dead, self._is_cut = [], set(), False
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        """What is sent from now on is lost, on old connections for good."""
        self._is_cut = True
        self._dead.update(self._sockets)

    def mend(self):
        self._is_cut = False

    def close(self):
        for each in [self._listener, *self._sockets]:
            with each, contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                self._sockets.append(near)
                if not self._is_cut:
                    far = socket.create_connection(self._target)
                    self._sockets.append(far)
                    threading.Thread(target=self._carry, args=[near, far], daemon=True).start()
                self.accepted += 1

    def _carry(self, near, far):
        with contextlib.suppress(OSError, ValueError):
            while True:
                [source, *_], _, _ = select.select([near, far], [], [])
                data, other = source.recv(65536), far if source is near else near
                if near in self._dead:
                    return
                if not data:
                    other.shutdown(socket.SHUT_RDWR)
                    return
                other.sendall(data)
