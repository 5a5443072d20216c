import asyncio
import datetime as dt
import ipaddress
import json

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from hubbub import AsyncClient, Client
from hubbub.protocol.errors import HubbubError


def test_only_the_pinned_certificate_is_spoken_to(scratch, home, cli, ok, fails):
    where = ["--bind", "127.0.0.1", "--url", "127.0.0.1", "--port", "0"]
    link = cli("invite", *where, "--json", env={"HUBBUB_HOME": scratch / "team"}).json["link"]
    bare, _, pin = link.rpartition(".")
    assert "your link named" in fails("HUB_UNTRUSTED", "connect", f"{bare}.{'0' * 64}")
    assert "signed" in fails("HUB_UNTRUSTED", "connect", bare)
    assert ok("connect", link, "--name", "ada", "--json").json["pin"] == pin

    async def name():
        async with AsyncClient() as client:
            return client.me.name

    assert asyncio.run(name()) == "ada"
    record = json.loads((home / "teams.json").read_text().replace(pin, "0" * 64))
    (home / "teams.json").write_text(json.dumps(record))
    for attempt in (lambda: asyncio.run(name()), Client().connect):
        with pytest.raises(HubbubError) as caught:
            attempt()
        assert caught.value.code == "HUB_UNTRUSTED"


def write_signed(folder, address):
    """Write an authority's certificate, and one that it signed for `address`, with its key."""
    now, pem = dt.datetime.now(dt.timezone.utc), serialization.Encoding.PEM
    keys = {name: ec.generate_private_key(ec.SECP256R1()) for name in ("authority", "hub")}
    names = {name: x509.Name.from_rfc4514_string(f"CN={name}") for name in keys}
    signer = keys["authority"]
    extensions = {
        "authority": [
            (x509.BasicConstraints(True, None), True),
            (x509.KeyUsage(*[False] * 5, True, True, False, False), True),
            (x509.SubjectKeyIdentifier.from_public_key(signer.public_key()), False),
        ],
        "hub": [
            (x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))]), False),
            (x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), False),
        ],
    }
    for name, key in keys.items():
        day, serial = dt.timedelta(days=1), x509.random_serial_number()
        builder = x509.CertificateBuilder(
            names["authority"], names[name], key.public_key(), serial, now - day, now + day
        )
        for extension in extensions[name]:
            builder = builder.add_extension(*extension)
        (folder / f"{name}.crt").write_bytes(
            builder.sign(signer, hashes.SHA256()).public_bytes(pem)
        )
    plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    (folder / "hub.key").write_bytes(keys["hub"].private_bytes(pem, *plain))


def test_without_a_pin_a_trusted_authority_must_vouch_for_the_address(scratch, ok, fails):
    team, trust = {"HUBBUB_HOME": scratch / "team"}, {"SSL_CERT_FILE": scratch / "authority.crt"}
    where = ["--bind", "127.0.0.1", "--port", "0"]
    files = ["--set", f"tls.cert={scratch}/hub.crt", "--set", f"tls.key={scratch}/hub.key"]
    write_signed(scratch, "127.0.0.1")
    ok("hub", "start", *where, *files, "--set", "allowlist.mode=strict", env=team)
    link = ok("invite", *where, "--json", env=team).json["link"]
    fails("HUB_UNTRUSTED", "connect", link, "--name", "ada")
    assert ok("connect", link, "--name", "ada", "--json", env=trust).json["pin"] is None
    assert "ada" in ok("who", env=trust).stdout

    write_signed(scratch, "127.0.0.2")
    ok("hub", "start", env=team)
    assert "mismatch" in fails("HUB_UNTRUSTED", "who", env=trust)
