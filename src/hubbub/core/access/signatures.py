"""Checking the signature on a frame, and keeping what lets others check it again."""

import json

from hubbub.core import directory
from hubbub.core.access import keyring
from hubbub.core.sessions import Session
from hubbub.core.state import State
from hubbub.keys.public import PublicKey
from hubbub.protocol import signing
from hubbub.protocol.codec import Frame
from hubbub.protocol.errors import HubbubError


def checked(state: State, session: Session, keys: list[PublicKey]) -> Frame:
    """Return the proof that one of `keys` signed the frame in hand: key, frame, hub and signer."""
    frame = json.loads(state.command.raw)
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
    return proof | {"frame": {name: each for name, each in proof["frame"].items() if name in kept}}


_CARRIED_ELSEWHERE = {"content", "attachments", "sig"}
