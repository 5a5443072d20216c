"""Logging in with a key."""

from __future__ import annotations

from hubbub.keys.key import Key
from hubbub.protocol import limits, names, signing

TYPE_CHECKING = False
if TYPE_CHECKING:
    import os

    from hubbub.client.request import Frame


class Credentials:
    def __init__(self, key: Key | str | os.PathLike[str]) -> None:
        self.key = key if isinstance(key, Key) else Key.load(key)

    def offer(self, name: str | None) -> Frame:
        """Return the fields that IDENTIFY gains. With no name, the key's own holder is meant."""
        holder = {"kind": "guest", "name": names.legal_name(self.key.name, "agent")}
        rotations = self.key.rotations[-limits.ROTATIONS :] or None
        return {"pubkey": self.key.pubkey, "rotations": rotations, **({} if name else holder)}

    def prove(self, challenge: Frame, identify: bytes, url: str | None) -> Frame:
        address = signing.address_of(url) if url else "local"
        text = signing.native_login(challenge["hub"], address, challenge["nonce"], identify)
        return {
            "type": "VERIFY_IDENTITY",
            "challenge_id": challenge["challenge_id"],
            "address": address,
            "signature": self.key.sign(text),
        }
