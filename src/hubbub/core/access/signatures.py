"""Checking the signature on a frame, and keeping what lets others check it again."""

import json

from hubbub.core import directory
from hubbub.core.access import keyring
from hubbub.core.sessions import Session
from hubbub.core.state import State
from hubbub.keys.public import PublicKey
from hubbub.protocol import limits, signing
from hubbub.protocol.codec import Frame
from hubbub.protocol.errors import HubbubError

_CARRIED_ELSEWHERE = {"content", "attachments", "sig"}


def checked(state: State, session: Session, keys: list[PublicKey]) -> Frame:
    """Return the proof that one of `keys` signed the frame in hand: key, frame, hub and signer."""
    # As in JavaScript, whose spelling is signed, a number too long for an integer is a double.
    frame = json.loads(state.command.raw, parse_int=_number)
    frame.pop("rid", None)
    proof: Frame = {"frame": frame}
    if session.stock:
        text = signing.stock(frame)
    else:
        proof |= {"hub": state.hub_id(), "signer": directory.agent(state, session.agent).address}
        text = signing.native(proof["hub"], proof["signer"], frame)
    for key in keys:
        if key.verifies(text, frame.get("sig")):
            return proof | {"pubkey": key.pem}
    raise HubbubError(
        "VERIFICATION_FAILED",
        "The signature does not fit this frame and your key. Nothing was done. Sign it again.",
    )


def of_message(state: State, session: Session) -> Frame | None:
    """Return the proof for a signed MSG, less its content. With no key to check it, None."""
    keys = keyring.speaking_for(state, directory.agent(state, session.agent))
    if not keys:
        return None
    proof = checked(state, session, keys)
    kept = ("type", "to", "ts") if session.stock else proof["frame"].keys() - _CARRIED_ELSEWHERE
    fields = {name: each for name, each in proof["frame"].items() if name in kept}
    # Unknown fields are signed and so kept, and no other limit covers them.
    if len(json.dumps(fields)) > limits.LOGIN_FRAME_BYTES:
        raise HubbubError(
            "MESSAGE_TOO_LARGE",
            f"Besides its content, a signed message holds {limits.LOGIN_FRAME_BYTES:,} bytes. "
            "Leave out the fields that the hub does not know.",
            {"limit": limits.LOGIN_FRAME_BYTES},
        )
    return proof | {"frame": fields}


def _number(digits: str) -> float:
    return int(digits) if len(digits) < 19 else float(digits)
