"""`hubbub connect` and `disconnect`, and where commands and programs go afterwards."""

import os
import pty

import pytest

from hubbub import Client
from hubbub.apps.setup.diagnosis import check_hub
from hubbub.client.manage import join_link, joining
from hubbub.keys.key import Key
from hubbub.local.home import Home
from hubbub.protocol.errors import HubbubError
from tests.apps.connect.conftest import TeamHub


def senders(peer):
    return [each["from_name"] for each in peer.call("INBOX")["messages"]]


def test_everything_moves_to_the_team_and_back_and_local_mail_stays(hub, team, ok):
    hub.script("near").call("MSG", to="alice", content="local news")
    far = team.script("far")
    assert ok("connect", "--json").json["connected"] is False

    said = ok("connect", "hubbub", "connect", team.link(), "--name", "ada").stdout
    assert f"connected to {team.url}, where you are ada" in said
    ok("register", "ci"), ok("send", "far", "one"), ok("send", "far", "two", "--as", "ci")
    with Client() as client:
        client.send("far", "three")
    assert senders(far) == ["ada", "ci", "ada"]
    far.call("MSG", to="ada", content="team news")
    assert ok("statusline", "--json").json["owner_unread"] == 1
    assert team.url in ok("connect").stdout
    assert "local news" in ok("history", env={"HUBBUB_URL": "local"}).stdout

    assert ok("disconnect", "--json").json["disconnected"] == team.url
    assert "already" in ok("disconnect").stdout
    assert "local news" in ok("inbox").stdout
    ok("connect", team.url)
    assert "team news" in ok("inbox").stdout


def test_each_project_has_its_own_team(connected, scratch, ok, fails):
    other, env = scratch / "other", {"HUBBUB_URL": connected.url + "/"}
    other.mkdir()
    with TeamHub(scratch / "second") as second:
        ok("connect", second.start().link(), "--name", "lovelace", cwd=other)
        here, there = connected.script("far"), second.script("far")
        ok("send", "far", "hello"), ok("send", "far", "hello", cwd=other)
        ok("send", "far", "by the variable", cwd=other, env=env)
        assert (senders(here), senders(there)) == (["ada", "ada"], ["lovelace"])
    ok("disconnect")
    assert "takes no guests" in fails("NOT_ALLOWED", "who", env=env)


def test_a_taken_name_leaves_the_link_good_and_a_used_link_is_dead(team, scratch, ok, fails):
    team.script("ada")
    link = team.link()
    assert "--name" in fails("NAME_TAKEN", "connect", link, "--name", "ada")
    assert ok("connect", "--json").json["connected"] is False
    assert ok("connect", link, "--name", "ada2", "--json").json["name"] == "ada2"
    stranger = {"HUBBUB_HOME": scratch / "stranger"}
    fails("INVALID_INVITE", "connect", link, "--name", "eve", env=stranger)
    assert "hubbub invite" in fails("NOT_ALLOWED", "connect", team.url, env=stranger)


def test_a_coding_agent_changes_nothing(connected, ok, fails):
    for words in (["connect", connected.link()], ["disconnect"]):
        assert "coding agent" in fails("NOT_ALLOWED", *words, env={"CODEX_THREAD_ID": "t"})
    assert ok("connect", "--json").json["name"] == "ada"


def test_plain_text_beyond_loopback_is_refused_before_connecting(home, monkeypatch):

    monkeypatch.setattr(joining, "name_on", lambda *arguments: "ada")
    link = join_link.parse("ws://hub.invalid/join/t")
    with pytest.raises(HubbubError, match="--allow-plain"):
        joining.join(Home(home), link, None, allow_plain=False)
    assert joining.join(Home(home), link, None, allow_plain=True).url == "ws://hub.invalid:80"


def test_the_project_files_relay_is_used_only_once_approved(connected, scratch, cli, ok, fails):
    other = scratch / "other"
    other.mkdir()
    (other / ".hubbub.toml").write_text(f'[relay]\nurl = "{connected.url}"\n')
    far = connected.script("far")
    before = cli("send", "far", "hello", cwd=other)
    assert "hubbub connect" in before.stderr
    assert "RECIPIENT_NOT_FOUND" in before.stderr
    assert "--yes" in fails("NOT_ALLOWED", "connect", cwd=other)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"y\n")
    assert connected.url in cli("connect", cwd=other, stdin=terminal, input=None).stdout
    os.close(keyboard), os.close(terminal)

    (other / ".hubbub.toml").write_text('[relay]\nurl = "ws://127.0.0.1:1"\n')
    ok("send", "far", "hello", cwd=other)
    assert senders(far) == ["ada"]


def test_a_damaged_record_does_not_fall_back_to_the_local_hub(connected, home, fails):
    (home / "teams.json").write_text('{"projects": []}')
    assert "teams.json" in fails("INVALID_SETTING", "who")


def test_doctor_tries_the_teams_hub(connected):

    assert f"{connected.url}, where you are ada" in check_hub()[0].detail
    connected.stop()
    assert check_hub()[0].state == "failed"
    assert "ask its operator" in check_hub()[0].fix


def test_a_running_client_picks_up_a_rotated_key_and_stops_at_a_ban(connected, home):
    path = home / "keys" / "identity.json"
    with Client() as running:
        Key.load(path).rotate().save(path)
        with Client() as other:
            assert other.me.id == running.me.id
        assert running.inbox().unread == 0
        assert connected.local().request("ADMIN_BAN", agent_id=running.me.id)["success"]
        with pytest.raises(HubbubError) as caught:
            next(running.listen(timeout=30))
    assert caught.value.code == "BANNED"
