"""A private key, and the identity file that holds it."""

from __future__ import annotations

import binascii
import json
import os
import time

from hubbub.keys.public import PublicKey, lineage
from hubbub.local.files import decode_settings, write_atomically
from hubbub.protocol import js, signing
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.times import iso

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

FILE_BYTES = 1024 * 1024
_BEGIN, _END = "-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----"
_PKCS8 = bytes.fromhex("302e020100300506032b657004220420")


class Key:
    """An Ed25519 key pair. Its private half leaves it only through `save`."""

    def __init__(
        self, seed: bytes, name: str, created: str, rotations: Sequence[dict[str, Any]] = ()
    ) -> None:
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

        self._private = Ed25519PrivateKey.from_private_bytes(seed)
        self._public = PublicKey(self._private.public_key().public_bytes_raw())
        self.id, self.pubkey = self._public.id, self._public.pem
        self.name, self.created, self.rotations = name, created, list(rotations)
        self._path: str | None = None

    def __repr__(self) -> str:
        return f"<Key {self.id} {self.name!r}>"

    def __reduce__(self) -> str:
        raise TypeError("A Key is not pickled. Use save() and load().")

    @classmethod
    def generate(cls, name: str = "agent") -> Key:
        """Return a new key. A hub that has not seen it gives its holder this `name`."""
        return cls(os.urandom(32), name, _now())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Key:
        """Read an identity file of hubbub or agentchat. Raises INVALID_KEY."""
        fields = _read(os.fspath(path))
        seed = _seed_in(fields.get("privateKey") or fields.get("privkey"))
        if not seed:
            raise _invalid(path, "it holds no unencrypted Ed25519 private key")
        rotations = fields.get("rotations") or []
        if not (isinstance(rotations, list) and all(isinstance(each, dict) for each in rotations)):
            raise _invalid(path, "its `rotations` is not a list of records")
        name, created = fields.get("name") or "agent", fields.get("created") or _now()
        key = cls(seed, str(name), str(created), rotations)
        stated = PublicKey.parse(fields.get("publicKey") or fields.get("pubkey") or key.pubkey)
        if not stated or stated.id != key.id:
            raise _invalid(path, "its public key does not belong to its private key")
        if not lineage(key._public, rotations):
            raise _invalid(path, "its rotations do not lead to its key")
        key._path = os.path.realpath(path)
        return key

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an identity file that only this user can read.

        A key that it replaces is kept beside it, so that the mail sealed to that stays readable.
        """
        line = binascii.b2a_base64(_PKCS8 + self._seed()).decode()
        fields: dict[str, object] = {
            "publicKey": self.pubkey,
            "privateKey": f"{_BEGIN}\n{line}{_END}\n",
            "agentId": self.id,
            "name": self.name,
            "created": self.created,
            **({"rotations": self.rotations} if self.rotations else {}),
        }
        real = os.path.realpath(path)
        try:
            make_folder(os.path.dirname(real))
            self._keep_what_is_at(real)
            write_atomically(real, json.dumps(fields, indent=2).encode() + b"\n")
        except OSError as error:
            raise HubbubError(
                "FILE_ERROR", f"Cannot write {path}: {error.strerror}. Choose another place."
            ) from None
        self._path = real

    def _keep_what_is_at(self, path: str) -> None:
        if not (os.path.isfile(path) and os.path.getsize(path)):
            return
        try:
            label = Key.load(path).id
        except HubbubError:
            # It may yet be mended.
            label = os.urandom(8).hex()
        if label != self.id:
            with open(path, "rb") as file:
                write_atomically(former_path(path, label), file.read())

    def _seed(self) -> bytes:
        return self._private.private_bytes_raw()

    def sign(self, data: str | bytes) -> str:
        """Return the signature in base64. Text is signed as UTF-8."""
        signature = self._private.sign(js.utf8(data) if isinstance(data, str) else data)
        return binascii.b2a_base64(signature, newline=False).decode()

    @staticmethod
    def verify(data: str | bytes, signature: str, pubkey: str) -> bool:
        """Tell whether the key in the PEM text `pubkey` made this signature."""
        key = PublicKey.parse(pubkey)
        return bool(key and key.verifies(data, signature))

    def export(self) -> dict[str, Any]:
        """Return what may be shown to anyone."""
        return {name: getattr(self, name) for name in ("name", "pubkey", "created", "rotations")}

    def rotate(self) -> Key:
        """Return a new key that this one vouches for. A hub changes over when it first sees it."""
        new = Key(os.urandom(32), self.name, self.created, self.rotations)
        record = {
            "old_pubkey": self.pubkey,
            "old_agent_id": self.id,
            "new_pubkey": new.pubkey,
            "new_agent_id": new.id,
            "timestamp": _now(),
        }
        new.rotations.append(record | {"signature": self.sign(signing.rotation(record))})
        return new

    def revocation(self, reason: str = "revoked") -> dict[str, Any]:
        """Return a signed notice that ends this key on any hub that is given it."""
        notice: dict[str, Any] = {
            "type": "REVOCATION",
            "pubkey": self.pubkey,
            "agent_id": self.id,
            "fingerprint": self.id,
            "reason": reason,
            "timestamp": _now(),
        }
        notice["signature"] = self.sign(signing.revocation(notice))
        if self.rotations:
            first = self.rotations[0].get("old_agent_id")
            notice |= {"rotations": self.rotations, "original_agent_id": first}
        return notice


def former_path(path: str, key_id: str) -> str:
    """Return where the key with this id is kept once another has taken its place at `path`."""
    return f"{path}.{key_id}.old"


def make_folder(path: str) -> None:
    # makedirs gives its mode to the last folder only, and the first may be the home.
    if not os.path.isdir(path):
        make_folder(os.path.dirname(path))
        os.makedirs(path, mode=0o700, exist_ok=True)


def _read(path: str) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            data = file.read(FILE_BYTES + 1)
    except OSError as error:
        raise _invalid(path, str(error.strerror)) from None
    # Raised outside the handler: the parser's own error holds the whole text, key and all.
    fields, problem = None, "it is not a JSON object of at most 1 MiB"
    try:
        fields = json.loads(decode_settings(data)) if len(data) <= FILE_BYTES else None
    except (ValueError, RecursionError) as error:
        problem = f"it is not a JSON object (line {getattr(error, 'lineno', 1)})"
    if not isinstance(fields, dict):
        raise _invalid(path, problem)
    return fields


def _seed_in(pem: object) -> bytes | None:
    try:
        der = binascii.a2b_base64(str(pem).partition(_BEGIN)[2].partition(_END)[0])
    except ValueError:
        return None
    return der[-32:] if der[:-32] == _PKCS8 else None


def _invalid(path: str | os.PathLike[str], problem: str) -> HubbubError:
    return HubbubError(
        "INVALID_KEY",
        f"{path} is no identity file: {problem}. Restore it, or see `hubbub help key`.",
        {"path": os.fspath(path)},
    )


def _now() -> str:
    return iso(time.time_ns() // 1_000_000)
