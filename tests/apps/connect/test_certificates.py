import asyncio
import json

import pytest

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
