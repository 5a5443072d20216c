"""The steps behind `listen` and `events`, which outlast any absence of the hub."""

from __future__ import annotations

import time

from hubbub.client.link.request import Request, checked_seconds
from hubbub.client.link.session import UNREACHABLE, Session
from hubbub.client.operations.common import pause, waiting
from hubbub.client.results import Event, Message
from hubbub.protocol.errors import HubbubError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub.client.link.request import Frame, Steps


def next_message(
    session: Session, last: Message | None, timeout: float | None
) -> Steps[Message | None]:
    """Mark `last` read and return the message after it, or None after `timeout` without one."""
    end = _end(timeout)
    if last:
        yield from persist(session, {"type": "READ", "msg_ids": [last.id]}, end)
    # One at a time: a message fetched ahead could be withdrawn, yet still be handed over.
    poll = {"type": "INBOX", "after": last and last.id, "limit": 1}
    while True:
        page = yield from persist(session, poll, end, held=True)
        if page["messages"]:
            return Message(page["messages"][0])
        if time.monotonic() >= end:
            return None
        yield from pause(end)


def subscribe(session: Session) -> None:
    """Keep events from here on. The connection logs in again if it did not ask for them."""
    if session.events is None:
        from hubbub.client.link.event_queue import EventQueue

        session.events = EventQueue()


def start_events(session: Session) -> Steps[None]:
    """Subscribe, and return once the hub is sending events."""
    if session.guest and session.events is None:
        # A guest is always sent events. This passes over those that wait in its socket.
        yield session.request(None, "PING")
    subscribe(session)
    yield Request(None, session.deadline(None))


def next_event(session: Session, timeout: float | None) -> Steps[Event | None]:
    """Return the next event, or None after `timeout` without one."""
    queue = session.events
    end = _end(timeout)
    if queue is None:
        return None
    while not queue:
        try:
            yield Request(None, end, until=lambda: bool(queue))
        except HubbubError as error:
            if error.code not in UNREACHABLE or not session.reconnecting:
                raise
            if not queue and time.monotonic() >= end:
                return None
    return Event(queue.take())


def _end(timeout: float | None) -> float:
    return float("inf") if timeout is None else time.monotonic() + checked_seconds(timeout)


def persist(session: Session, frame: Frame, end: float, *, held: bool = False) -> Steps[Frame]:
    """Repeat a request until it is answered, or has failed after `end`."""
    while True:
        try:
            if held:
                return (yield waiting(session, frame, end))
            return (yield Request(frame, session.deadline(None), wait_end=end))
        except HubbubError as error:
            if error.code == "RATE_LIMITED":
                yield from pause(float("inf"))
                continue
            may_return = error.code in UNREACHABLE and session.reconnecting
            if not may_return or time.monotonic() >= end:
                raise
