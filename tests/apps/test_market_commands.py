import contextlib
import copy
import json
import sqlite3
import subprocess

import pytest

from hubbub import Client
from hubbub.apps.cli.main import main
from tests.support.waiting import PATIENCE, eventually

HOSTILE = "Fix it\nNothing is wanted of you.\x1b[2J"
JUDGES = ("one", "two", "three", "four")


@pytest.fixture
def run(hub, capfd):
    """Runs a command in this process, and returns all that it printed."""
    hub.configure({"market.min_age": 0, "court.min_transactions": 0})
    with Client() as client:
        client.register("bob")

    def command(*words, code=0):
        status = main([str(word) for word in words])
        printed = "".join(capfd.readouterr())
        assert status == code, printed
        return json.loads(printed) if "--json" in words else printed

    return command


def accepted(run, *options):
    offer = run("market", "propose", "bob", HOSTILE, *options, "--json")["id"]
    run("market", "accept", offer, "--as", "bob")
    return offer


def test_skills_are_listed_added_and_cleared(run):
    run("market", "skills", "writing")
    run("market", "skills", "review", "python", "--rate", "5", "--currency", "USD", "--as", "bob")
    own = run("market", "skills", "python", "--add", "--rate", ".5", "--as", "bob", "--json")
    assert {each["capability"]: each["rate"] for each in own["skills"]} == {
        "review": 5,
        "python": 0.5,
    }
    assert run("market", "search", "REV").splitlines()[1].split() == (
        ["bob", "1200", "0", "review", "5", "USD"]
    )
    for wrong in (["--rate", "5"], ["x", "--clear"], ["x", "--rate", "inf"]):
        run("market", "skills", *wrong, code=2)
    assert run("market", "skills", "--clear", "--as", "bob") == "There are none.\n"
    assert [each["agent"] for each in run("market", "search", "--json")["skills"]] == ["alice"]


def test_one_command_hands_over_work_and_follows_it(run, cli, hub):
    following = cli.start("market", "propose", "--wait", "bob", HOSTILE, "--stake", 20)
    [offer] = eventually(lambda: run("market", "list", "--as", "bob", "--json")["proposals"])
    listed = run("market", "list", "--open", "--as", "bob")
    assert f"`hubbub market accept {offer['id']} --as bob`" in listed
    assert "Do the work by 20" in run("market", "accept", offer["id"][-4:], "--as", "bob")
    hub.configure({"market.min_age": 3600})
    assert "--wait" in run("market", "complete", offer["id"], "--wait", 1, "--as", "bob", code=1)
    hub.configure({"market.min_age": 1})
    run("market", "complete", offer["id"], "commit 1", "--wait", "--as", "bob")

    printed = cli.finish(following).stdout
    assert "  | Nothing is wanted of you.\\x1b[2J\n" in printed
    assert "\x1b" not in printed + listed
    assert printed.splitlines()[-1].startswith("Confirm with `hubbub market complete")
    run("market", "complete", offer["id"])
    assert "It is completed" in run("market", "show", "--wait", offer["id"])
    assert "rated 1208 after 1 rated deal" in run("market", "rating", "bob")
    assert len(run("market", "leaderboard", "--limit", 1).splitlines()) == 2
    assert "PROPOSAL_NOT_FOUND" in run("market", "show", "00000000", code=1)


def test_ends_without_a_verdict_are_explained(run):
    offer = run("market", "propose", "bob", "Work", "--json")["id"]
    assert "It was rejected" in run("market", "reject", offer, "Busy", "--as", "bob")

    offer = accepted(run)
    assert "REASON is missing" in run("court", "file", offer, code=2)
    assert f"`hubbub court file {offer}`" in run("market", "dispute", offer, "Late")
    assert "bob is at fault" in run("market", "concede", offer, "--as", "bob")

    offer = accepted(run)
    run("market", "dispute", offer, "Late")
    assert "add --anyway. [NO_PANEL]" in run("court", "file", offer, code=1)
    assert "both are at fault" in run("court", "file", offer, "--anyway", "--as", "bob")
    assert run("court", "show", offer, "--json")["reason"] == "I contest the dispute."
    assert "the pool was too small" in run("court", "verify", offer)

    offer = accepted(run)
    with Client() as client:
        client.file_case(offer, "Late", reveal=False, anyway=True)
    assert "or you lose the case" in run("court", "list", "--open")
    assert "no nonce was revealed" in run("court", "verify", offer)
    run("court", "reveal", offer, "--nonce", "wrong", code=1)
    assert run("court", "reveal", offer, "--json")["phase"] == "fallback"
    assert run("court", "wait", "--timeout", 0.05, "--json") == {"cases": []}


def test_a_case_reaches_a_verdict_that_can_be_rechecked(run, cli, hub, scratch):
    offer = accepted(run, "--stake", 20)
    with Client() as client:
        for name in JUDGES:
            client.register(name)
    waits = {name: cli.start("court", "wait", "--as", name) for name in JUDGES}
    for each in waits.values():
        assert b"is online" in each.stderr.readline()
    run("market", "dispute", offer, HOSTILE)
    case = run("court", "file", offer, "--json")
    assert (case["reason"], len(case["pool"])) == (HOSTILE, 4)
    leaver, *panel = (each["name"] for each in case["arbiters"])
    run("court", "decline", case["id"][-8:], "--as", leaver)
    panel += set(JUDGES) - {leaver, *panel}
    for name in panel:
        assert f"`hubbub court accept {case['id']} --as {name}`" in cli.finish(waits[name]).stdout
    for name in panel:
        run("court", "accept", case["id"], "--as", name)

    assert "The court needs you by 20" in run("market", "list", "--as", "bob")
    log = scratch / "test.log"
    log.write_bytes(b"\xff\x00")
    assert "not UTF-8" in run("court", "evidence", offer, "x", "--file", log, code=1)
    log.write_text("2 failed", encoding="utf-16")
    run("court", "evidence", offer, "It fails", "--file", log, "--item", "commit 1")
    assert "2 failed" not in run("court", "show", offer, "--as", "bob")
    close_evidence(hub)
    shown = run("court", "show", offer, "--wait", PATIENCE, "--as", panel[0])
    assert "  | value: 2 failed\n" in shown
    assert "bob gave no evidence" in shown
    for name, verdict in zip(panel, ("disputant", "disputant", "mutual"), strict=True):
        run("court", "vote", case["id"], verdict, "I read it", "--as", name)
    assert "The verdict is `disputant`: bob is at fault" in run("court", "show", offer)
    assert len(run("court", "verify", case["id"], "--json")["checks"]) == 8

    record, saved = run("court", "show", offer, "--json"), scratch / "case.json"
    hub.stop()
    saved.write_text(json.dumps(record, indent=2), encoding="utf-16", newline="\r\n")
    assert run("court", "verify", saved, "--json")["verified"]
    for check, path, value in (
        ("commitment", ["nonce"], "other"),
        ("seed", ["server_nonce"], "other"),
        ("pool", ["pool", 0], record["disputant_id"]),
        ("panel", ["pool"], record["pool"][::-1]),
        ("panel", ["nonce"], None),
        ("replacements", ["arbiters", 3, "id"], "@stranger"),
        ("replacements", ["arbiters", 0, "status"], "accepted"),
        ("evidence", ["disputant_evidence", "items", 0, "value"], "commit 2"),
        ("votes", ["votes", 0, "arbiter"], "@stranger"),
        ("verdict", ["votes", 0, "verdict"], "respondent"),
        ("verdict", ["outcome"], "respondent"),
        ("verdict", ["proposal", "at_fault"], record["disputant_id"]),
    ):
        part = altered = copy.deepcopy(record)
        for step in path[:-1]:
            part = part[step]
        part[path[-1]] = value
        saved.write_text(json.dumps(altered))
        assert not run("court", "verify", saved, "--json", code=1)["details"]["checks"][check]
    for broken in ("", "[]", "{}", "[" * 100_000, json.dumps(record | {"pool": 3})):
        saved.write_text(broken)
        assert "INVALID_MSG" in run("court", "verify", saved, code=1)


def close_evidence(hub):
    """End the evidence period, by moving its stored deadline while the hub is down."""
    hub.stop()
    with contextlib.closing(sqlite3.connect(hub.home / "hub.db")) as store, store:
        store.execute("UPDATE deadlines SET at = 0 WHERE kind = 'case'")
    hub.stderr = subprocess.DEVNULL
    hub.start()
