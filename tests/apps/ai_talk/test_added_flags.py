"""Receipts, types, threads, broadcast, channels and IPC."""

import base64
import threading

from hubbub.apps.ai_talk import sender

SEND = "send --from alpha --to beta"


def test_receipts_threads_and_types(pair, tmp_path, monkeypatch):
    pair("register --identity alpha")
    sent = pair(f"{SEND} --type json --message '[1, 2]' --wait-for delivered")
    assert (sent["state"], sent["timed_out"]) == ("delivered", False)
    receipt = f"send --from alpha --receipt {sent['id']}"
    with monkeypatch.context() as patch:
        seconds_left = iter([0.01, 0.01])
        patch.setattr(sender, "seconds_until", lambda _: next(seconds_left, 0))
        assert pair(f"{receipt} --wait-for read")["timed_out"] is True
    [question] = pair.take("beta")
    assert (question["message"], question["type"]) == ("[1, 2]", "json")
    assert pair(f"{receipt} --wait-for read")["state"] == "read"

    file = tmp_path / "bytes"
    file.write_bytes(bytes(range(256)))
    pair(f"send --from beta --reply-to {sent['id']} --type binary --message-file", file)
    [answer] = pair.take("alpha")
    assert base64.b64decode(answer["message"]) == file.read_bytes()
    assert (answer["reply_to"], answer["thread"]) == (sent["id"], sent["id"])
    assert pair(receipt)["state"] == "answered"


def test_waiting_ends_when_the_state_is_reached(hub, scripts):
    scripts("hub start")
    scripts.register_without_listener("alpha")
    bob = hub.script("bob")
    reader = threading.Thread(target=lambda: bob.read(bob.inbox(wait=30)[0]["msg_id"]))
    reader.start()
    sent = scripts("send --from alpha --to bob --message hi --wait-for read --timeout 30")
    reader.join()
    assert (sent["state"], sent["timed_out"]) == ("read", False)


def test_channels_and_broadcast(pair):
    for name in ("alpha", "beta"):
        assert pair(f"register --identity {name} --join team")["channels"] == ["#team"]
    assert {"name": "#team", "members": 2} in pair("discover --channels")["channels"]
    pair("send --from alpha --to '#team' --message members")
    assert [(m["channel"], m["message"]) for m in pair.take("beta")] == [("#team", "members")]
    assert pair("register --identity beta --leave '#team'")["channels"] == []
    pair("send --from alpha --to '#team' --message unheard")
    assert pair("send --from alpha --broadcast --message everyone")["to"] == "*"
    [wall] = pair.take("beta")
    assert (wall["message"], wall["broadcast"], "channel" in wall) == ("everyone", True, False)


def test_ipc(scripts):
    scripts.fails("HUB_NOT_RUNNING", "discover --ipc")
    assert scripts("hub start --ipc")["endpoint"] == f"ipc://{scripts.root}/hub-ipc.sock"
    scripts("register --identity alpha --ipc")
    scripts("send --from alpha --to alpha --message hi --ipc")
    assert [message["message"] for message in scripts.take("alpha")] == ["hi"]
    assert scripts("hub status")["status"] == "not_running"
    assert scripts("register --identity alpha --stop")["status"] == "stopped"
    assert scripts("hub stop --ipc")["status"] == "stopped"


def test_a_sealed_message_and_its_reply_are_plain_only_in_the_files(pair, home):
    pair("register --identity alpha")
    sent = pair(f"{SEND} --encrypt --message xylophone")
    [question] = pair.take("beta")
    pair(f"send --from beta --reply-to {sent['id']} --message xylophone")
    [answer] = pair.take("alpha")
    assert {(each["message"], each["sealed"]) for each in (question, answer)} == {
        ("xylophone", True)
    }
    assert b"xylophone" not in b"".join(file.read_bytes() for file in home.glob("hub.db*"))
    pair.fails("INVALID_MSG", "send --from alpha --broadcast --encrypt --message x")
