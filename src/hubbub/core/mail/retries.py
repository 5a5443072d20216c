"""Recognising a message that is sent again under its key."""

from hubbub.core import directory
from hubbub.core.mail import (
    attachments,
    posting,
    records,
)
from hubbub.core.mail.records import Record
from hubbub.core.state import Agent, Channel, State
from hubbub.protocol.codec import Frame
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.frames import Send


def earlier_ack(state: State, me: Agent, request: Send, body: bytearray) -> Frame | None:
    """Return the ACK for a message that was stored before. It holds whatever has changed since."""
    number = state.value(
        "SELECT number FROM messages WHERE sender = ? AND retry_key = ?", me.number, request.key
    )
    if not number:
        return None
    first = records.load(state, number)
    target = records.addressee(state, first)
    stored = records.body(state, number)
    same_content = stored is None or (
        (stored, first.content_type) == (bytes(body), request.content_type)
        and attachments.of(state, number) == [attachments.describe(a) for a in request.attachments]
    )
    if not same_content or (request.to and _leads_elsewhere(state, request.to, first)):
        raise HubbubError(
            "KEY_REUSED",
            f"The key {request.key!r} was used for a different message, {first.id}. "
            "Give each message its own key.",
            {"id": first.id},
        )
    return posting.ack(state, first.id, first.state, target, None) | {"duplicate": True}


def _leads_elsewhere(state: State, to: str, first: Record) -> bool:
    target = records.addressee(state, first)
    if type(target) is Channel or to.startswith("#"):
        return to != target.name
    if to.removeprefix("@").lower() == target.name.lower():
        return False
    candidates = directory.candidates_for(state, to)
    return bool(candidates) and target not in candidates
