"""Bytes change inside the store, where SQLite's own checks see nothing."""

import json
from pathlib import Path

import pytest

FILE = b"the attachment's own bytes"


def spoil(cli, home, old, new):
    cli("hub", "stop")
    data = (home / "hub.db").read_bytes()
    assert old in data
    (home / "hub.db").write_bytes(data.replace(old, new))


@pytest.fixture
def bad_attachment(cli, home):
    Path("notes.txt").write_bytes(FILE)
    cli("send", "alice", "see this", "--attach", "notes.txt")
    assert cli("backup", "copy.db").code == 0
    spoil(cli, home, FILE, FILE.replace(b"own", b"owl"))


@pytest.mark.parametrize("whose", [["--all"], []])
def test_export_reports_a_bad_attachment(bad_attachment, cli, whose):
    done = cli("export", *whose, "--output", "mail", "--attachments", "files", "--json")
    assert done.json["error_code"] == "STORE_DAMAGED"
    assert "'notes.txt' of m1" in done.json["error_message"]
    assert not list(Path().glob("files/*/*"))


def test_backup_reports_a_bad_attachment_and_spares_the_sound_backup(bad_attachment, cli):
    sound = Path("copy.db").read_bytes()
    failure = cli("backup", "copy.db", "--overwrite", "--json").json
    assert (failure["error_code"], failure["details"]["messages"]) == ("STORE_DAMAGED", ["m1"])
    assert Path("copy.db").read_bytes() == sound
    restored = cli("restore", failure["details"]["path"], "--yes")
    assert restored.code == 0
    assert "an attachment of m1 is not what was sent" in restored.stderr


def test_sending_the_file_again_mends_it(bad_attachment, cli):
    cli("send", "alice", "again", "--attach", "notes.txt")
    assert cli("export", "--all", "--attachments", "files").code == 0
    assert [each.read_bytes() for each in Path().glob("files/*/*")] == [FILE, FILE]
    assert cli("backup", "later.db").code == 0


def test_a_damaged_body_is_reported_and_blocks_no_other_mail(hub, cli, home):
    alice = hub.person()
    for _ in range(6):
        alice.send(alice, "Spoilt Words")
    alice.send(alice, "sound")
    spoil(cli, home, b"Spoilt Words", b"Spoilt\xffWords")
    assert "m1, m2, m3, m4, m5 and 1 more" in cli("backup", "copy.db").stderr
    exported = cli("export", "--all")
    assert "The body of m6 is damaged" in exported.stderr
    assert json.loads(exported.stdout.splitlines()[-1])["body"] == "sound"
    *spoilt, sound = cli("inbox", "--json").json["messages"]
    assert ["is damaged" in each["body"] for each in spoilt] == [True] * 6
    assert sound["body"] == "sound"
