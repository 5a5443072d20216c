"""What the recordings of the market and the court do not show."""

import contextlib

import pytest

from hubbub.hub.doors.pushed import QUIET_SECONDS
from hubbub.protocol import signing
from tests.conformance.doors import unique
from tests.support.peers import assert_fields, key_of
from tests.support.waiting import eventually


class Party:
    """A keyed stock client that is connected only for as long as it acts."""

    def __init__(self, hub, stem):
        self.hub, self.name = hub, unique(stem)
        with self.connect() as peer:
            self.id = peer.id

    @contextlib.contextmanager
    def connect(self):
        with self.hub.stock(self.name, key_of(self.name)) as peer:
            yield peer
        eventually(lambda: not self._is_online(), f"{self.name} to be offline")

    def _is_online(self):
        with self.hub.person() as onlooker:
            return onlooker.call("FINGER", name=self.name)["agent"]["presence"] != "offline"

    def visit(self, type=None, /, waiting=0, **fields):
        """Return the frames that were waiting, and then those that its step caused."""
        with self.connect() as peer:
            frames = [peer.receive() for _ in range(waiting)]
            return frames + (peer.signed(type, **fields) if type else peer.frames())


def types(frames):
    return [frame["type"] for frame in frames]


@pytest.fixture
def buyer(open_hub):
    open_hub.configure({"market.min_age": 0, "court.min_transactions": 0})
    return Party(open_hub, "buyer")


@pytest.fixture
def worker(open_hub):
    return Party(open_hub, "worker")


def test_weakness_17_a_party_that_was_offline_is_written_each_step_once(buyer, worker):
    (offer,) = buyer.visit("PROPOSAL", to=worker.id, task="review", expires=600)
    assert offer["expires"] - offer["created_at"] == 600_000
    waiting, accepted = worker.visit("ACCEPT", waiting=1, proposal_id=offer["id"])
    assert waiting == offer | {"ts": waiting["ts"]}
    (completed,) = worker.visit("COMPLETE", proposal_id=offer["id"], proof="done")
    frames = buyer.visit("DISPUTE", waiting=2, proposal_id=offer["id"], reason="it is not")
    assert types(frames) == ["ACCEPT", "COMPLETE", "DISPUTE"]
    assert [frames[0] | {"ts": 0}, frames[1] | {"ts": 0}] == [
        each | {"ts": 0} for each in (accepted, completed)
    ]
    (disputed,) = worker.visit(waiting=1)
    assert_fields(disputed, type="DISPUTE", disputed_by=buyer.id, rating_changes=None)
    (second,) = buyer.visit("PROPOSAL", to=worker.id, task="another")
    assert [frame["id"] for frame in worker.visit(waiting=1)] == [second["id"]]


@pytest.mark.own_hub
def test_weakness_17_a_verdict_waits_for_parties_that_are_offline(open_hub, buyer, worker):
    # Nobody gives evidence, so the period cannot be too short.
    open_hub.configure({"court.evidence_period": 0.01})
    panel = [open_hub.stock(name, key_of(name)) for name in ("one", "two", "three")]
    about = {"proposal_id": buyer.visit("PROPOSAL", to=worker.id, task="review")[0]["id"]}
    worker.visit("ACCEPT", waiting=1, **about)
    intent = {"reason": "late", "commitment": signing.digest("n")}
    filed = buyer.visit("DISPUTE_INTENT", waiting=1, **about, **intent)
    case = {"dispute_id": filed[-1]["dispute_id"]}
    buyer.visit("DISPUTE_REVEAL", **about, nonce="n")
    heard = [arbiter.signed("ARBITER_ACCEPT", **case) for arbiter in panel]
    for arbiter, frames in zip(panel, heard, strict=True):
        assert types(frames[1:] or [arbiter.receive()]) == ["CASE_READY"]
        arbiter.signed("ARBITER_VOTE", **case, verdict="disputant", reasoning="it was")
    ending = ["MSG", "VERDICT", "SETTLEMENT_COMPLETE"]
    assert types(buyer.visit(waiting=3)) == ending
    frames = worker.visit(waiting=5)
    assert types(frames) == ["MSG", "PANEL_FORMED", *ending]
    assert frames[-1]["rating_changes"][worker.id]["newRating"] == 1192


@pytest.mark.parametrize("text", ["a\x00|b\r\n", "\U0001f680 %"], ids=ascii)
def test_signed_text_of_any_kind_arrives_unchanged(buyer, worker, text):
    offered = {"task": text, "terms": text, "currency": text, "payment_code": text}
    skill = {"capability": text + worker.name, "description": text, "currency": text}
    with buyer.connect() as buying, worker.connect() as working:
        assert working.frames() == []
        (offer,) = buying.signed("PROPOSAL", to=worker.id, **offered)
        assert_fields(working.signed("REJECT", proposal_id=offer["id"], reason=text)[0], **offered)
        assert_fields(buying.receive(), type="REJECT", reason=text)
        assert types(working.signed("REGISTER_SKILLS", skills=[skill])) == ["SKILLS_REGISTERED"]
        query = {"capability": skill["capability"], "currency": text}
        (found,) = buying.exchange("SEARCH_SKILLS", query=query)
    assert_fields(found["results"][0], **skill, agent_id=worker.id)


def test_weakness_5_a_proposal_cannot_be_sent_again(buyer, worker):
    buyer.visit("PROPOSAL", to=worker.id, task="review")
    (refusal,) = buyer.visit("PROPOSAL", to=worker.id, task="review", terms="unsigned")
    assert_fields(refusal, type="ERROR", code="INVALID_PROPOSAL")
    assert types(worker.visit(waiting=1)) == ["PROPOSAL"]


def test_half_a_character_is_refused(buyer, worker):
    (refusal,) = buyer.visit("PROPOSAL", to=worker.id, task="a\ud800b")
    assert_fields(refusal, type="ERROR", code="INVALID_MSG")


def test_a_call_made_at_login_has_a_head_start_on_a_waiting_frame_of_its_type(buyer, worker):
    buyer.visit("PROPOSAL", to=worker.id, task="waiting")
    with worker.connect() as peer:
        # By the hub's own stamps, and a bound that load can only help.
        assert peer.receive()["ts"] - peer.welcome["ts"] > QUIET_SECONDS * 900
