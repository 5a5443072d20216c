"""Posting an event to the operator's address, signed."""

import hashlib
import hmac
import http.client
import json
import time
from contextlib import closing
from typing import Any
from urllib.parse import urlsplit


def post(url: str, secret: str, payload: dict[str, Any]) -> None:
    """Raise unless the answer is 2xx. `http.client` follows no redirect and uses no proxy.

    The dispatcher ends a call that takes too long, which a socket's time-out could not do to an
    answer that trickles.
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
