"""Logging in with a key."""

from __future__ import annotations

import os

from hubbub.keys import store
from hubbub.keys.key import Key
from hubbub.protocol import limits, names, signing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub.client.link.request import Frame
    from hubbub.local.home import Home


class Credentials:
    def __init__(self, key: Key | str | os.PathLike[str]) -> None:
        self._path = None if isinstance(key, Key) else os.path.abspath(key)
        self.key = key if isinstance(key, Key) else Key.load(key)

    @classmethod
    def of_person(cls, home: Home) -> Credentials:
        return cls(store.path_of(home))

    def offer(self, as_holder: bool) -> Frame:
        """Return the fields that IDENTIFY gains."""
        if self._path:
            # It may have been rotated since the last login.
            self.key = Key.load(self._path)
        holder = {"kind": "guest", "name": names.legal_name(self.key.name, "agent")}
        rotations = self.key.rotations[-limits.ROTATIONS :] or None
        return {"pubkey": self.key.pubkey, "rotations": rotations, **(holder if as_holder else {})}

    def prove(self, challenge: Frame, identify: bytes, url: str | None) -> Frame:
        address = signing.address_of(url) if url else "local"
        text = signing.native_login(challenge["hub"], address, challenge["nonce"], identify)
        return {
            "type": "VERIFY_IDENTITY",
            "challenge_id": challenge["challenge_id"],
            "address": address,
            "signature": self.key.sign(text),
        }
