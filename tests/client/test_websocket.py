import json
import signal
import socket
import threading

import pytest
from websockets.sync.server import serve

from hubbub import HubbubError
from tests.client.checks import bodies, fails
from tests.support.waiting import PATIENCE


@pytest.fixture
def unused_address():
    # Bound but not listening, so that nothing else can answer there.
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{unused.getsockname()[1]}"


def test_a_guest_talks_with_a_local_script(hub, client, alpha, monkeypatch, unused_address):
    monkeypatch.setenv("HUBBUB_URL", hub.url.replace("127.0.0.1", "localhost"))
    for variable in ("ws_proxy", "http_proxy", "https_proxy"):
        monkeypatch.setenv(variable, f"http://{unused_address}")
    guest = client()
    body = "\ud800\x00\r\n" * 20_000
    guest.send("alpha", body)
    assert (guest.me.name, guest.me.kind) == ("alice", "guest")
    (message,) = alpha.inbox().messages
    assert (message.body, message.sender_kind) == (body, "guest")
    alpha.reply(message, b"\xff")
    assert bodies(guest.listen(timeout=0.05)) == [b"\xff"]
    assert list(guest.events(timeout=0.05)) == []
    assert client(home=hub.home).connect().kind == "person"


def test_a_name_is_refused_and_a_reserved_login_becomes_guest(hub, client, monkeypatch):
    with fails("NOT_ALLOWED"):
        client("alpha", url=hub.url).connect()
    monkeypatch.setenv("LOGNAME", "root")
    assert client(url=hub.url).connect().name == "guest"


def test_a_guest_loses_its_identity_with_the_hub_and_can_return(hub, client):
    guest = client(url=hub.url)
    before = guest.connect()
    hub.kill()
    with fails("CONNECTION_LOST"):
        guest.inbox(wait=PATIENCE)
    with fails("HUB_NOT_RUNNING", "No hub answers"):
        guest.who(timeout=0.5)
    hub.start()
    assert guest.connect().id != before.id


def test_a_hub_that_takes_nothing_cannot_hang_a_send(hub, client):
    guest = client(url=hub.url)
    me = guest.connect()
    hub.process.send_signal(signal.SIGSTOP)
    with pytest.raises(HubbubError, match=r"may have taken effect|may or may not"):
        guest.send(me.id, "\x01" * 1_000_000, attach=("a", bytes(8_000_000)), timeout=0.3)
    guest.close()
    with fails("CONNECTION_TIMEOUT"):
        guest.connect(timeout=0.2)
    hub.process.send_signal(signal.SIGCONT)


def test_a_wrong_address_fails_and_starts_no_hub(client, home, unused_address):
    with fails("HUB_NOT_RUNNING", "--port"):
        client(url=f"ws://{unused_address}").who()
    for url in (f"http://{unused_address}", "ws://127.0.0.1:port"):
        with fails("INVALID_SETTING", "ws://HOST:PORT"):
            client(url=url).who()
    assert not home.exists()


def test_a_stock_server_is_too_old(client):
    def welcome(connection):
        for _ in connection:
            connection.send(json.dumps({"type": "WELCOME", "agent_id": "@a", "name": "alice"}))

    with serve(welcome, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with fails("HUB_OUTDATED", "operator"):
            client(url=f"ws://127.0.0.1:{server.socket.getsockname()[1]}").who()
