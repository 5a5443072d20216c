"""What a client does about keys as frames arrive, before anyone reads them."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeVar

from hubbub.client.results import to_base64
from hubbub.client.trust import held_keys, letters
from hubbub.keys import sealing
from hubbub.keys.public import PublicKey
from hubbub.protocol import signing
from hubbub.protocol.errors import HubbubError

if TYPE_CHECKING:
    from hubbub.client.link.request import Frame
    from hubbub.client.link.session import Session

T = TypeVar("T")
REMEMBERED = 10_000
_SEALED = to_base64(sealing.MAGIC)


def attend_to(session: Session, frame: Frame) -> None:
    is_event = frame.get("rid") is None
    if is_event and frame["type"] == "VERIFY_REQUEST":
        _answer(session, frame)
    elif is_event and frame["type"] in ("VERIFY_SUCCESS", "VERIFY_FAILED"):
        _remember(session.verdicts, frame["request_id"], frame)
    for each in (frame, frame.get("message"), *frame.get("messages", ()), *_replayed(frame)):
        if isinstance(each, dict) and each.get("type") == "MSG":
            _check(session, each)


def _replayed(frame: Frame) -> list[Frame]:
    return frame["replay"] if frame["type"] == "JOINED" and "replay" in frame else []


def _check(session: Session, message: Frame) -> None:
    is_direct_bytes = message["content_type"] == "bytes" and not message["to"].startswith("#")
    if is_direct_bytes and message["content"].startswith(_SEALED):
        _remember(session.sealed_ids, message["msg_id"], True)
        message.update(letters.opened(session, message))
    elif message.get("signed"):
        message["checked"] = (False, _signer(session, message))


def _signer(session: Session, message: Frame) -> str | None:
    """Return the id of the key that signed this body, worked out here and not by the hub."""
    proof = message["signed"]
    frame = {**proof["frame"], "type": "MSG", "content": message["content"]}
    if "hub" in proof:
        text = signing.native(session.hub_id, message["from"], frame)
    else:
        text = signing.stock(frame)
    is_whole = frame.get("content_type", "text") == message["content_type"]
    key = PublicKey.parse(proof["pubkey"])
    if key and is_whole and not message["attachments"] and key.verifies(text, message.get("sig")):
        return key.id
    return None


def _answer(session: Session, request: Frame) -> None:
    # The hub refuses any other nonce, but it is the hub that a login string would serve.
    if not signing.is_plain_nonce(nonce := request.get("nonce")):
        return
    try:
        keys = held_keys.held(session)
    except HubbubError as error:
        session.warn(error.message)
        return
    if keys:
        response = {"type": "VERIFY_RESPONSE", "request_id": request["request_id"], "nonce": nonce}
        signature = keys[0].sign(str(nonce))
        session.owe({**response, "sig": signature})


def _remember(table: dict[str, T], name: str, value: T) -> None:
    table[name] = value
    if len(table) > REMEMBERED:
        del table[next(iter(table))]
