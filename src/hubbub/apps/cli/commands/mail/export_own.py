"""The acting agent's mail, from whichever hub it uses."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from typing import TypeVar

from hubbub.client.blocking import Client
from hubbub.client.operations.common import PAUSE_SECONDS
from hubbub.client.results import Message
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.limits import PAGE_MESSAGES

T = TypeVar("T")
PATIENT_TRIES = 240


class OwnMail:
    def __init__(self, client: Client, peer: str | None) -> None:
        self._client, self._peer = client, peer

    def pages(self, since: datetime) -> Iterator[list[Message]]:
        """Yield the newest page first. Each has its oldest message first."""
        before = None
        # With the largest bodies a page ends sooner, at the client's RESULT_BYTES.
        history = partial(self._client.history, self._peer, limit=PAGE_MESSAGES)
        while page := _patiently(partial(history, before=before)):
            before = page[0].id
            if not (recent := [message for message in page if message.sent_at >= since]):
                return
            yield recent

    def attachment(self, message: Message, place: int) -> bytes:
        return _patiently(partial(self._client.attachment, message, place))


def _patiently(call: Callable[[], T]) -> T:
    """A shared hub allows only so many requests a second."""
    for _ in range(PATIENT_TRIES):
        try:
            return call()
        except HubbubError as error:
            if error.code != "RATE_LIMITED":
                raise
        time.sleep(PAUSE_SECONDS)
    return call()
