"""TLS that trusts exactly one certificate. Any other ends the handshake, before a byte is sent."""

from __future__ import annotations

import hashlib
import ssl


class WrongCertificateError(ssl.SSLCertVerificationError):
    verify_message = "it is not the one that your link named"


def context(pin: str) -> ssl.SSLContext:
    def check(certificate: bytes | None) -> None:
        if hashlib.sha256(certificate or b"").hexdigest() != pin:
            raise WrongCertificateError

    class Socket(ssl.SSLSocket):
        def do_handshake(self, block: bool = False) -> None:
            super().do_handshake(block)
            check(self.getpeercert(binary_form=True))

    # What asyncio uses in the place of a socket.
    class Object(ssl.SSLObject):
        def do_handshake(self) -> None:
            super().do_handshake()
            check(self.getpeercert(binary_form=True))

    pinned = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    pinned.check_hostname, pinned.verify_mode = False, ssl.CERT_NONE
    pinned.sslsocket_class, pinned.sslobject_class = Socket, Object
    return pinned
