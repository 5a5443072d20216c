"""Each test floods far past its limit, so a slow machine cannot change the outcome."""

import pytest

from tests.support.peers import StockPeer, bodies
from tests.support.waiting import eventually

PING = {"type": "PING"}


def outcomes(peer, frames):
    peer.write(*frames)
    return [reply.get("code", reply["type"]) for reply in (peer.receive() for _ in frames)]


@pytest.mark.parametrize("rate", ["20", "off"])
def test_the_eleventh_frame_before_login_closes_the_connection(hub, rate):
    hub.configure({"limits.rate": rate})
    stranger = hub.websocket(StockPeer)
    assert outcomes(stranger, [PING, b"not json"] * 5) == ["PONG", "INVALID_MSG"] * 5
    stranger.write(PING)
    assert stranger.refusal() == 1008


def test_by_default_a_burst_of_100_passes_and_a_flood_does_not(hub):
    ann, ben = hub.stock("ann"), hub.stock("ben")
    posts = [{"type": "MSG", "to": ben.id, "content": str(number)} for number in range(1000)]
    results = outcomes(ann, posts)
    assert results[:100] == ["MSG"] * 100
    assert set(results[100:]) - {"MSG"} == {"RATE_LIMITED"}
    passed = [post for post, result in zip(posts, results, strict=True) if result == "MSG"]
    assert bodies(ben.frames()) == bodies(passed)


@pytest.mark.parametrize("frame", [PING, b"not json"], ids=["ping", "malformed"])
def test_every_frame_counts_and_the_allowance_comes_back(hub, frame):
    ann = hub.stock("ann")
    assert "RATE_LIMITED" in outcomes(ann, [frame] * 1000)
    eventually(lambda: outcomes(ann, [PING]) == ["PONG"], "the allowance to come back")


def test_one_nick_change_in_thirty_seconds(hub):
    ann = hub.stock("ann")
    assert ann.exchange("SET_NICK", nick="anna")[0]["type"] == "NICK_CHANGED"
    ann.refused("RATE_LIMITED", "SET_NICK", nick="annie")


def test_off_lifts_every_limit_after_login_even_on_an_open_connection(hub):
    ann = hub.stock("ann")
    hub.configure({"limits.rate": "off"})
    renames = [{"type": "SET_NICK", "nick": f"ann-{number}"} for number in range(500)]
    assert set(outcomes(ann, renames)) == {"NICK_CHANGED"}
