"""Opening and closing the door, and the Python client's way through it."""

import asyncio
import socket
import stat
import tempfile
from pathlib import Path

import pytest

from hubbub import AsyncClient, Client
from hubbub.client.link import control
from hubbub.client.link.request import LinkBrokenError
from hubbub.client.link.zeromq import ZeroMQLink
from hubbub.local.home import Home
from tests.support.hubs import free_endpoint
from tests.support.links import Closed
from tests.support.refusals import code_of
from tests.support.waiting import PATIENCE

FOREVER = float("inf")


@pytest.fixture
def folder():
    """A folder whose path is short enough for a socket."""
    with tempfile.TemporaryDirectory(dir="/tmp") as path:
        yield Path(path)


def listed(reply):
    return [door["endpoint"] for door in reply["zeromq"]]


def test_only_loopback_above_1024_and_absolute_paths_are_endpoints(open_hub):
    ports = ["1024", "65536", "09000", "*", "", "９０００", "9000 "]
    others = ["", "tcp://localhost:9000", "ipc://relative", "ipc:///a\0b", "ipc:///" + "a" * 103]
    for endpoint in [*(f"tcp://127.0.0.1:{port}" for port in ports), *others]:
        for field in ("open_zeromq", "close_zeromq"):
            open_hub.local().refused("INVALID_SETTING", "HUB_CONFIGURE", **{field: endpoint})


def test_what_is_in_use_is_left_alone(open_hub, folder):
    (folder / "file").write_text("mine")
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as live:
        live.bind(str(folder / "live"))
        live.listen()
        paths = (f"ipc://{folder}/{name}" for name in ("file", "live", "no/folder"))
        for endpoint in (f"tcp://127.0.0.1:{tcp.getsockname()[1]}", *paths):
            open_hub.local().refused("PORT_UNAVAILABLE", "HUB_CONFIGURE", open_zeromq=endpoint)
    assert (folder / "file").read_text() == "mine"
    assert (folder / "live").is_socket()


def test_closing_ends_only_that_endpoints_peers(hub, home, dial, folder, cli):
    tcp, ipc = hub.endpoint, f"ipc://{folder}/door"
    opened = control.open_zeromq(Home(home), ipc)["zeromq"]
    assert control.open_zeromq(Home(home), ipc)["zeromq"] == opened
    assert stat.S_IMODE((folder / "door").stat().st_mode) == 0o600
    assert f"ZeroMQ     {ipc}" in cli("hub", "status").stdout
    staying, going = dial(tcp).register("staying"), dial(ipc).register("going")
    link = ZeroMQLink(ipc, PATIENCE)
    (home / "config.toml").write_text("a mistake")
    for _ in range(2):
        assert listed(control.close_zeromq(Home(home), ipc)) == [tcp]
    with pytest.raises(Closed):
        going.read()
    with pytest.raises(LinkBrokenError):
        link.receive(FOREVER)
    link.close()
    assert not (folder / "door").exists()
    assert staying.call("going", "message", "later")["state"] == "queued"

    (home / "config.toml").unlink()
    for number in range(15):
        hub.manage("HUB_CONFIGURE", open_zeromq=f"{ipc}{number}")
    hub.local().refused("INVALID_SETTING", "HUB_CONFIGURE", open_zeromq=ipc)


def test_endpoints_outlast_a_crash_unless_they_were_closed_meanwhile(hub, home, dial, folder):
    kept, closed, taken = (f"ipc://{folder}/{name}" for name in ("kept", "closed", "taken"))
    for endpoint in (kept, closed, taken):
        control.open_zeromq(Home(home), endpoint)
    with Client("alpha", register=True, url=kept) as alpha:
        alpha.send("alpha", "before")
        hub.kill()
        assert control.close_zeromq(Home(home), closed) is None
        (folder / "taken").unlink()
        (folder / "taken").touch()
        early = dial(kept, reconnect_ivl=10)
        early.write("", "early", "register", "")
        assert listed(hub.start().status()) == [kept]
        assert early.json("ack")["identity"] == "early"
        alpha.send("early", "after")
        assert early.read()[3] == b"after"


def test_closing_starts_no_hub(home):
    assert control.close_zeromq(Home(home), free_endpoint()) is None
    assert not home.exists()
    Home(home).create()
    assert control.close_zeromq(Home(home), free_endpoint()) is None
    assert control.status(Home(home)) is None


def test_a_client_says_why_it_cannot_connect(folder):
    def who(url, timeout=PATIENCE):
        with Client("alpha", url=url, timeout=timeout) as client:
            client.who()

    async def who_async(url):
        async with AsyncClient("alpha", url=url) as client:
            await client.who()

    assert code_of(who, f"ipc://{folder}/none") == "HUB_NOT_RUNNING"
    assert code_of(who, "tcp://127.0.0.1:80000") == "INVALID_SETTING"
    assert code_of(asyncio.run, who_async(f"ipc://{folder}/none")) == "INVALID_SETTING"
    with socket.socket() as other:
        other.bind(("127.0.0.1", 0))
        url = f"tcp://127.0.0.1:{other.getsockname()[1]}"
        assert code_of(who, url) == "HUB_NOT_RUNNING"
        other.listen()
        assert code_of(who, url, 0.2) == "CONNECTION_TIMEOUT"
