import gzip
import os
import resource
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from hubbub import Client
from hubbub.apps.cli.commands.hub.restore import Standstill
from hubbub.local import launch
from hubbub.local.home import Home
from hubbub.protocol.errors import HubbubError
from tests.apps.terminal import terminal
from tests.support.environment import REPOSITORY
from tests.support.hubs import Hub
from tests.support.waiting import PATIENCE, eventually


def history(ok, *words):
    return [each["body"] for each in ok("history", "--json", *words).json["messages"]]


def test_a_backup_under_load_is_one_private_file_with_all_that_was_confirmed(ok, hub, bob, home):
    Path("a.bin").write_bytes(b"\0attached")
    ok("send", "bob", "first", "--attach", "a.bin")
    (home / "config.toml").touch()
    sent, enough = [], threading.Event()

    def load():
        with Client() as client:
            while not enough.is_set():
                sent.append(client.send("bob", "more"))

    with ThreadPoolExecutor() as pool:
        loading = pool.submit(load)
        try:
            eventually(lambda: len(sent) > 20, "some mail")
            confirmed = len(sent)
            printed = ok("backup", "b.db").stdout
        finally:
            enough.set()
        loading.result()
    assert "Keys and settings are not in it" in printed
    assert str(home / "config.toml") in printed
    with closing(sqlite3.connect("b.db")) as db:
        assert db.execute("SELECT count(*) FROM messages").fetchone()[0] > confirmed
        assert db.execute("SELECT data FROM blobs").fetchall() == [(b"\0attached",)]
        assert sorted(os.listdir()) == ["a.bin", "b.db"]
    assert os.stat("b.db").st_mode & 0o777 == 0o600


def test_a_backup_that_cannot_be_written_leaves_what_was_there(ok, fails, home):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    assert "no store" in fails("FILE_ERROR", "backup", "b.db")
    with Hub(home) as hub:
        hub.start().stop()
    Path("b.db").write_text("earlier")
    Path("c.db-wal").touch()
    for path, words in [
        ("b.db", "--overwrite"),
        ("c.db", "a part of it"),
        ("no/b.db", "No such file"),
        (".", "a folder"),
    ]:
        assert words in fails("FILE_ERROR", "backup", path)
    assert "own files" in fails("FILE_ERROR", "backup", home / "hub.db", "--overwrite")
    # Coverage would have no room for its own file either, and would say so.
    cramped = {"preexec_fn": little_room, "env": {"COVERAGE_PROCESS_START": ""}}
    assert "room" in fails("FILE_ERROR", "backup", "b.db", "--overwrite", **cramped)
    assert (sorted(os.listdir()), Path("b.db").read_text()) == (["b.db", "c.db-wal"], "earlier")
    assert ok("backup", "b.db", "--overwrite", "--json").json["size"] == os.path.getsize("b.db")
    assert not ok("hub", "status", "--json").json["running"]


@pytest.mark.parametrize("command", ["backup b.db", "restore b.db", "export --all"])
def test_a_coding_agent_is_refused(cli, home, command):
    result = cli(*command.split(), env={"CODEX_THREAD_ID": "t"})
    assert "a coding agent may not run it" in result.stderr
    assert not home.exists()


def test_a_restore_brings_back_the_doors_skips_no_new_mail_and_can_be_undone(ok, fails, hub):
    url, endpoint = hub.url, hub.endpoint
    with Client("bob", register=True) as bob, Client() as person:
        mail = bob.listen(timeout=PATIENCE)
        person.send("bob", "before")
        assert next(mail).body == "before"
        ok("backup", "b.db")
        person.send("bob", "after")
        assert next(mail).body == "after"
        assert "--yes" in fails("NOT_ALLOWED", "restore", "b.db")
        assert hub.running
        done = ok("restore", "b.db", "--yes", "--json").json
        assert (done["messages"], done["next_id"], done["running"]) == (1, "m3", True)
        assert (hub.status()["url"], hub.status()["zeromq"][0]["endpoint"]) == (url, endpoint)
        assert person.send("bob", "new").id == "m3"
        assert next(mail).body == "new"
    assert history(ok) == ["before", "new"]
    assert "is kept as" in ok("restore", done["kept"], "--yes").stdout
    assert history(ok) == ["before", "after"]


def test_the_log_of_a_killed_hub_is_kept_and_a_person_is_asked(cli, ok, hub, bob):
    ok("backup", "b.db")
    ok("send", "bob", "only in the log")
    hub.kill()
    for answer, code in [(b"n\n", 1), (b"y\n", 0)]:
        with terminal() as (screen, device):
            screen.write(answer)
            assert cli("restore", "b.db", stdin=device, stderr=device).code == code
    [kept] = hub.home.glob("replaced-*.db")
    assert not ok("hub", "status", "--json").json["running"]
    assert history(ok) == []
    ok("restore", kept, "--yes")
    assert history(ok) == ["only in the log"]


def test_a_bad_file_changes_nothing(ok, fails, hub, home):
    ok("backup", "b.db")
    good, files = Path("b.db").read_bytes(), sorted(os.listdir(home))
    for code, content in [
        ("STORE_DAMAGED", b""),
        ("STORE_DAMAGED", b"some notes\n" * 100),
        ("STORE_DAMAGED", good[: len(good) // 2]),
        ("STORE_DAMAGED", good[:4096] + b"\xff" * 8192 + good[12288:]),
        ("STORE_TOO_NEW", good[:60] + (999).to_bytes(4, "big") + good[64:]),
    ]:
        Path("bad.db").write_bytes(content)
        assert "Nothing was changed" in fails(code, "restore", "bad.db", "--yes")
    assert "no such file" in fails("FILE_ERROR", "restore", "missing.db")
    assert "in use" in fails("FILE_ERROR", "restore", home / "hub.db")
    assert (hub.running, sorted(os.listdir(home))) == (True, files)


def test_a_backup_of_the_first_format_replaces_a_damaged_store(ok, fails, home):
    old = gzip.decompress((REPOSITORY / "tests/store/format-1.db.gz").read_bytes())
    Path("old.db").write_bytes(old)
    home.mkdir()
    (home / "hub.db").write_text("ruined" * 100)
    assert "`hubbub restore PATH`" in fails("STORE_DAMAGED", "who")
    assert "no backup was written" in fails("STORE_DAMAGED", "backup", "b.db")
    done = ok("restore", "old.db", "--yes", "--json").json
    assert Path(done["kept"]).read_text() == "ruined" * 100
    assert (os.listdir(), Path("old.db").read_bytes()) == (["old.db"], old)
    assert "signed café" in history(ok, "--as", "ben")
    # The backup's deadlines fire once the hub starts, and their notices may take the first ids.
    sent = ok("send", "ben", "hi", "--json").json["id"]
    with closing(sqlite3.connect(home / "hub.db")) as db:
        query = "SELECT 'm' || number FROM messages WHERE number >= ? ORDER BY number"
        new = [each for (each,) in db.execute(query, [int(done["next_id"][1:])])]
    assert new[0] == done["next_id"]
    assert sent in new


def test_no_hub_starts_during_a_standstill(hub, home):
    with Standstill(Home()), Hub(home) as by_hand:
        with pytest.raises(HubbubError, match="No hub began"):
            launch.connect(Home(), 0.1)
        assert by_hand.launch()["error_code"] == "HUB_ALREADY_RUNNING"
    assert hub.status()["pid"] != hub.pid


def test_a_hub_that_was_run_by_hand_is_left_to_whoever_ran_it(cli, ok):
    running = cli.start("hub", "run")
    assert b"running" in running.stdout.readline()
    ok("backup", "b.db")
    result = cli("restore", "b.db", "--json")
    assert (result.json["running"], cli.finish(running).code) == (False, 0)
    assert "hubbub hub run" in result.stderr
