"""A public key, however its PEM is spelt, and the records that it signs about itself."""

from __future__ import annotations

import binascii
import re

from hubbub.protocol import js, signing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

_BEGIN, _END = "-----BEGIN PUBLIC KEY-----", "-----END PUBLIC KEY-----"
# Every Ed25519 key in SPKI starts with these 12 bytes.
_ED25519 = re.compile(r"MCowBQYDK2VwAyEA[A-Za-z0-9+/]{43}=")
_SIGNATURE = re.compile(r"[A-Za-z0-9+/]{85}[AQgw]==")


class PublicKey:
    def __init__(self, raw: bytes) -> None:
        self.raw = raw
        line = binascii.b2a_base64(bytes.fromhex("302a300506032b6570032100") + raw).decode()
        # The id comes from this one spelling, so that one key is one agent.
        self.pem = f"{_BEGIN}\n{line}{_END}\n"
        self.id = signing.digest(self.pem)[:16]

    @classmethod
    def parse(cls, pem: object) -> PublicKey | None:
        """Return the key in `pem`, or None if it holds no Ed25519 key."""
        body, end, _ = str(pem).partition(_BEGIN)[2].partition(_END)
        body = "".join(body.split())
        return cls(binascii.a2b_base64(body)[12:]) if end and _ED25519.fullmatch(body) else None

    def verifies(self, data: str | bytes, signature: object) -> bool:
        """Only the standard spelling of a signature passes, so that one cannot be used twice."""
        from cryptography.exceptions import InvalidSignature
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

        if not (isinstance(signature, str) and _SIGNATURE.fullmatch(signature)):
            return False
        try:
            Ed25519PublicKey.from_public_bytes(self.raw).verify(
                binascii.a2b_base64(signature), js.utf8(data) if isinstance(data, str) else data
            )
        except InvalidSignature:
            return False
        return True


def rotated(record: Mapping[str, Any]) -> tuple[PublicKey, PublicKey] | None:
    """Return the old and the new key of a rotation, if the old one signed it."""
    old, new = PublicKey.parse(record.get("old_pubkey")), PublicKey.parse(record.get("new_pubkey"))
    if old and new and old.verifies(signing.rotation(record), record.get("signature")):
        return old, new
    return None


def lineage(key: PublicKey, rotations: Sequence[Mapping[str, Any]]) -> list[PublicKey] | None:
    """Return the keys that `rotations` lead through to `key`, oldest first, or None if broken."""
    keys = [key]
    for record in reversed(rotations):
        link = rotated(record)
        if not link or link[1].id != keys[0].id:
            return None
        keys.insert(0, link[0])
    return keys if len({each.id for each in keys}) == len(keys) else None


def revoked(notice: Mapping[str, Any]) -> PublicKey | None:
    """Return the key that a revocation is for, if that key signed it."""
    key = PublicKey.parse(notice.get("pubkey"))
    signed = key and key.verifies(signing.revocation(notice), notice.get("signature"))
    return key if signed and notice.get("type") == "REVOCATION" else None
