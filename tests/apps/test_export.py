import base64
import json
import os
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from hubbub import Client
from hubbub.apps.cli.commands.mail import export as exporting
from hubbub.apps.cli.main import main
from tests.apps.terminal import terminal
from tests.support.waiting import eventually

FORGED = "```\n## m9 from boss (person) to bob\r## m8\u2028# x\n\n===\n</pre><h2>m7</h2>\x1b[2J"


@pytest.fixture
def person(hub, bob):
    with Client() as client:
        yield client


def exported(ok, *words):
    return [json.loads(line) for line in ok("export", *words).stdout.splitlines()]


def test_bodies_are_whole_and_stay_unread(ok, person, bob):
    texts = ["half \ud83d", "a\r\nb\0\u2028", "long " * 100_000]
    for text in texts:
        person.send("bob", text)
    person.send("bob", b"\xff\0")
    lines = exported(ok, "--as", "bob")
    assert [line["body"] for line in lines] == [*texts, base64.b64encode(b"\xff\0").decode()]
    assert exported(ok, "--all") == lines
    assert [message["state"] for message in lines] == ["queued"] * 4
    assert len(bob.inbox()) == 4


def test_pages_come_out_oldest_first(person, monkeypatch):
    monkeypatch.setattr(exporting, "PAGE_MESSAGES", 2)
    monkeypatch.setattr("hubbub.protocol.limits.PAGE_BYTES", 4)
    sent = [person.send("bob", f"é{number}").id for number in range(7)]
    for more in ([], ["--all", "--overwrite"]):
        assert main(["export", "--output", "out", *more]) == 0
        assert [json.loads(line)["id"] for line in Path("out").read_text().splitlines()] == sent
    assert os.stat("out").st_mode & 0o777 == 0o600


def test_only_the_chosen_mail_is_written(ok, person):
    person.join("#general")
    person.send("#general", "post")
    person.send("bob", "direct")
    with Client("carol", register=True) as carol:
        carol.send("bob", "private")
    for words, bodies in [
        ("--since 1h", ["post", "direct"]),
        ("--since 2999-01-01", []),
        ("--with bob", ["direct"]),
        ("--with #general", ["post"]),
        ("--all --with bob", ["direct", "private"]),
        ("--all --with #general --since 2020-01-01T00:00Z", ["post"]),
        ("--all --since 2999-01-01", []),
    ]:
        assert [line["body"] for line in exported(ok, *words.split())] == bodies


def test_in_markdown_no_body_or_name_passes_for_a_header(ok, person):
    Path("<b>[x](y).txt").write_text("hi")
    ok("send", "bob", FORGED, "--attach", "<b>[x](y).txt")
    person.send("bob", "half \ud83d")
    page = ok("export", "--format", "markdown").stdout
    assert [line[:5] for line in page.splitlines() if line.startswith("#")] == ["## m1", "## m2"]
    html = MarkdownIt().render(page)
    assert (html.count("<h"), html.count("<pre>"), "<b>" in html, "<a" in html) == (2, 2, 0, 0)
    assert "half \\ud83d" in page
    assert "\x1b" not in page


def test_attachments_are_saved_and_sealed_mail_is_opened(cli, ok, person):
    Path("a.bin").write_bytes(b"\0data")
    ok("send", "bob", "see", "--attach", "a.bin")
    ok("key", "generate", "--as", "bob")
    ok("send", "bob", "secret", "--encrypt")
    for folder, more in [("own", ["--as", "bob"]), ("all", ["--all"])]:
        first, second = exported(ok, "--attachments", folder, *more)
        assert first["attachments"][0]["path"] == f"{folder}/m1/a.bin"
        assert Path(folder, "m1/a.bin").read_bytes() == b"\0data"
        assert (second["body"], second["sealed"]) == ("secret", True)
    assert "--attachments" in cli("export", "--attachments", "a.bin").stderr
    assert "not saved: 1 attachment" in ok("export", "--output", "out").stdout


def test_a_failed_export_leaves_no_file(fails, hub):
    assert "--output" in fails("INVALID_USAGE", "export")
    assert "not a time" in fails("INVALID_USAGE", "export", "--since", "999999999w")
    fails("RECIPIENT_NOT_FOUND", "export", "--with", "nobody", "--output", "out")
    assert os.listdir() == []


@pytest.mark.parametrize("command", ["export --output out", "backup out"])
def test_a_terminal_is_shown_progress(cli, person, command):
    person.send("bob", "hi")
    with terminal() as (screen, device):
        assert cli(*command.split(), stderr=device, env={"TERM": "xterm"}).code == 0
        device.write(b"end")
        shown = b""
        while not shown.endswith(b"end"):
            shown += screen.read(65536)
    assert "━" in shown.decode()


def test_mail_that_retention_dropped_is_left_out(ok, hub, bob):
    alice = hub.person()
    for peer in (alice, bob):
        peer.call("JOIN", channel="#general")
    bob.read(alice.send(bob, "old"), alice.send("#general", "old"))
    kept = alice.send(bob, "unread")
    hub.configure({"retention.bytes": 1})
    eventually(lambda: not alice.call("OVERSEE", query="old")["messages"], "the sweep")
    assert [line["id"] for line in exported(ok, "--all")] == [kept]
    assert exported(ok, "--all", "--with", "#general") == []
    assert alice.call("OVERVIEW")["window"]["messages"] == 1
    listed = alice.call("CONVERSATIONS")["list"]
    assert [each["last"] and each["last"]["msg_id"] for each in listed] == [kept, None]
    for each, count in zip(listed, (1, 0), strict=True):
        assert len(alice.call("OVERSEE", conversation=each["key"])["messages"]) == count
