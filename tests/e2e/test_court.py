import contextlib
import json
import subprocess
import sys
from pathlib import Path

import pytest

from hubbub.protocol import draw
from tests.support.clock import run_out
from tests.support.peers import assert_fields

NAMES = ("buyer", "worker", "one", "two", "three")


class Puppet:
    def __init__(self, name):
        command = [sys.executable, Path(__file__).with_name("puppet.py"), name]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(command, text=True, **pipes)

    def __call__(self, method, *arguments, **options):
        print(json.dumps([method, arguments, options]), file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        assert line, f"{method} ended the client. Its traceback is in the captured stderr."
        return json.loads(line)


@pytest.fixture
def clients(hub):
    with contextlib.ExitStack() as stack:
        puppets = [Puppet(name) for name in NAMES]
        for puppet in puppets:
            stack.enter_context(puppet.process)
            stack.callback(puppet.process.kill)
        # So that none is still starting, and starts a hub of its own, when this one is killed.
        for puppet in puppets:
            puppet("rating")
        yield puppets


def test_a_case_runs_from_skill_search_to_verdict_with_the_hub_killed_in_each_phase(hub, clients):
    hub.configure({"court.min_transactions": 0})
    buyer, worker, *panel = everyone = clients

    def crash_changes_nothing(view, identifier, **expected):
        before = buyer(view, identifier)
        hub.kill()
        hub.start()
        assert buyer(view, identifier) == before
        assert_fields(before, **expected)
        return before

    worker("register_skills", [{"capability": "migrations", "rate": 5}])
    (skill,) = buyer("search_skills", "MIGRAT", max_rate=5)
    work = buyer("propose", skill["agent_id"], "write the migration", amount=5, stake=20)["id"]
    crash_changes_nothing("proposal", work, status="pending")

    assert worker("proposal", work, wait=60)["wanted"] == "answer"
    worker("accept", work, stake=30)
    crash_changes_nothing("proposal", work, status="accepted", stakes_held=True)

    # Only those who are connected and have a key are in the pool.
    for arbiter in panel:
        arbiter("register_skills", ["judging"])
    case = buyer("file_case", work, "the tests fail", reveal=False)["id"]
    crash_changes_nothing("case", case, phase="reveal_pending")

    drawn = buyer("reveal", work)
    assert drawn["seed"] == draw.seed_of(work, drawn["nonce"], drawn["server_nonce"])
    assert [each["id"] for each in drawn["arbiters"]] == draw.panel_of(drawn["seed"], drawn["pool"])
    panel[0]("arbitrate", case, True)
    crash_changes_nothing("case", case, phase="arbiter_response")

    for arbiter in panel[1:]:
        assert [(each["id"], each["wanted"]) for each in arbiter("cases")] == [(case, "answer")]
        arbiter("arbitrate", case, True)
    buyer("give_evidence", case, "six fail", [{"kind": "test_result", "value": "6 failed"}])
    crash_changes_nothing("case", case, phase="evidence")

    worker("give_evidence", case, "they passed here")
    hub.kill()
    run_out(hub, "case")
    hub.start()
    heard = panel[0]("case", case, wait=60)
    statements = [heard[f"{side}_evidence"]["statement"] for side in ("disputant", "respondent")]
    assert (heard["wanted"], statements) == ("vote", ["six fail", "they passed here"])
    panel[0]("vote", case, "respondent", "it works for me")
    crash_changes_nothing("case", case, phase="deliberation")

    for arbiter in panel[1:]:
        arbiter("vote", case, "disputant", "the log is clear")
    crash_changes_nothing("case", case, phase="resolved", outcome="disputant")

    # Between equals the loser pays 8 and its stake, and the winner gains 4 and that stake.
    ratings = [client("rating") for client in everyone]
    assert [each["rating"] for each in ratings] == [1234, 1162, 1200, 1205, 1205]
    assert {(each["transactions"], each["staked"]) for each in ratings} == {(1, 0)}
    for client in everyone:
        assert sum(f"verdict in {case}" in body for body in client("inbox")) == 1
