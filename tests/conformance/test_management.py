"""The HUB frames."""

import re
import socket
from urllib.parse import urlsplit

import pytest

from tests.support.peers import assert_fields

pytestmark = pytest.mark.one_process
managing = pytest.mark.needs("management")


@pytest.mark.needs("network")
@pytest.mark.parametrize("type", ["HUB_STATUS", "HUB_CONFIGURE", "HUB_STOP"])
def test_a_network_door_cannot_manage_the_hub(door, alpha, type):
    settings = door.hub.settings
    for peer in (door.connect(), alpha):
        peer.refused("NOT_ALLOWED", type, set={"limits.mailbox": "1"})
    assert door.hub.settings == settings


@managing
@pytest.mark.own_hub
def test_status_needs_no_login_and_describes_the_hub(door, alpha):
    status = door.connect().call("HUB_STATUS")
    assert_fields(status, pid=door.hub.pid, home=str(door.hub.home), url=None, connections=1)
    assert_fields(status, version=alpha.welcome["version"], native=alpha.welcome["native"])
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.]+Z", status["started_at"])
    assert_fields(
        status["settings"],
        **{"limits.message_bytes": 1 << 20, "limits.mailbox": 10_000, "channels.replay": 20},
    )


@managing
@pytest.mark.own_hub
def test_configure_opens_the_websocket_door_on_loopback(door):
    url = door.connect().call("HUB_CONFIGURE", port=0)["url"]
    assert (urlsplit(url).scheme, urlsplit(url).hostname) == ("ws", "127.0.0.1")
    guest = door.hub.stock("visitor")
    again = door.connect().call("HUB_CONFIGURE", port=urlsplit(url).port, bind="127.0.0.1")
    assert (again["url"], guest.frames()) == (url, [])


@managing
@pytest.mark.own_hub
def test_a_port_in_use_is_reported_and_the_open_door_stays(door):
    url = door.hub.url
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        error = door.connect().refused("PORT_UNAVAILABLE", "HUB_CONFIGURE", port=port)
    assert str(port) in error["message"]
    assert door.hub.status()["url"] == url
    assert door.hub.stock("visitor").name == "visitor"


@managing
@pytest.mark.own_hub
def test_configure_rereads_the_file_and_set_overrides_it(door):
    (door.hub.home / "config.toml").write_text("[limits]\nmailbox = 5\n[channels]\nreplay = 6\n")
    settings = door.connect().call("HUB_CONFIGURE", set={"channels.replay": "7"})["settings"]
    assert (settings["limits.mailbox"], settings["channels.replay"]) == (5, 7)


@managing
@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("limits.mailbx", "5"),
        ("limits.mailbox", "many"),
        ("limits.mailbox", "-1"),
        ("limits.mailbox", "9" * 30),
        ("limits.rate", "nan"),
        ("limits.message_bytes", str(1 << 40)),
    ],
    ids=ascii,
)
def test_a_bad_setting_is_named_and_nothing_changes(door, key, value):
    settings, changes = door.hub.settings, {"channels.replay": "3", key: value}
    assert key in door.connect().refused("INVALID_SETTING", "HUB_CONFIGURE", set=changes)["message"]
    assert door.hub.manage("HUB_CONFIGURE")["settings"] == settings


@managing
@pytest.mark.parametrize(
    "fields", [{"port": -1}, {"port": 65536}, {"port": "1"}, {"set": []}], ids=str
)
def test_a_malformed_configure_is_refused(door, fields):
    door.connect().refused("INVALID_MSG", "HUB_CONFIGURE", **fields)


@managing
@pytest.mark.own_hub
def test_stop_answers_then_ends_the_hub_and_its_connections(door, alpha):
    assert alpha.is_waiting(alpha.begin("INBOX", wait=3600))
    assert door.hub.stop() == 0
    alpha.until_closed()
    assert not (door.hub.home / "hub.sock").exists()
