"""The process in which handlers run, so that one that hangs or crashes can cost the hub nothing.

It reads lines of JSON: its settings, then requests, each of which it answers with a line.
"""

import asyncio
import functools
import hashlib
import hmac
import http.client
import json
import os
import queue
import sys
import threading
import time
from contextlib import closing
from importlib.metadata import entry_points
from typing import Any
from urllib.parse import urlsplit

from hubbub.protocol.escrow_hooks import EVENTS, EscrowHooks, Handler, handlers_of, outcome

GROUP = "hubbub.escrow"
ERROR_CHARACTERS = 300


def post_to_webhook(url: str, secret: str, payload: dict[str, Any]) -> None:
    """Post an event, signed, to the operator's address. Raise unless the answer is 2xx.

    `http.client` follows no redirect and uses no proxy. The dispatcher ends a call that takes too
    long, which a socket's time-out could not do to an answer that trickles.
    """
    if not secret:
        raise ValueError("there is no escrow.secret to sign with")
    body, timestamp = json.dumps(payload).encode(), str(int(time.time()))
    mac = hmac.new(secret.encode(), f"{timestamp}.".encode() + body, hashlib.sha256)
    headers = {
        "Content-Type": "application/json",
        "Hubbub-Timestamp": timestamp,
        "Hubbub-Signature": f"sha256={mac.hexdigest()}",
    }
    place = urlsplit(url)
    dial = http.client.HTTPSConnection if place.scheme == "https" else http.client.HTTPConnection
    with closing(dial(place.netloc)) as connection:
        target = (place.path or "/") + (f"?{place.query}" if place.query else "")
        connection.request("POST", target, body, headers)
        status = connection.getresponse().status
    if not 200 <= status < 300:
        raise ConnectionError(f"it answered {status}")


class Handlers:
    """A source is an entry point's name, or "" for the webhook. It is loaded at its first use."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self._loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self._loop)
        self._sources = {"": EscrowHooks()}
        post = functools.partial(post_to_webhook, settings["webhook"], settings["secret"])
        for event in EVENTS:
            self._sources[""].on(event, post)

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        """Count a source's handlers for the event, or call the one at `place`."""
        payload = request["payload"]
        try:
            handlers = self._of(request["source"], payload["event"])
        except Exception as error:  # noqa: BLE001 (whatever a package raises as it loads)
            return {"error": f"it did not load: {error}"[:ERROR_CHARACTERS]}
        if "place" not in request:
            return {"count": len(handlers)}
        result = self._loop.run_until_complete(outcome(handlers[request["place"]], payload))
        return {} if result["success"] else {"error": result["error"][:ERROR_CHARACTERS]}

    def _of(self, source: str, event: str) -> list[Handler]:
        if source not in self._sources:
            found = list(entry_points(group=GROUP, name=source))
            if len(found) != 1:
                raise LookupError(f"{len(found)} installed packages have it in the group {GROUP}")
            hooks = EscrowHooks()
            found[0].load()(hooks)
            self._sources[source] = hooks
        return handlers_of(self._sources[source], event)


def main() -> None:
    # What a handler prints goes to the hub's log, and it reads nothing of ours.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def read() -> None:
        for line in requests:
            lines.put(line)
        # The hub has finished with us or was killed, and a handler may be hanging.
        os._exit(0)

    threading.Thread(target=read, daemon=True).start()
    handlers = Handlers(json.loads(lines.get()))
    while True:
        answer = handlers.answer(json.loads(lines.get()))
        sys.stdout.flush()
        answers.write(json.dumps(answer).encode() + b"\n")


if __name__ == "__main__":
    main()
