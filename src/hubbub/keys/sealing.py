"""The envelope of a sealed message: libsodium's secret box, and a sealed box of its key each."""

import os
from collections.abc import Callable, Iterable

from hubbub.keys.key import Key
from hubbub.keys.public import PublicKey
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.signing import SEALED_MAGIC

MAGIC = SEALED_MAGIC
VERSION = b"\1"
_ID_BYTES = 8
_SLOT_BYTES = _ID_BYTES + 80


def seal(plain: bytes, readers: Iterable[PublicKey]) -> bytes:
    from nacl.exceptions import CryptoError
    from nacl.public import SealedBox
    from nacl.secret import SecretBox
    from nacl.signing import VerifyKey

    secret = os.urandom(SecretBox.KEY_SIZE)
    slots = {}
    for reader in readers:
        try:
            box = SealedBox(VerifyKey(reader.raw).to_curve25519_public_key())
        except CryptoError:
            raise HubbubError(
                "INVALID_KEY", f"Nothing can be sealed to the key {reader.id}. Have it replaced."
            ) from None
        slots[reader.id] = bytes.fromhex(reader.id) + box.encrypt(secret)
    count = bytes([len(slots)])
    return b"".join([MAGIC, VERSION, count, *slots.values(), SecretBox(secret).encrypt(plain)])


def unseal(envelope: bytes, find: Callable[[str], Key | None]) -> bytes:
    """Open with the first key that `find` has for an id. Raises ValueError, which says why not."""
    from nacl.exceptions import CryptoError
    from nacl.public import SealedBox
    from nacl.secret import SecretBox
    from nacl.signing import SigningKey

    first = len(MAGIC) + 2
    if len(envelope) < first or not envelope.startswith(MAGIC + VERSION):
        raise ValueError("its format is unknown to this hubbub. Upgrade it")
    end = first + envelope[first - 1] * _SLOT_BYTES
    for start in range(first, min(end, len(envelope)), _SLOT_BYTES):
        if key := find(envelope[start : start + _ID_BYTES].hex()):
            box = SealedBox(SigningKey(key._seed()).to_curve25519_private_key())
            try:
                secret = box.decrypt(envelope[start + _ID_BYTES : start + _SLOT_BYTES])
                return SecretBox(secret).decrypt(envelope[end:])
            except CryptoError:
                raise ValueError("it is damaged. Ask for it again") from None
    raise ValueError("its key is not on this machine. Read it where that key is")
