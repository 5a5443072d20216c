"""Paced mail between Python clients that know every hub's address."""

import threading
import time
from concurrent.futures import Future
from itertools import pairwise
from typing import Any

from bench.faults.nodes import PATIENCE_S, Node, wait_for
from hubbub import Client
from hubbub.keys.key import Key

PAUSE_S = 0.05
LAST = "last"


def log_in(name: str, nodes: list[Node]) -> Client:
    """Return a new script, connected to the first of these hubs."""
    urls = [node.url for node in nodes]
    client = Client(name, register=True, url=urls, key=Key.generate(name), timeout=PATIENCE_S)
    client.connect()
    return client


def in_background(work: Any) -> Future:
    """Unlike a pool's, this thread does not keep a failed drill from ending."""
    outcome: Future = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:  # noqa: BLE001 - whoever asks for the result gets it
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome


class Pair:
    """A sender at one hub and its reader at the next."""

    def __init__(self, name: str, nodes: list[Node]) -> None:
        self._sender = log_in(f"from-{name}", nodes)
        self._reader = log_in(f"to-{name}", nodes[1:] + nodes[:1])
        self.acknowledged: list[tuple[float, str]] = []
        self.received: list[tuple[float, str]] = []
        self.sending = True
        self._work = in_background(self._send), in_background(self._read)

    def _send(self) -> None:
        with self._sender as sender:
            body = ""
            while body != LAST:
                body = str(len(self.acknowledged)) if self.sending else LAST
                sender.send(self._reader.me, body)
                self.acknowledged.append((time.monotonic(), body))
                time.sleep(PAUSE_S)

    def _read(self) -> None:
        with self._reader as reader:
            for message in reader.listen():
                self.received.append((time.monotonic(), message.body))
                if message.body == LAST:
                    reader.mark_read(message)
                    break
            # Anything still there is a repeat.
            self.received += [(time.monotonic(), each.body) for each in reader.inbox()]

    def has_received(self, count: int) -> bool:
        for work in self._work:
            if work.done():
                work.result()
        return len(self.received) >= count

    def record(self) -> dict[str, Any]:
        for work in self._work:
            work.result(PATIENCE_S)
        ends = {"acknowledged": self.acknowledged, "received": self.received}
        gaps = [b[0] - a[0] for seen in ends.values() for a, b in pairwise(seen)]
        return {end: [body for _, body in seen] for end, seen in ends.items()} | {"gap": max(gaps)}


class Load:
    """A sender and a reader begin at each hub, so a fault anywhere strikes both kinds."""

    def __init__(self, name: str, nodes: list[Node]) -> None:
        self._name = name
        self._pairs = [Pair(f"{name}-{n}", nodes[n:] + nodes[:n]) for n in range(len(nodes))]
        self.await_progress("before the fault")

    def await_progress(self, when: str) -> None:
        """Wait until every reader has several messages that are not yet sent."""
        goals = [(pair, len(pair.acknowledged) + 5) for pair in self._pairs]
        wait_for(
            lambda: all(pair.has_received(goal) for pair, goal in goals),
            f"mail to flow {when} ({self._name})",
        )

    def finish(self) -> list[dict[str, Any]]:
        for pair in self._pairs:
            pair.sending = False
        return [pair.record() for pair in self._pairs]
