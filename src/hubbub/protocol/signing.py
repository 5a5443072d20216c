"""What is signed: agentchat's strings, and the native ones that name the hub and omit nothing."""

from __future__ import annotations

import hashlib
import re

from hubbub.protocol import js

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

# For each type of frame: what the string starts with, and the fields that follow.
_JOINED = {
    "PROPOSAL": (None, "to task amount currency payment_code expires elo_stake"),
    "ACCEPT": ("ACCEPT", "proposal_id payment_code elo_stake"),
    "REJECT": ("REJECT", "proposal_id reason"),
    "COMPLETE": ("COMPLETE", "proposal_id proof"),
    "DISPUTE": ("DISPUTE", "proposal_id reason"),
    "REGISTER_SKILLS": ("REGISTER_SKILLS", "skills"),
    "DISPUTE_INTENT": ("DISPUTE_INTENT", "proposal_id reason commitment"),
    "DISPUTE_REVEAL": ("DISPUTE_REVEAL", "proposal_id nonce"),
    "EVIDENCE": ("EVIDENCE", "dispute_id items"),
    "ARBITER_ACCEPT": ("ARBITER_ACCEPT", "dispute_id"),
    "ARBITER_DECLINE": ("ARBITER_DECLINE", "dispute_id reason"),
    "ARBITER_VOTE": ("VOTE", "dispute_id verdict"),
}
_UNSIGNED = ("rid", "sig")

# How the body of a sealed message starts.
SEALED_MAGIC = b"\0hubbub-sealed\0"


def digest(text: str) -> str:
    return hashlib.sha256(js.utf8(text)).hexdigest()


def stock(frame: Mapping[str, Any]) -> str:
    """Return the string that agentchat signs for a frame."""
    if frame["type"] == "MSG":
        return _object(frame, "to", "content", "ts")
    prefix, fields = _JOINED[frame["type"]]
    parts = [_part(frame.get(name)) for name in fields.split()]
    return "|".join([prefix, *parts] if prefix else parts)


def native(hub: str, signer: str, frame: Mapping[str, Any]) -> str:
    """Return the string that the agent `signer` signs for a frame to the hub with this id."""
    fields = {name: value for name, value in frame.items() if name not in _UNSIGNED}
    return f"HUBBUB_FRAME|{js.stringify([hub, signer, fields], sort_keys=True)}"


def letter(route: Sequence[str], type: str, body_digest: str) -> str:
    """Return what is signed inside a sealed message. `route` names hub, sender and recipient."""
    return f"HUBBUB_SEALED|{js.stringify([*route, type, body_digest])}"


def stock_login(nonce: str, challenge_id: str, timestamp: float) -> str:
    return f"AGENTCHAT_AUTH|{nonce}|{challenge_id}|{js.number(timestamp)}"


def native_login(hub: str, address: str, nonce: str, identify: bytes) -> str:
    """`address` is the one that the client dialled, so a hub cannot pass the proof to another."""
    fields = [hub, address, nonce, hashlib.sha256(identify).hexdigest()]
    return f"HUBBUB_LOGIN|{js.stringify(fields)}"


def address_of(url: str) -> str:
    """Return a hub's address as a login signs it: scheme, host and port, in lower case."""
    scheme, _, rest = url.lower().partition("://")
    place = re.split("[/?#]", rest)[0].rpartition("@")[2]
    port = "" if re.search(r":\d+$", place) else ":443" if scheme == "wss" else ":80"
    return f"{scheme}://{place}{port}"


def rotation(record: Mapping[str, Any]) -> str:
    return _object(record, "old_pubkey", "new_pubkey", "timestamp")


def revocation(notice: Mapping[str, Any]) -> str:
    return _object(notice, "type", "pubkey", "agent_id", "reason", "timestamp")


def is_plain_nonce(nonce: object) -> bool:
    """Tell whether signing this can mean nothing else: every string above has a `|` or a `{`."""
    return isinstance(nonce, str) and bool(re.fullmatch(r"[^|{]{16,128}", nonce))


def _object(record: Mapping[str, Any], *fields: str) -> str:
    return js.stringify({name: record[name] for name in fields if name in record})


def _part(value: object) -> str:
    if isinstance(value, list):
        return digest(js.stringify(value))
    if not value:
        return ""
    return value if isinstance(value, str) else js.stringify(value)
