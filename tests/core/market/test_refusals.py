"""Each refusal here also checks that the store is as it was."""

import pytest

from hubbub.core.commands import Command
from hubbub.protocol import limits
from hubbub.protocol.errors import HubbubError
from tests.core.access.clients import _NATIVE
from tests.core.market.market import Member

PROPOSAL_STEPS = ("ACCEPT", "REJECT", "COMPLETE", "DISPUTE", "CONCEDE", "DISPUTE_INTENT")
CASE_STEPS = ("DISPUTE_REVEAL", "ARBITER_ACCEPT", "ARBITER_DECLINE", "EVIDENCE", "ARBITER_VOTE")
# Every field that any step needs, since a step ignores the others.
ANY = {
    "reason": "r",
    "commitment": "0" * 64,
    "nonce": "n",
    "items": [],
    "statement": "s",
    "verdict": "mutual",
    "reasoning": "r",
    "proposal_id": "none",
    "dispute_id": "none",
    "to": "bob",
    "task": "t",
    "skills": [{"capability": "c"}],
}


def test_unknown_ids(market):
    for kind in (*PROPOSAL_STEPS, "GET_PROPOSAL"):
        assert market.ann.refused(kind, **ANY) == "PROPOSAL_NOT_FOUND"
    for kind in (*CASE_STEPS, "GET_CASE"):
        assert market.ann.refused(kind, **ANY) == "DISPUTE_NOT_FOUND"
    assert market.ann.refused("PROPOSAL", to="nobody", task="t") == "RECIPIENT_NOT_FOUND"


def test_every_step_needs_a_key_and_its_signature(market):
    guest = Member(market.core).keyless("gus")
    work, case, _ = market.case_in("reveal_pending")
    fields = ANY | work | case
    for kind in ("PROPOSAL", "REGISTER_SKILLS", *PROPOSAL_STEPS, *CASE_STEPS):
        anothers = market.ann.sign(market.bob.key, kind, **fields)
        assert market.ann.refused_as_is(kind, **anothers) == "VERIFICATION_FAILED"
        assert market.ann.refused_as_is(kind, **fields) == "VERIFICATION_FAILED"
        assert guest.refused_as_is(kind, **anothers) == "SIGNATURE_REQUIRED"
    assert market.ann.refused("PROPOSAL", to=guest.id, task="t") == "NO_PUBKEY"


@pytest.mark.parametrize(
    "extra",
    [b'"x":' + b"9" * 5000, b'"x":[-1e999]', b'"x":"\\ud800"', b'"x":"\xff"', b'"type":"REJECT"'],
    ids=["digits", "infinite", "surrogate", "not UTF-8", "second type"],
)
def test_an_unknown_field_that_could_not_be_given_back(market, extra):
    ann = market.ann
    value = "\ud800" if b"ud800" in extra else [None] if b"[" in extra else None
    fields = ann.signed("PROPOSAL", to="bob", task="t", x=value)
    del fields["x"]
    raw = ann.command("PROPOSAL", **fields).raw[:-1] + b"," + extra + b"}"
    before = market.core.dump()
    try:
        (outcome,) = market.core.run([Command(ann.session, _NATIVE.decode(raw), 1, ann.door, raw)])
    except HubbubError as error:
        outcome = error
    assert outcome.code == "INVALID_MSG"
    assert market.core.dump() == before


def test_limits_of_an_offer(market, monkeypatch):
    ann, offer = market.ann, {"to": "bob", "task": "t"}
    for bad in ({"task": ""}, {"elo_stake": 1.5}, {"expires": -1e15}, {"expires": 1e15}):
        assert ann.refused("PROPOSAL", **offer | bad) == "INVALID_MSG"
    assert ann.refused("PROPOSAL", **offer, x="x" * 2**18) == "MESSAGE_TOO_LARGE"
    monkeypatch.setattr(limits, "OPEN_PROPOSALS", 1)
    market.offer(expires=-limits.OFFER_SECONDS)
    assert ann.refused("PROPOSAL", **offer) == "LIMIT_REACHED"
    market.core.wait(0)
    assert market.offer(expires=None)["status"] == "pending"


def test_wrong_party_and_wrong_status(market):
    ann, bob, cy, offer = market.ann, market.bob, market.join("cy"), market.offer()
    fields = ANY | {"proposal_id": offer["id"], "proposal_sig": offer["sig"]}
    assert cy.refused("GET_PROPOSAL", **fields) == "PROPOSAL_NOT_FOUND"
    for kind in PROPOSAL_STEPS:
        assert cy.refused(kind, **fields) == "NOT_PROPOSAL_PARTY"
        answering = kind in ("ACCEPT", "REJECT")
        assert ann.refused(kind, **fields) == (
            "NOT_PROPOSAL_PARTY" if answering else "INVALID_PROPOSAL"
        )
    assert bob.step("REJECT", **fields)["steps"][0]["reason"] == "r"
    for kind in PROPOSAL_STEPS:
        assert bob.refused(kind, **fields) == "INVALID_PROPOSAL"


def test_a_stake_beyond_what_is_available(market):
    market.agree(stakes=(1000, 1000))
    for proposer, worker in ((101, 0), (0, 101)):
        offer = market.offer(elo_stake=proposer)
        fields = {"proposal_id": offer["id"], "proposal_sig": offer["sig"], "elo_stake": worker}
        assert market.bob.refused("ACCEPT", **fields) == "INSUFFICIENT_REPUTATION"
    market.agree(stakes=(100, 100))
    assert market.bob.call("GET_RATING", name="ann")["available"] == 0


def test_work_that_is_too_young(market):
    market.configure(min_age=60)
    work = market.agree()
    assert market.ann.refused("COMPLETE", **work) == "TOO_EARLY"
    market.core.wait(60)
    assert market.ann.step("COMPLETE", **work)["status"] == "completed"


@pytest.mark.parametrize(
    "phase", ["reveal_pending", "arbiter_response", "evidence", "deliberation"]
)
def test_wrong_party_and_wrong_phase_in_court(market, phase):
    judge = market.add_judges()[0]
    work, case, _ = market.case_in(phase)
    ann, bob, cy, fields = market.ann, market.bob, market.join("cy"), ANY | work | case
    assert bob.refused("DISPUTE_INTENT", **fields) == "DISPUTE_ALREADY_EXISTS"
    assert cy.refused("GET_CASE", **fields) == "DISPUTE_NOT_FOUND"
    assert ann.refused("DISPUTE_REVEAL", **work, nonce="x") == "DISPUTE_COMMITMENT_MISMATCH"
    unasked = ("DISPUTE_NOT_ARBITER",) * 2
    for kind, its_phase, right, wrong, (wrong_party, wrong_phase) in (
        (
            "DISPUTE_REVEAL",
            "reveal_pending",
            ann,
            bob,
            ("DISPUTE_NOT_PARTY", "DISPUTE_COMMITMENT_MISMATCH"),
        ),
        ("ARBITER_ACCEPT", "arbiter_response", judge, ann, unasked),
        ("ARBITER_DECLINE", "arbiter_response", judge, cy, unasked),
        ("EVIDENCE", "evidence", bob, judge, ("DISPUTE_NOT_PARTY", "DISPUTE_DEADLINE_PASSED")),
        ("ARBITER_VOTE", "deliberation", judge, bob, unasked),
    ):
        assert wrong.refused(kind, **fields) == wrong_party
        if phase != its_phase:
            assert right.refused(kind, **fields) == wrong_phase


def test_evidence_and_votes_are_bounded_and_taken_once(market):
    market.add_judges()
    _, case, (judge, *_) = market.case_in("evidence")
    ann, fields = market.ann, ANY | case
    for too_much in ({"items": [{}] * 11}, {"statement": "s" * 2001}):
        assert ann.refused("EVIDENCE", **fields | too_much) == "DISPUTE_DEADLINE_PASSED"
    ann.step("EVIDENCE", **fields)
    assert ann.refused("EVIDENCE", **fields) == "DISPUTE_DEADLINE_PASSED"
    market.core.wait(3600)
    assert (
        judge.refused("ARBITER_VOTE", **fields | {"reasoning": "r" * 501}) == "DISPUTE_NOT_ARBITER"
    )
    judge.step("ARBITER_VOTE", **fields)
    assert judge.refused("ARBITER_VOTE", **fields) == "DISPUTE_NOT_ARBITER"
    assert ann.refused("LIST_RECEIPTS", all=True) == "NOT_ALLOWED"


def test_a_filing_that_needs_a_panel_waits_for_the_third_arbiter(market):
    intent = {"reason": "r", "commitment": "0" * 64, "need_panel": True}
    pending, work = market.offer()["id"], market.agree()
    market.add_judges(2)
    assert market.ann.refused("DISPUTE_INTENT", proposal_id=pending, **intent) == "INVALID_PROPOSAL"
    assert market.ann.refused("DISPUTE_INTENT", **work, **intent) == "NO_PANEL"
    market.add_judges(1)
    assert len(market.ann.step("DISPUTE_INTENT", **work, **intent)["pool"]) == 3
