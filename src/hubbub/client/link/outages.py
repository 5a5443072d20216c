"""Lets short-lived hooks learn from each other that a shared hub does not answer.

Each leaves a mark before it asks, and takes it away when it has an answer. A hook that is killed
while it waits thus leaves one too.
"""

from __future__ import annotations

import contextlib
import os
import time
import zlib

from hubbub.protocol.errors import HubbubError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub.local.home import Home

# A younger mark may be that of a hook which is about to be answered.
ANSWER_SECONDS = 1.9
RETRY_SECONDS = 30


def mark(home: Home, url: str) -> None:
    """Raise CONNECTION_TIMEOUT at once if the hub has lately kept another hook waiting."""
    path = _path(home, url)
    try:
        age = time.time() - os.path.getmtime(path)
    except OSError:
        age = RETRY_SECONDS
    if ANSWER_SECONDS < age < RETRY_SECONDS:
        raise HubbubError("CONNECTION_TIMEOUT", f"The hub at {url} did not answer just now.")
    if not 0 <= age < RETRY_SECONDS:
        with contextlib.suppress(OSError):
            os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
            with open(path, "wb"):
                os.utime(path)


def clear(home: Home, url: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(_path(home, url))


def _path(home: Home, url: str) -> str:
    return os.path.join(home.file("unanswered"), f"{zlib.crc32(url.encode()):08x}")
