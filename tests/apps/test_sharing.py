"""`hubbub invite` and `hubbub admin`."""

import contextlib
import json
import re
from urllib.parse import urlsplit

import pytest

from hubbub import Client, HubbubError
from hubbub.keys.key import Key
from tests.hub.remote import Dialler
from tests.support.peers import StockPeer

LOOPBACK = ("--bind", "127.0.0.1", "--port", "0")
SECRET = "correct-horse"


def keep_to_loopback(home):
    """Should a test reach `invite` by mistake, its door still opens on loopback only."""
    home.mkdir(parents=True, exist_ok=True)
    (home / "shared.json").write_text('{"bind": "127.0.0.1", "port": 0}')
    return {"HUBBUB_HOME": home}


@pytest.fixture
def dial():
    with contextlib.closing(Dialler()) as dialler:
        yield dialler


@pytest.fixture(autouse=True)
def _loopback_only(home):
    keep_to_loopback(home)


def test_invite_opens_the_door_once_and_each_link_admits_one_key(hub, ok, cli, tmp_path, dial):
    first = ok("invite", *LOOPBACK).stdout
    status = hub.status()
    assert "now open" in first
    assert "allowlist.mode is strict" in first
    assert status["settings"]["hub.url"] == status["url"]
    link = re.search(r"hubbub connect (\S+)", first)[1]
    token = re.fullmatch(rf"{status['url']}/join/([\w-]{{32}})\.{status['pin']}", link)[1]
    assert not any(token.encode() in f.read_bytes() for f in hub.home.iterdir() if f.is_file())
    dial(status["url"]).refused("NOT_ALLOWED", "IDENTIFY", name="guest", native=1)
    ok("connect", link, "--name", "ben", env=keep_to_loopback(tmp_path / "ben"))
    again = cli("--json", "connect", link, "--name", "cy", env=keep_to_loopback(tmp_path / "cy"))
    assert again.json["error_code"] == "INVALID_INVITE"
    second = ok("invite", "--json").json
    assert (second["opened"], second["url"]) == (False, status["url"])
    assert token not in second["link"]


def test_a_teammate_adds_a_machine_and_needs_the_admin_key_for_more(hub, ok, fails, tmp_path):
    hub.configure({"admin.key": SECRET})
    ben, laptop, cy = (keep_to_loopback(tmp_path / name) for name in ("ben", "laptop", "cy"))
    ok("connect", ok("invite", "--json", *LOOPBACK).json["link"], "--name", "ben", env=ben)
    ok("connect", ok("invite", "--json", env=ben).json["link"], env=laptop)
    assert "HUBBUB_ADMIN_KEY" in fails("AUTH_REQUIRED", "admin", "list", env=ben)
    fails("AUTH_REQUIRED", "admin", "list", env=ben | {"HUBBUB_ADMIN_KEY": "wrong"})
    fails("INVALID_USAGE", "invite", *LOOPBACK, env=ben)
    admin = ben | {"AGENTCHAT_ADMIN_KEY": SECRET}
    ok("connect", ok("invite", "--json", env=admin).json["link"], "--name", "cy", env=cy)
    entries = ok("admin", "list", "--json", env=admin).json["entries"]
    assert [entry["name"] for entry in entries] == ["ben", "ben", "cy"]
    fails("NOT_ALLOWED", "admin", "mode", "off", env=admin)


def test_the_operator_has_a_name_before_anyone_joins(ok, fails, tmp_path):
    ben, link = keep_to_loopback(tmp_path / "ben"), ok("invite", "--json", *LOOPBACK).json["link"]
    fails("INVALID_NAME", "connect", link, "--name", "b en", env=ben)
    assert not (tmp_path / "ben" / "keys").exists()
    fails("NAME_TAKEN", "connect", link, "--name", "alice", env=ben)
    ok("connect", link, "--name", "ben", env=ben)
    ok("send", "alice", "I am in", env=ben)
    assert "I am in" in ok("inbox").stdout


def test_invite_for_brings_a_person_back_after_a_revocation(hub, ok, fails, tmp_path):
    ben = keep_to_loopback(tmp_path / "ben")
    ok("connect", ok("invite", "--json", *LOOPBACK).json["link"], "--name", "ben", env=ben)
    ok("send", "ben", "kept for you")
    ok("key", "revoke", "--submit", env=ben)
    assert "key generate --force" in fails("KEY_REVOKED", "inbox", env=ben)
    ok("disconnect", env=ben), ok("key", "generate", "--force", env=ben)
    link = ok("invite", "--json", "--for", "ben", *LOOPBACK).json["link"]
    assert ok("connect", link, "--json", env=ben).json["name"] == "ben"
    assert "kept for you" in ok("inbox", env=ben).stdout


def test_a_door_that_was_open_keeps_its_port_and_the_operator_is_warned(hub, cli, dial):
    url, guest = hub.url, hub.stock("guest")
    result = cli("invite", "--bind", "127.0.0.1")
    assert f"Guests and unlisted keys that used {url}" in result.stderr
    assert hub.status()["url"] == url.replace("ws:", "wss:")
    assert guest.until_closed()[0][-1]["type"] == "KICKED"
    assert cli("admin", "mode", "open", "--json").json == {"mode": "open"}
    dial(url, StockPeer).identify("guest")


def test_after_a_stop_the_door_stays_closed_until_it_is_shared_again(ok):
    first = ok("invite", "--json", *LOOPBACK, "--url", "Hub.Test").json
    before = ok("hub", "status", "--json").json
    assert first["url"] == f"wss://hub.test:{urlsplit(before['url']).port}"
    assert "hub start --shared" in ok("hub", "stop").stdout
    assert "closed to your team" in ok("hub", "start").stdout
    after = ok("hub", "start", "--shared", "--json").json
    assert [after[name] for name in ("url", "pin", "settings")] == [
        before[name] for name in ("url", "pin", "settings")
    ]


def test_restart_leaves_the_hub_running_if_its_certificate_is_bad(hub, ok, fails):
    ok("invite", *LOOPBACK)
    assert "not a file" in fails("INVALID_SETTING", "hub", "restart", "--set", "tls.cert=none")
    assert hub.running


def test_behind_a_proxy_a_link_has_the_proxys_address_and_no_pin(hub, ok, fails):
    hub.configure({"proxy.trusted": "127.0.0.1"})
    assert "--url" in fails("INVALID_SETTING", "invite")
    link = ok("invite", "--json", "--url", "https://hub.test/chat/").json["link"]
    assert re.fullmatch(r"wss://hub\.test/chat/join/[\w-]{32}", link)
    assert hub.status()["url"].startswith("ws://127.0.0.1:")


def test_a_mistake_opens_nothing(hub, fails):
    assert "leave out --for" in fails("RECIPIENT_NOT_FOUND", "invite", "--for", "nobody")
    fails("INVALID_USAGE", "invite", "--ttl", "0")
    for url in ("ws://hub.test", "hub.test:99999", "hub.test; rm"):
        fails("INVALID_SETTING", "invite", "--url", url)
    assert hub.status()["url"] is None


@pytest.mark.parametrize("command", ["invite", "admin list", "hub start --shared"])
def test_a_coding_agent_is_refused(home, fails, command):
    assert "coding agent" in fails("NOT_ALLOWED", *command.split(), env={"CODEX_THREAD_ID": "t"})
    assert not (home / "hub.db").exists()


def test_approve_reads_a_key_in_every_form_and_never_shows_a_private_one(hub, ok, fails, tmp_path):
    keys = [Key.generate() for _ in range(4)]
    keys[0].save(tmp_path / "identity.json")
    (tmp_path / "export.json").write_text(json.dumps(keys[1].export()), "utf-16")
    (tmp_path / "key.pem").write_bytes(keys[2].pubkey.replace("\n", "\r\n").encode("utf-8-sig"))
    for name in ("identity.json", "export.json", "key.pem"):
        ok("admin", "approve", tmp_path / name)
    ok("admin", "approve", "-", "--note", "piped", input=keys[3].pubkey)
    ok("admin", "revoke", tmp_path / "key.pem")
    listed = ok("admin", "list").stdout
    assert [key.id in listed for key in keys] == [True, True, False, True]
    private = json.loads((tmp_path / "identity.json").read_text())["privateKey"]
    assert private.split()[3] not in fails("INVALID_KEY", "admin", "approve", "--", private)
    fails("FILE_ERROR", "admin", "approve", "missing.pem")


def test_kick_ban_and_unban(hub, ok):
    key = Key.generate("mallory")
    guest = hub.stock("noisy")
    ok("admin", "kick", guest.id, "--reason", "too loud")
    assert guest.until_closed()[0][-1]["reason"] == "too loud"
    ok("admin", "ban", key.id, "--reason", "spam")
    assert "spam" in ok("admin", "list").stdout
    with pytest.raises(HubbubError, match="spam"), Client(url=hub.url, key=key):
        pass
    ok("admin", "unban", key.id)
    with Client(url=hub.url, key=key) as client:
        assert client.me.name == "mallory"
