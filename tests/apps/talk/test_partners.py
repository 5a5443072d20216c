import pytest

from hubbub import Client, HubbubError
from hubbub.apps.talk.partners import enter


def test_without_a_terminal_the_conversations_are_printed(hub, bob, ok):
    alice = hub.person()
    hub.script("online")
    with hub.script("recent"):
        bob.send("alice", "one")
        bob.send("alice", "two")
        alice.send("recent", "three")
    bob.call("HIVE", members=["alice"])

    found = {each["name"]: each for each in ok("talk", "--json").json["conversations"]}
    assert (found["bob"]["unread"], found["#hive-1"]["kind"]) == (2, "hive")
    assert [name for name in found if name in ("bob", "recent", "online")] == [
        "bob",
        "recent",
        "online",
    ]
    assert "alice" not in found
    assert ok("talk").stdout.split()[:4] == ["NAME", "KIND", "STATE", "UNREAD"]


def test_a_talk_needs_a_terminal(cli):
    result = cli("talk", "bob")
    assert (result.code, result.stdout) == (2, "")
    assert "needs a terminal" in result.stderr


def test_a_channel_is_joined_but_not_created(bob):
    bob.call("CREATE_CHANNEL", channel="#release")
    with Client() as alice:
        assert enter(alice, "#release").is_group
        assert "alice" in [member.name for member in alice.members("#release")]
        with pytest.raises(HubbubError, match="no channel '#relaese'"):
            enter(alice, "#relaese")


def test_hive_means_the_only_one(hub, bob):
    hub.script("carol")
    with Client() as alice:
        with pytest.raises(HubbubError, match="no hive"):
            enter(alice, "hive")
        bob.call("HIVE", members=["alice"])
        assert enter(alice, "hive").address == "#hive-1"
        bob.call("HIVE", members=["alice", "carol"])
        with pytest.raises(HubbubError, match="several hives"):
            enter(alice, "hive")
        assert enter(alice, "hive-2").address == "#hive-2"
