"""Certificates, and NATS's signed tokens, made for one test."""

import base64
import binascii
import datetime as dt
import ipaddress
import json

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519

_SEED_PREFIX = 18 << 3


def certificate(path, address):
    """Write a certificate that is its own authority. Return its path and its key's."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, path.name)])
    now, day = dt.datetime.now(dt.timezone.utc), dt.timedelta(days=1)
    hosts = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))])
    made = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(hosts, False)
        .sign(key, hashes.SHA256())
    )
    pem, cert_path, key_path = serialization.Encoding.PEM, *map(path.with_suffix, (".crt", ".key"))
    cert_path.write_bytes(made.public_bytes(pem))
    key_path.write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return cert_path, key_path


def _checked(data):
    checksum = binascii.crc_hqx(data, 0).to_bytes(2, "little")
    return base64.b32encode(data + checksum).decode().rstrip("=")


def _base64(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


class Nkey:
    def __init__(self, kind):
        """`kind` is operator, account or user, and gives the key its first letter."""
        self.kind, self._key = kind, ed25519.Ed25519PrivateKey.generate()
        prefix = (ord(kind[0]) - ord("a")) << 3
        self.public = _checked(bytes([prefix]) + self._key.public_key().public_bytes_raw())
        seed_prefix = bytes([_SEED_PREFIX | prefix >> 5, (prefix & 31) << 3])
        self.seed = _checked(seed_prefix + self._key.private_bytes_raw())

    def token_for(self, subject, **nats):
        claims = {"iss": self.public, "sub": subject.public, "iat": 1, "name": subject.kind}
        claims["nats"] = {"type": subject.kind, "version": 2, **nats}
        parts = ({"typ": "JWT", "alg": "ed25519-nkey"}, claims)
        signed = ".".join(_base64(json.dumps(each).encode()) for each in parts)
        return f"{signed}.{_base64(self._key.sign(signed.encode()))}"


def operator_and_user(folder):
    """Return the lines of a server's configuration, and the path of a user's .creds file."""
    operator, system, account, user = map(Nkey, ("operator", "account", "account", "user"))
    traffic = dict.fromkeys(("subs", "data", "payload"), -1)
    storage = dict.fromkeys(("conn", "disk_storage", "streams", "consumer"), -1)
    accounts = {
        system.public: operator.token_for(system),
        account.public: operator.token_for(account, limits=traffic | storage),
    }
    (path := folder / "user.creds").write_text(
        f"-----BEGIN NATS USER JWT-----\n{account.token_for(user, **traffic)}\n"
        "------END NATS USER JWT------\n"
        f"-----BEGIN USER NKEY SEED-----\n{user.seed}\n------END USER NKEY SEED------\n"
    )
    lines = [f'operator: "{operator.token_for(operator)}"', f"system_account: {system.public}"]
    return [*lines, "resolver: MEMORY", f"resolver_preload: {json.dumps(accounts)}"], path
