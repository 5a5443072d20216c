import itertools
import json
import os
import signal
import subprocess

import pytest

from hubbub import Client
from hubbub.apps.bridge import daemon, engine, inbox_file, outbox, process
from hubbub.apps.bridge.daemon import Daemon
from hubbub.apps.bridge.outbox import Outbox
from tests.apps.bridge.conftest import entries
from tests.support.hubs import has_ended
from tests.support.waiting import eventually


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(daemon, "OUTBOX_SECONDS", 0.01)
    monkeypatch.setattr(outbox, "RETRY_SECONDS", 0)


def line(content, to="sender"):
    return json.dumps({"to": to, "content": content}, ensure_ascii=False) + "\n"


def append(folder, data):
    with open(folder / "outbox.jsonl", "ab") as file:
        file.write(data.encode() if isinstance(data, str) else data)


def bodies(client):
    return [message.body for message in client.inbox()]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_an_outbox_as_people_save_it(folder, encoding, end):
    sent = []
    queue = Outbox(str(folder), lambda to, content, *_: sent.append(content))
    # In UTF-16 these two hold the bytes of a line end.
    tricky = "\u0a15\u4e00\u0a15"
    append(folder, f"{line(tricky)}\n \n{line('last').strip()}".replace("\n", end).encode(encoding))
    list(queue.work())
    assert sent == [tricky, "last"]
    assert (folder / "outbox.jsonl").read_bytes() == b""


def test_a_shell_appends_to_a_utf16_file(folder):
    sent = []
    append(folder, line("wide").encode("utf-16") + line("narrow").encode())
    list(Outbox(str(folder), lambda to, content, *_: sent.append(content)).work())
    assert (sent, (folder / "outbox.jsonl").read_bytes()) == (["wide", "narrow"], b"")


def test_weakness_20_a_writer_that_keeps_the_file_open_loses_nothing(folder):
    sent = []
    queue = Outbox(str(folder), lambda to, content, *_: sent.append(content))
    with open(folder / "outbox.jsonl", "wb", buffering=0) as writer:
        for word in "ab":
            writer.write(line(word).encode())
            list(queue.work())
    assert sent == ["a", "b"]


def test_bad_lines_are_set_aside_and_a_half_line_waits(connect, folder, sender):
    bridge = connect(Daemon)
    bad = [
        "{oops",
        "[1]",
        '{"to": "sender"}',
        line("x", "nobody").strip(),
        line("x", "#no").strip(),
    ]
    append(folder, "\n".join([*bad, ""]).encode() + b"\xff\n")
    append(folder, line("same") * 2 + line("half")[:20])
    bridge.step()
    assert bodies(sender) == ["same", "same"]
    rejected = entries(folder / "rejected.jsonl")
    assert [each["line"] for each in rejected] == [*bad, "\\xff"]
    assert "RECIPIENT_NOT_FOUND" in rejected[3]["reason"]
    append(folder, line("half")[20:])
    bridge.step()
    append(folder, line("half"))
    bridge.step()
    assert bodies(sender) == ["same", "same", "half", "half"]


def test_a_full_mailbox_holds_up_only_its_own_lines(connect, folder, hub, sender):
    hub.configure({"limits.mailbox": 1})
    bridge = connect(Daemon)
    append(folder, line("a") + line("b") + line("post", "#general"))
    bridge.step()
    assert (folder / "outbox.jsonl").read_text().strip() == line("b").strip()
    assert [message.body for message in sender.join("#general")] == ["post"]
    sender.mark_read(sender.inbox())
    bridge.step()
    assert bodies(sender) == ["b"]


def test_a_crash_after_the_acknowledgement_sends_no_second_copy(
    connect, folder, sender, monkeypatch
):
    append(folder, line("once"))
    with monkeypatch.context() as patch:
        patch.setattr(Outbox, "_blank", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            connect(Daemon).step()
    connect(Daemon).step()
    assert (bodies(sender), (folder / "outbox.jsonl").read_text()) == (["once"], "")


def test_the_inbox_keeps_the_newest_frames_in_the_same_file(connect, folder, sender, monkeypatch):
    monkeypatch.setattr(inbox_file, "MOST_LINES", 3)
    sender.join("#general")
    sender.send("#general", "earlier")
    bridge, path = connect(Daemon, channels=("#general", "#missing")), folder / "inbox.jsonl"
    assert [(each["content"], each["replay"]) for each in entries(path)] == [("earlier", True)]
    inode = path.stat().st_ino
    sent = [sender.send("alpha", word) for word in "abc"]
    eventually(lambda: bridge.step() or sender.show(sent[-1]).state == "read")
    sender.leave("#general")
    eventually(lambda: bridge.step() or entries(path)[-1]["type"] == "AGENT_LEFT")
    assert [each.get("content") for each in entries(path)] == ["b", "c", None]
    assert path.stat().st_ino == inode
    assert (folder / "newdata").read_text().isdigit()


def test_weakness_20_no_line_is_lost_to_the_rate_limit(connect, folder, hub, sender):
    hub.configure({"limits.rate": 10})
    bridge = connect(Daemon, url=hub.url)
    append(folder, "".join(line(str(n), "@sender") for n in range(55)))
    bridge.step()
    assert bodies(sender) == [str(n) for n in range(55)]


def test_pauses_double_up_to_their_cap():
    pauses = list(itertools.islice(engine.pauses(60), 30))
    assert pauses[0] < 0.1
    assert 45 <= min(pauses[12:]) <= max(pauses) <= 60


def test_plain_appends_go_once_across_a_kill(ok, scratch, sender):
    started = ok("bridge", "start", "../c.i", "--json").json
    folder = scratch / "work" / ".agentchat" / "daemons" / "ci"
    assert (started["folder"], started["name"]) == (str(folder), "ci")
    loop = 'for n in $(seq 300); do printf "$1" $n >> outbox.jsonl; sleep 0.002; done'
    with subprocess.Popen(["sh", "-c", loop, "sh", line("%s")], cwd=folder):
        sender.inbox(wait=30)
        os.kill(started["pid"], signal.SIGKILL)
        eventually(lambda: has_ended(started["pid"]))
        assert ok("bridge", "start", "ci", "--json").json["started"]
    eventually(lambda: not (folder / "outbox.jsonl").stat().st_size)
    assert bodies(sender) == [str(n) for n in range(1, 301)]
    sender.send("ci", "\x1b[2Jthanks")
    eventually(lambda: entries(folder / "inbox.jsonl")[-1].get("content", "").endswith("thanks"))
    assert ok("bridge", "inbox", "ci", "--lines", 1).stdout.endswith("  | \\x1b[2Jthanks\n")
    assert "Connected to the local hub as ci" in ok("bridge", "status").stdout
    assert "Stopped" in ok("bridge", "stop", "ci").stdout
    assert not (folder / "daemon.pid").exists()


def test_a_guest_joins_again_after_the_hub_crashed(ok, fails, hub, scratch):
    first = ok("bridge", "start", "--url", hub.url, "--channel", "engineering", "--json").json
    hub.kill()
    eventually(lambda: process.status(first["folder"])["error"])
    hub.start()
    eventually(lambda: process.status(first["folder"])["connected"])
    with Client() as person:
        members = [each.id for each in person.members("#engineering")]
    assert members == [process.status(first["folder"])["id"]] != [first["id"]]
    assert "other/inbox.jsonl" in fails("FILE_ERROR", "bridge", "inbox", "other")


def test_start_names_a_channel_that_it_could_not_join(ok, hub):
    started = ok("bridge", "start", "--channel", "missing", "--channel", "general", "--json").json
    assert list(started["not_joined"]) == ["#missing"]
    assert "did not join #missing: There is no channel" in ok("bridge", "status").stdout
