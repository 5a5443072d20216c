"""What outlives the hub's process."""

import socket

import pytest

from tests.support.hubs import Hub
from tests.support.peers import assert_fields, bodies, ids
from tests.support.presence import who
from tests.support.samples import attachment, b64


def terminate(hub):
    hub.process.terminate()
    assert hub.process.wait() == 0


ENDINGS = {"kill": Hub.kill, "terminate": terminate, "stop": Hub.stop}


@pytest.mark.parametrize("end", ENDINGS.values(), ids=ENDINGS)
def test_everything_that_was_acknowledged_is_still_there(hub, end):
    alpha, beta, gamma = map(hub.script, ["alpha", "beta", "gamma"])
    alpha.call("CREATE_CHANNEL", channel="#private", invite_only=True)
    beta.read(alpha.call("INVITE", channel="#private", agent="beta")["msg_id"])
    alpha.call("INVITE", channel="#private", agent="gamma")
    beta.call("JOIN", channel="#private")
    read, posted = alpha.send("#private", "read"), alpha.send("#private", "unread")
    beta.read(read)
    withdrawn = alpha.send(beta, "old")
    direct = alpha.send(beta, "odd \ud800 needle", replaces=withdrawn, key="k")
    attached = alpha.send(beta, "", attachments=[attachment()])
    beta.inbox()
    beta.call("SET_NICK", nick="bravo")

    end(hub)
    hub.start()

    assert hub.script("bravo").id == beta.id
    alpha, beta, gamma = map(hub.script, ["alpha", "bravo", "gamma"])
    states = [alpha.state(msg_id) for msg_id in (read, withdrawn, direct)]
    assert states == ["read", "withdrawn", "delivered"]
    assert alpha.send(beta, "odd \ud800 needle", replaces=withdrawn, key="k") == direct
    assert ids(beta.inbox()) == [posted, direct, attached]
    assert bodies(beta.search("needle")) == ["odd \ud800 needle"]
    assert beta.call("ATTACHMENT", msg_id=attached, index=0)["data"] == b64(b"notes")
    assert bodies(gamma.call("JOIN", channel="#private")["replay"]) == ["read", "unread"]
    assert alpha.call("MSG", to="beta", content="by the former name")["to"] == "bravo"


def test_a_crash_ends_every_session_and_its_guests(hub):
    alpha, beta = hub.script("alpha"), hub.script("beta")
    beta.call("SET_PRESENCE", status="busy", status_text="in review")
    guest = hub.websocket().identify("guest")
    guest.call("JOIN", channel="#general")
    unread = alpha.send(guest, "hello")
    hub.kill()

    alpha = hub.start().script("alpha")
    agents = who(alpha, all=True)
    assert guest.id not in agents
    assert_fields(agents[beta.id], presence="offline", status_text=None)
    assert alpha.call("LIST_AGENTS", channel="#general")["list"] == []
    assert alpha.state(unread) == "withdrawn"


@pytest.mark.parametrize(
    "end", [Hub.kill, lambda hub: hub.stop(restart=True)], ids=["crash", "restart"]
)
def test_the_door_and_the_settings_come_back(hub, end):
    url = hub.url
    hub.configure({"limits.mailbox": 5})
    hub.stock("connected-at-the-end")
    end(hub)
    assert hub.start().status()["url"] == url
    assert hub.settings["limits.mailbox"] == 5
    assert hub.stock("visitor").name == "visitor"


def test_a_stop_forgets_the_door_and_the_settings(hub):
    defaults = hub.settings
    hub.manage("HUB_CONFIGURE", port=0, set={"limits.mailbox": "5"})
    hub.stop()
    assert_fields(hub.start().status(), url=None, settings=defaults)


def test_a_second_hub_on_the_same_home_gives_way(hub):
    with Hub(hub.home) as second:
        assert_fields(second.launch(), status="error", error_code="HUB_ALREADY_RUNNING")
        assert second.process.wait() != 0
    assert hub.status()["pid"] == hub.pid


def test_a_port_taken_while_the_hub_was_down_does_not_keep_local_mail_from_working(hub):
    port = int(hub.url.rpartition(":")[2])
    hub.kill()
    with socket.create_server(("127.0.0.1", port)):
        assert hub.start().status()["url"] is None


def test_a_record_of_the_last_start_that_cannot_be_read_is_passed_over(hub):
    hub.kill()
    (hub.home / "started.json").write_text("{")
    assert hub.start().settings["limits.rate"] == 20


def test_the_websocket_door_binds_to_loopback_only(hub):
    error = hub.local().refused("INVALID_SETTING", "HUB_CONFIGURE", port=0, bind="not-an-address")
    assert ("loopback" in error["message"], hub.status()["url"]) == (True, None)
