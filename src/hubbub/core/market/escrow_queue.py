"""The escrow events that the operator's handlers have yet to take, and how far each has got."""

import json
from typing import NamedTuple

from hubbub.core.commands import Internal
from hubbub.core.sessions import Session
from hubbub.core.state import State
from hubbub.protocol import signing
from hubbub.protocol.codec import Frame


class Pending(NamedTuple):
    number: int
    # With its `event_id`, which is the same at every attempt.
    payload: Frame
    # The handlers that have taken it.
    done: list[str]
    attempts: int
    error: str | None


class EventProgress(Internal):
    number: int
    done: list[str]
    attempts: int
    error: str | None


class EventHandled(Internal):
    number: int


def oldest(state: State) -> Pending | None:
    query = "SELECT number, payload, done, attempts, error FROM escrow_outbox ORDER BY 1 LIMIT 1"
    if not (row := state.db.execute(query).fetchone()):
        return None
    number, payload, done, attempts, error = row
    # The id covers the payload too, because a restored backup gives out the same numbers again.
    event_id = "evt_" + signing.digest(f"{state.hub_id()}|{number}|{payload}")[:24]
    return Pending(
        number, json.loads(payload) | {"event_id": event_id}, json.loads(done), attempts, error
    )


def status(state: State) -> Frame | None:
    if not (first := oldest(state)):
        return None
    return {
        # Events leave only from the front, so subtracting gives the count without a scan.
        "waiting": state.value("SELECT max(number) FROM escrow_outbox") - first.number + 1,
        "since": first.payload["timestamp"],
        "attempts": first.attempts,
        "error": first.error,
    }


def note_progress(state: State, _: Session | None, request: EventProgress) -> None:
    state.change(
        "UPDATE escrow_outbox SET done = ?, attempts = ?, error = ? WHERE number = ?",
        *(json.dumps(request.done), request.attempts, request.error, request.number),
    )


def remove(state: State, _: Session | None, request: EventHandled) -> None:
    state.change("DELETE FROM escrow_outbox WHERE number = ?", request.number)
