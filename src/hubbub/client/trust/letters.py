"""What is inside a sealed envelope: a line of JSON with the sender's signatures, then the body."""

from __future__ import annotations

import binascii
import hashlib
import json
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from hubbub.client.results import to_base64
from hubbub.client.trust import held_keys
from hubbub.client.trust.pins import OWN, OWNER, Offered, Pin, addresses_of
from hubbub.keys import sealing
from hubbub.keys.key import Key
from hubbub.keys.public import PublicKey
from hubbub.protocol import limits, signing
from hubbub.protocol.errors import HubbubError

if TYPE_CHECKING:
    from hubbub.client.link.request import Frame
    from hubbub.client.link.session import Session

MOST_SIGNERS = 4


def write(
    route: Sequence[str], body: bytes, type: str, signers: Sequence[tuple[str, Key]]
) -> bytes:
    """`route` is the ids of the hub, the sender and the recipient. A signer has a role."""
    text = signing.letter(route, type, hashlib.sha256(body).hexdigest())
    signatures = [
        {
            "role": role,
            "pubkey": key.pubkey,
            "rotations": key.rotations[-limits.ROTATIONS :],
            "sig": key.sign(text),
        }
        for role, key in signers[:MOST_SIGNERS]
    ]
    return json.dumps({"type": type, "signatures": signatures}).encode() + b"\n" + body


def opened(session: Session, message: Frame) -> Frame:
    """Return the fields that make a sealed message plain, or that say why it stays sealed."""
    try:
        keys = held_keys.held(session)
        envelope = binascii.a2b_base64(message["content"])
        letter = sealing.unseal(envelope, partial(held_keys.find, keys))
        content, kind, offers = _read(letter, [session.hub_id, message["from"], message["to"]])
        signer = next((each.key for each in offers if held_keys.find(keys, each.key.id)), None)
        sender = addresses_of(message["from_name"], message["from_kind"], message["from"])
        signer = signer or Pin(session, sender).signer(offers)
    except (ValueError, HubbubError) as error:
        placeholder = f"[This sealed message was not opened: {str(error).rstrip('.')}.]"
        return {"content": placeholder, "content_type": "text", "checked": (True, None)}
    return {"content": content, "content_type": kind, "checked": (True, signer.id)}


def _read(letter: bytes, route: Sequence[str]) -> tuple[str, str, list[Offered]]:
    line, _, body = letter.partition(b"\n")
    try:
        head = json.loads(line)
        kind = head["type"]
        content = to_base64(body) if kind == "bytes" else body.decode("utf-8", "surrogatepass")
        text = signing.letter(route, kind, hashlib.sha256(body).hexdigest())
        offers = [
            Offered(each["role"], key, [dict(record) for record in each["rotations"]])
            for each in head["signatures"][:MOST_SIGNERS]
            if (key := PublicKey.parse(each["pubkey"])) and key.verifies(text, each["sig"])
            if each["role"] in (OWN, OWNER) and kind in ("text", "json", "bytes")
            if all(isinstance(value, str) for one in each["rotations"] for value in one.values())
        ]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        offers = []
    if not offers:
        raise ValueError("its sender did not sign it for this recipient. Ask for it again")
    return content, kind, offers
