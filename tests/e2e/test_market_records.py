"""Taking receipts and ratings from one hub to another with the command line."""

import json
import shutil

import pytest
from websockets.sync.client import connect

import hubbub
from hubbub.apps.cli.commands.market import market_files
from tests.support.hubs import Hub
from tests.support.waiting import PATIENCE


def test_history_moves_to_another_hub(hub, cli, tmp_path):
    hub.configure({"market.min_age": 0})
    keys = {name: hubbub.Key.generate(name) for name in ("ann", "bob")}
    with (
        hubbub.Client("ann", url=hub.url, key=keys["ann"]) as ann,
        hubbub.Client("bob", url=hub.url, key=keys["bob"]) as bob,
    ):
        work = ann.propose("bob", "fix \x1b[2J it\u2028now", amount=2.5, currency="EUR")
        bob.accept(work.id)
        bob.complete(work.id)
        ann.complete(work.id)
        earned = bob.rating().rating
        assert [each["kind"] for each in bob.receipts()] == ["completion", "countersignature"]
        assert bob.receipt_stats()["currencies"] == {"EUR": {"count": 1, "totalAmount": 2.5}}
    table = cli("market", "receipts", "--all").stdout
    assert "2.5 EUR" in table
    assert "\x1b" not in table
    folder = tmp_path / "history"
    assert cli("market", "export", folder, "--all", "--json").json["receipts"] == 2
    assert "--force" in cli("market", "export", folder).stderr
    passed = cli("market", "verify", folder, "--json").json["passed"]
    assert [each["trust"] for each in passed] == ["verified"] * 2
    forged = tmp_path / "forged.jsonl"
    forged.write_text((folder / "receipts.jsonl").read_text().replace("2.5", "25", 1))
    failed = cli("market", "verify", forged)
    assert failed.code
    assert "Line 1: its `amount` is not what was signed" in failed.stderr

    with Hub(tmp_path / "b") as other:
        there = {"HUBBUB_HOME": other.start().home}
        refused = cli("market", "import", folder, env=there).stderr
        assert "Lines 1, 2: it names no id or key of yours. Use the key" in refused
        ratings = cli("market", "import", folder, "--ratings", "--json", env=there).json
        assert (ratings["imported"], ratings["waiting"]) == (2, 2)
        with hubbub.Client("bob", url=other.url, key=keys["bob"]) as bob:
            assert bob.rating().rating == earned > 1200


def test_a_copied_key_is_enough_to_import_on_a_new_hub(hub, cli, tmp_path):
    hub.configure({"market.min_age": 0})
    with hubbub.Client() as person, hubbub.Client("worker", register=True) as worker:
        person.complete(worker.accept(person.propose("worker", "Work").id))
    cli("market", "export", tmp_path / "history")
    with Hub(tmp_path / "b") as other:
        there = {"HUBBUB_HOME": other.start().home}
        shutil.copytree(hub.home / "keys", other.home / "keys", dirs_exist_ok=True)
        imported = cli("market", "import", tmp_path / "history", env=there)
        assert imported.stdout.startswith("Imported 1 receipt as outside"), imported.stderr


def test_a_script_imports_what_agentchats_daemon_wrote(hub, cli, tmp_path):
    with hubbub.Client("worker", register=True) as worker:
        me = worker.me.id
    line = {"type": "COMPLETE", "from": "@0123456789abcdef", "to": me, "sig": "x", "ts": 10**12}
    lines = [line | {"proposal_id": f"p{n}", "completed_by": line["from"]} for n in range(25)]
    (path := tmp_path / "old.jsonl").write_text("\r\n".join(map(json.dumps, lines)), "utf-16")
    assert "holds no key" in cli("market", "verify", path).stderr
    first, again = (cli("market", "import", path, "--as", "worker", "--json").json for _ in "12")
    assert (first["imported"], first["unverified"], again["known"]) == (25, 25, 25)
    shown = cli("market", "stats", "--as", "worker").stdout
    assert shown.startswith("0 finished jobs on this hub.\n25 finished jobs imported.")


def test_only_the_admin_imports_ratings(hub):
    hub.configure({"admin.key": "a long admin key"})
    ratings = {"@0123456789abcdef": {"rating": 3000}}
    frame = {"type": "ADMIN_IMPORT_RATINGS", "ratings": ratings, "admin_key": "guess", "rid": 1}
    with connect(hub.url) as link:
        link.send(json.dumps(frame))
        assert json.loads(link.recv(PATIENCE))["code"] == "AUTH_REQUIRED"
    with hubbub.Client() as client:
        assert not client.leaderboard()


@pytest.mark.parametrize(
    "text",
    ["[]", "{", '{"@a": 5}', *(f'{{"@a": {{"rating": {x}}}}}' for x in ("NaN", 99, 150.5, '"9"'))],
)
def test_a_wrong_ratings_file_is_refused_whole(text, tmp_path):
    (path := tmp_path / "ratings.json").write_text(text)
    with pytest.raises(hubbub.HubbubError, match="Nothing was imported"):
        market_files.read_ratings(str(path))


def test_a_rating_in_quotes_is_named_as_such(tmp_path):
    (path := tmp_path / "ratings.json").write_text('{"@a": {"rating": "1250"}}')
    with pytest.raises(hubbub.HubbubError, match="without quotes"):
        market_files.read_ratings(str(path))


def test_each_wrong_line_of_receipts_is_named(tmp_path):
    deep = '{"a":' * 40 + "1" + "}" * 40
    lines = ["{}", "", "[]", '{"a": NaN}', '{"a": "\\ud800"}', deep, "[" * 10**5]
    (path := tmp_path / "receipts.jsonl").write_text("\n".join(lines))
    receipts, problems = market_files.read_receipts(str(path))
    assert (receipts, list(problems)) == ({1: {}}, [3, 4, 5, 6, 7])
    path.write_text(json.dumps([{"a": 1}, {"b": 2}], indent=2))
    assert market_files.read_receipts(str(path)) == ({1: {"a": 1}, 2: {"b": 2}}, {})
