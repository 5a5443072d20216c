"""What several subjects share."""

from __future__ import annotations

import time

from hubbub.client.request import Request
from hubbub.client.results import Message
from hubbub.protocol import limits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub.client.request import Frame
    from hubbub.client.session import Session

# One call gathers about this much; the rest is left for the next.
RESULT_BYTES = 64 * 1024 * 1024


def id_of(message: Message | str) -> str:
    return message.id if isinstance(message, Message) else message


def waiting(session: Session, frame: Frame, end: float, timeout: float | None = None) -> Request:
    """Return a request that the hub may hold until `end`, and has `timeout` more to answer."""
    now = time.monotonic()
    held = min(max(end - now, 0), limits.WAIT_SECONDS)
    return Request(frame, session.deadline(timeout) + held, wait_until=now + held)
