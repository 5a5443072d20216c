"""Sealing a direct message before it is sent."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hubbub.client.link.request import Request
from hubbub.client.operations import keys
from hubbub.client.trust import held_keys, letters
from hubbub.keys import sealing
from hubbub.protocol.errors import HubbubError

if TYPE_CHECKING:
    from hubbub.client.link.request import Frame, Steps
    from hubbub.client.link.session import Session
    from hubbub.keys.key import Key


def sealed(
    session: Session, fields: Frame, content: str | bytes, type: str, deadline: float
) -> Steps[tuple[str, bytes]]:
    """Return the recipient's id, and the envelope for it."""
    if type == "json":
        _check_json(content)
    address = yield from _recipient(session, fields, deadline)
    listing, offers, pin = yield from keys.keys_to_pin(session, address, deadline)
    readers = pin.readers(offers)
    signers = yield from _signers(session, deadline)
    assert session.me
    body = content if isinstance(content, bytes) else content.encode("utf-8", "surrogatepass")
    route = [session.hub_id, session.me.id, listing["agent_id"]]
    letter = letters.write(route, body, type, signers)
    # Only the sender's keys that are here: the hub's word on the others is not checked.
    return route[2], sealing.seal(letter, readers + [key._public for _, key in signers])


def earlier_copy(
    session: Session, error: HubbubError, to: str, content: str, type: str, deadline: float
) -> Steps[Frame]:
    """Return an ACK if KEY_REUSED is about the same words in another envelope, else raise it."""
    shown = yield Request({"type": "SHOW", "msg_id": error.details["id"]}, deadline)
    first = shown["message"]
    is_same = (first["to"], first["content"], first["content_type"]) == (to, content, type)
    if not (is_same and first["msg_id"] in session.sealed_ids):
        raise error
    ack = {"msg_id": first["msg_id"], "state": shown["state"], "to": first["to_name"]}
    return {**ack, "presence": None, "duplicate": True, "note": None}


def _recipient(session: Session, fields: Frame, deadline: float) -> Steps[str]:
    address: str = fields.get("to") or ""
    if related := fields.get("in_reply_to") or fields.get("replaces"):
        parent = yield from _parties(related, deadline)
        is_mine = session.me and parent["from"] == session.me.id
        side = "to" if is_mine or (parent["to"].startswith("#") and not address) else "from"
        # As on the hub, a reply follows ids: the name may have passed to someone else.
        if address.lstrip("@").lower() in ("", parent[f"{side}_name"].lower()):
            address = parent[side]
    if not address or address.startswith("#"):
        raise HubbubError(
            "INVALID_MSG", "Only a direct message can be sealed. Send it to one agent."
        )
    return address


def _parties(identifier: str, deadline: float) -> Steps[Frame]:
    try:
        shown = yield Request({"type": "SHOW", "msg_id": identifier}, deadline)
    except HubbubError as error:
        if not (sender := error.details.get("sealed_from")):
            raise
        return {"from": sender, "from_name": error.details["sealed_from_name"], "to": ""}
    message: Frame = shown["message"]
    return message


def _signers(session: Session, deadline: float) -> Steps[list[tuple[str, Key]]]:
    """Return every key here that speaks for the agent, since a reader may know only one."""
    _, offers = yield from keys.keys_of(session, None, deadline)
    here = {key.id: key for key in held_keys.held(session)}
    found = [(each.role, here[each.key.id]) for each in offers if each.key.id in here]
    return found or [("own", (yield from keys.own_key(session)))]


def _check_json(content: str | bytes) -> None:
    """The hub checks a plain body, but cannot see into this one."""
    from hubbub.protocol import codec

    try:
        codec.parse_json(str(content))
    except (ValueError, RecursionError) as error:
        raise HubbubError(
            "INVALID_MSG", f"The body is not valid JSON: {error}. Fix it, or send it as text."
        ) from error
