"""The certificate that the WebSocket door shows: the operator's own, or one made for this home."""

import datetime as dt
import hashlib
import ipaddress
import os
import ssl
from typing import NoReturn

from hubbub.hub.settings import Settings
from hubbub.local.files import decode_settings, write_atomically
from hubbub.local.home import Home
from hubbub.protocol.errors import HubbubError

GENERATED = "tls.pem"
FILE_BYTES = 256 * 1024
_BEGIN, _END = "-----BEGIN CERTIFICATE-----", "-----END CERTIFICATE-----"


def load(home: Home, settings: Settings) -> tuple[ssl.SSLContext, str | None]:
    """Return the door's context and, for a generated certificate, the pin that links carry."""
    cert, key = settings.values["tls.cert"], settings.values["tls.key"]
    if cert:
        return _context(home, cert, key or cert), None
    if key:
        _refuse("tls.cert", "tls.key is set but tls.cert is not. Set both, or neither.")
    path = home.file(GENERATED)
    try:
        if not os.path.lexists(path):
            write_atomically(path, _generate())
    except OSError as error:
        raise home.unusable(error) from error
    context = _context(home, path, path)
    body = _read("tls.cert", path, _BEGIN).partition(_BEGIN)[2].partition(_END)[0]
    return context, hashlib.sha256(ssl.PEM_cert_to_DER_cert(_BEGIN + body + _END)).hexdigest()


def _context(home: Home, cert: str, key: str) -> ssl.SSLContext:
    def no_password() -> NoReturn:
        _refuse("tls.key", f"The key {key} has a passphrase. Give the hub a copy without one.")

    pem = f"{_read('tls.cert', cert, _BEGIN)}\n"
    pem += _read("tls.key", key, "PRIVATE KEY-----") if key != cert else ""
    if "PRIVATE KEY-----" not in pem:
        _refuse("tls.key", f"{cert} holds no private key. Set tls.key to the file that does.")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    context.options |= ssl.OP_NO_RENEGOTIATION
    # No client of ours resumes a session, and tickets are work for every connection.
    context.num_tickets = 0
    # OpenSSL reads only from a file, and not as every editor saves one.
    clean = home.file("tls.loading")
    try:
        write_atomically(clean, pem.encode("ascii", "replace"))
        try:
            context.load_cert_chain(clean, password=no_password)
        finally:
            os.unlink(clean)
    except ssl.SSLError as error:
        if error.reason in ("KEY_VALUES_MISMATCH", "KEY_TYPE_MISMATCH", "NO_CERTIFICATE_ASSIGNED"):
            _refuse("tls.key", f"{key} is not the key of {cert}. Give the pair made together.")
        cause = error.reason or "the PEM is damaged"
        _refuse("tls.cert", f"Cannot use {cert} with the key in {key}: {cause}. Replace them.")
    except OSError as error:
        raise home.unusable(error) from error
    return context


def _read(setting: str, path: str, mark: str) -> str:
    if not os.path.isfile(path):
        _refuse(setting, f"{setting} is {path}, which is not a file. Give the path of a PEM file.")
    try:
        with open(path, "rb") as file:
            text = decode_settings(file.read(FILE_BYTES))
    except OSError as error:
        _refuse(setting, f"Cannot read {setting}, {path}: {error.strerror}. Let this user read it.")
    if mark not in text:
        what = "certificate" if mark == _BEGIN else "private key"
        _refuse(setting, f"{setting}, {path}, holds no {what} in PEM form. Give a file that does.")
    return text


def _refuse(setting: str, message: str) -> NoReturn:
    raise HubbubError("INVALID_SETTING", message, {"key": setting})


def _generate() -> bytes:
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "hubbub")])
    loopback = [x509.IPAddress(ipaddress.ip_address(each)) for each in ("127.0.0.1", "::1")]
    now = dt.datetime.now(dt.timezone.utc)
    # Teammates trust it by its pin, so an expiry could only lock them out.
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - dt.timedelta(days=1))
        .not_valid_after(now + dt.timedelta(days=36_500))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost"), *loopback]), False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return certificate.public_bytes(pem) + private
