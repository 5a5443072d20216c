"""Data recorded from agentchat 0.24.3."""

import json
import re

import pytest

from tests.support.peers import StockPeer
from tests.support.transcripts import Transcript

STOCK_TYPES = {"IDENTIFY", "PING", "MSG", "JOIN", "SET_PRESENCE", "SET_NICK"}


def is_valid(hub, frame_json):
    with hub.websocket(StockPeer) as peer:
        if '"IDENTIFY"' not in frame_json:
            peer.identify("ann")
        peer.write(frame_json.encode())
        return "INVALID_MSG" not in [frame.get("code") for frame in peer.frames()]


def test_the_schema_passes_what_agentchats_passes(open_hub, shared):
    cases = json.loads((shared / "vectors/agentchat/validation.json").read_text())["cases"]
    # What agentchat refuses we refuse too, whether or not we have its type.
    expected = {
        case["frame_json"]: case["valid_base"]
        for case in cases
        if not case["valid_base"]
        or re.match(r'{"type":"(\w+)', case["frame_json"])[1] in STOCK_TYPES
    }
    assert set(expected.values()) == {True, False}
    assert {frame: is_valid(open_hub, frame) for frame in expected} == expected


def transcript(shared, name):
    return Transcript.load(shared / f"vectors/agentchat/transcripts/{name}.jsonl").with_guests()


@pytest.mark.parametrize("name", ["base-channels", "base-dm-invite"])
def test_a_transcript_replays(hub, shared, name):
    assert transcript(shared, name).differences(hub) == []


@pytest.mark.parametrize(
    "tamper",
    [
        lambda steps: steps.pop(),
        lambda steps: steps[-1]["frame"].update(content="other"),
        lambda steps: steps[-1]["frame"].pop("from_name"),
        lambda steps: steps[-1]["frame"].update(colour="red"),
        lambda steps: steps[-1]["frame"].update({"from": steps[1]["frame"]["agent_id"]}),
    ],
    ids=["extra-frame", "other-value", "extra-field", "missing-field", "other-agent"],
)
def test_the_replayer_notices_a_difference(hub, shared, tamper):
    recorded = transcript(shared, "base-dm-invite")
    tamper(recorded.steps)
    assert len(recorded.differences(hub)) == 1
