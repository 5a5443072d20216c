"""The signed steps of a proposal and of its case: checking one, and keeping it."""

import json
from typing import NamedTuple

from hubbub.core import directory
from hubbub.core.access import keyring, signatures
from hubbub.core.sessions import Session
from hubbub.core.state import State
from hubbub.protocol import limits
from hubbub.protocol.codec import Frame
from hubbub.protocol.errors import HubbubError


class Deed(NamedTuple):
    type: str
    agent: int
    at: int
    # `pubkey`, `frame` and, for a native signature, `hub` and `signer`.
    proof: Frame

    @property
    def frame(self) -> Frame:
        frame: Frame = self.proof["frame"]
        return frame


def proven(state: State, session: Session) -> Frame:
    """Return the proof that the sender signed the frame in hand."""
    keys = keyring.speaking_for(state, directory.agent(state, session.agent))
    if not keys:
        raise HubbubError(
            "SIGNATURE_REQUIRED", "That must be signed, and you have no key. Log in with one."
        )
    if len(state.command.raw) > limits.SIGNED_FRAME_BYTES:
        raise HubbubError(
            "MESSAGE_TOO_LARGE",
            f"A signed step holds {limits.SIGNED_FRAME_BYTES:,} bytes. Send a hash or a link.",
        )
    try:
        proof = signatures.checked(state, session, keys)
        # Unknown fields are kept too, and must not spoil the other party's receipts.
        json.dumps(proof, allow_nan=False, ensure_ascii=False).encode()
    except ValueError:
        raise HubbubError(
            "INVALID_MSG",
            "A field holds a number that is too large, or broken Unicode. Correct it.",
        ) from None
    return proof


def earlier(state: State, sig: str) -> int | None:
    """Return the proposal that already has a step with this signature."""
    proposal: int | None = state.value("SELECT proposal FROM deeds WHERE sig = ?", sig)
    return proposal


def is_retry(state: State, session: Session, sig: str) -> bool:
    """A native client that lost the reply sends the same step again, and gets the reply."""
    return not session.stock and bool(earlier(state, sig))


def keep(state: State, proposal: int, agent: int, proof: Frame) -> None:
    frame = proof["frame"]
    state.change(
        "INSERT INTO deeds VALUES (?, ?, ?, ?, ?, ?)",
        *(proposal, frame["type"], agent, state.now, frame.get("sig"), json.dumps(proof)),
    )


def of(state: State, proposal: int, *types: str) -> list[Deed]:
    """Return a proposal's steps of these types, or all, oldest first."""
    query = "SELECT type, agent, at, proof FROM deeds WHERE proposal = ? ORDER BY rowid"
    rows = state.db.execute(query, (proposal,))
    return [
        Deed(kind, by, at, json.loads(proof))
        for kind, by, at, proof in rows
        if not types or kind in types
    ]


def plain_numbers(fields: Frame) -> Frame:
    """Spell 5.0 as 5, which is how it was most likely sent."""
    return {
        name: int(value) if isinstance(value, float) and value.is_integer() else value
        for name, value in fields.items()
    }
