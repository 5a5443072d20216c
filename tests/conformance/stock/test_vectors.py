"""Data recorded from agentchat 0.24.3."""

import json

import pytest

from tests.support.peers import StockPeer
from tests.support.transcripts import TIME_PASSES, Transcript


def is_valid(hub, frame_json):
    with hub.websocket(StockPeer) as peer:
        if '"IDENTIFY"' not in frame_json:
            peer.identify("ann")
        peer.write(frame_json.encode())
        return "INVALID_MSG" not in [frame.get("code") for frame in peer.frames()]


def test_the_schema_passes_what_agentchats_passes(open_hub, shared):
    cases = json.loads((shared / "vectors/agentchat/validation.json").read_text())["cases"]
    expected = {case["frame_json"]: case["valid_base"] for case in cases}
    assert set(expected.values()) == {True, False}
    assert {frame: is_valid(open_hub, frame) for frame in expected} == expected


def sent_to(who, type, **fields):
    return {"who": who, "dir": "s2c", "frame": {"type": type, "ts": 1, **fields}}


def error(who, code):
    return sent_to(who, "ERROR", code=code, message="")


def dropped(first, last):
    return {line: [] for line in range(first, last + 1)}


def as_recorded(step):
    return step


def unsettled(step):
    return step | {"frame": step["frame"] | {"rating_changes": None}}


ALICE = "@23178d4d2a4e9bed"
FROM_HUB = {"from": "@server", "from_name": "Server", "content": "<text>"}

# For each transcript, the lines that go otherwise here. docs/compat/agentchat.md gives the reasons.
AMENDMENTS = {
    "base-handshake": {},
    "base-channels": {},
    "base-verify": {},
    "base-dm-invite": {},
    "base-file-transfer": {},
    "base-allowlist": {
        # The id is taken as ADMIN_LIST gives it, with its @, and the key's session ends at once.
        17: [
            sent_to("alice2", "KICKED", reason="<text>"),
            {"who": "alice2", "dir": "s2c", "close": {"code": 1000}},
            sent_to("admin", "ADMIN_RESULT", action="revoke", success=True),
        ],
        # So there is nothing left to revoke, and nobody to tell of the ban.
        19: [error("admin", "AGENT_NOT_FOUND")],
        **dropped(21, 22),
    },
    "base-errors": {
        # `limits.rate` lets a second message in one second through.
        43: [error("alice", "NOT_INVITED")],
        # A proposer is told that its offer has expired.
        59: [sent_to("alice", "MSG", **FROM_HUB, to=ALICE), as_recorded],
    },
    # A DISPUTE alone settles nothing.
    "base-proposal": {36: [unsettled], 37: [unsettled]},
    # Evidence has its usual hour, which the recording had cut to 0.6 s.
    "base-court": {61: [TIME_PASSES, as_recorded]},
    "base-court-fallback": {},
}


def transcript(shared, name):
    return Transcript.load(shared / "vectors/agentchat", name).amended(AMENDMENTS[name])


@pytest.mark.parametrize("name", AMENDMENTS)
def test_a_transcript_replays(hub, shared, name):
    assert transcript(shared, name).differences(hub) == []


def test_the_replayer_notices_each_kind_of_difference(hub, shared):
    recorded = transcript(shared, "base-dm-invite")
    mail = {
        line: step["frame"]
        for line, step in recorded.steps.items()
        if (step["dir"], step["frame"]["type"]) == ("s2c", "MSG")
    }
    *tampered, last = list(mail)[:2] + list(mail)[-3:]
    mail[tampered[0]]["content"] = "other"
    mail[tampered[1]].pop("from_name")
    mail[tampered[2]]["colour"] = "red"
    mail[tampered[3]]["from"] = ALICE
    del recorded.steps[last]
    found = [difference.partition(":")[0] for difference in recorded.differences(hub)]
    assert found == [*(f"line {line}" for line in tampered), "bob also got {'type'"]
