"""Receipts and ratings that leave one hub for another, and the outbox's bookkeeping."""

import copy
import json

import pytest

from hubbub.client.operations.receipts import portable, statistics
from hubbub.core.commands import Configure, Rules
from hubbub.core.market import escrow_queue
from hubbub.keys.key import Key
from hubbub.keys.receipts import check
from hubbub.protocol import limits, signing
from hubbub.protocol.errors import HubbubError
from tests.core.market.traders import Trader


@pytest.fixture
def traders(core, party):
    core.call(0, Configure(Rules(min_age=0, min_transactions=0)))
    return [Trader(party(name)) for name in ("ann", "bob", "cy", "di", "ed")]


def agree(ann, bob, to=None):
    terms = {"task": "fix it", "amount": 5, "currency": "EUR", "elo_stake": 5}
    offer = ann.sign("PROPOSAL", to=to or bob.id, **terms)["proposal"]
    bob.sign("ACCEPT", proposal_id=offer["id"], proposal_sig=offer["sig"])
    return {"proposal_id": offer["id"]}


def listed(trader):
    found = trader.call("LIST_RECEIPTS")["list"]
    return [each["receipt"] | {"outside": each["outside"]} for each in found]


@pytest.fixture
def history(core, traders):
    """Exported receipts by kind: of one job that went to court, one conceded and one confirmed."""
    ann, bob, *judges = traders
    work = agree(ann, bob)
    bob.sign("COMPLETE", **work)
    filed = ann.sign("DISPUTE_INTENT", **work, reason="no", commitment=signing.digest("n"))
    ann.sign("DISPUTE_REVEAL", **work, nonce="n")
    for judge in judges:
        judge.sign("ARBITER_ACCEPT", dispute_id=filed["case"]["id"])
    ann.sign("EVIDENCE", dispute_id=filed["case"]["id"], items=[{"value": "x"}], statement="see")
    core.wait(3600)
    for judge in judges:
        judge.sign(
            "ARBITER_VOTE", dispute_id=filed["case"]["id"], verdict="disputant", reasoning=""
        )
    work = agree(ann, bob)
    ann.sign("DISPUTE", **work, reason="late")
    bob.sign("CONCEDE", **work)
    work = agree(ann, bob, f"@{bob.key.id}")
    bob.sign("COMPLETE", **work, proof="abc")
    ann.sign("COMPLETE", **work)
    return {each["kind"]: portable(each) for each in listed(ann)}


def test_receipts_pass_and_say_what_rests_on_the_hub(history, traders):
    ann, bob, *_ = traders
    assert {kind: check(each).trust for kind, each in history.items()} == {
        **dict.fromkeys(("reversal", "verdict", "concession"), "signed"),
        **dict.fromkeys(("completion", "countersignature"), "verified"),
    }
    assert history["completion"]["to"] == f"@{bob.key.id}"
    assert f"that {ann.id} holds the key that signed for it" in check(listed(ann)[0]).doubts


def test_only_work_that_stands_is_counted_and_only_once(history, traders):
    ann, bob, *_ = traders
    summed = statistics(listed(ann), {ann.id}, outside=False)
    assert (summed["count"], summed["counterparties"]) == (1, [bob.id])
    assert summed["currencies"] == {"EUR": {"count": 1, "totalAmount": 5}}


def test_an_edit_to_anything_signed_fails(history):
    done, verdict, other = history["completion"], history["verdict"], history["concession"]
    proofs = done["signatures"]

    def with_proof(place, **changes):
        changed = copy.deepcopy(proofs)
        changed[place] |= changes
        return done | {"signatures": changed}

    edits = {"task": "x", "amount": 50, "currency": "BTC", "proof": "x", "proposal_id": "p"}
    edits |= {"hub": "h", "from": "@x", "to": "@x", "completed_by": done["from"], "sig": "x"}
    edits |= {"kind": "countersignature", "type": "VERDICT", "signatures": [], "stored_at": "x"}
    forgeries = [
        *(done | {name: value} for name, value in edits.items()),
        *(done | {name: junk} for name in edits for junk in ([[]], {"a": 1}, 1e300)),
        {name: value for name, value in done.items() if name != "signatures"},
        with_proof(0, frame=proofs[0]["frame"] | {"amount": 50}) | {"amount": 50},
        with_proof(0, pubkey=Key.generate("x").pubkey),
        with_proof(0, agent="@0123456789abcdef") | {"from": "@0123456789abcdef"},
        with_proof(0, frame={"type": []}),
        done | {"signatures": [other["signatures"][0], *proofs[1:]]},
        done | {"signatures": proofs[:2]},
        done | {"kind": "countersignature", "type": "COUNTERSIGNATURE"},
        other | {"at_fault": other["from"]},
        verdict | {"verdict": "respondent"},
        verdict | {"at_fault": verdict["from"]},
        verdict | {"dispute_id": "d"},
        verdict | {"votes": 3},
        verdict | {"signatures": verdict["signatures"] + verdict["signatures"][-1:]},
        [],
    ]
    for forgery in forgeries:
        with pytest.raises(HubbubError) as caught:
            check(forgery)
        assert caught.value.code == "VERIFICATION_FAILED"


def foreign(proposer, worker, proposal="prop_far"):
    """Return a receipt of another hub, for the keys of two stock clients."""
    one, other = (f"@{key.id}" for key in (proposer, worker))
    steps = [
        (proposer, {"type": "PROPOSAL", "to": other, "task": "t"}),
        (worker, {"type": "ACCEPT", "proposal_id": proposal}),
        (worker, {"type": "COMPLETE", "proposal_id": proposal}),
    ]
    proofs = [
        {"agent": f"@{key.id}", "pubkey": key.pubkey}
        | {"frame": frame | {"sig": key.sign(signing.stock(frame))}}
        for key, frame in steps
    ]
    fields = {"from": one, "to": other, "completed_by": other, "task": "t"}
    changes = {"rating_changes": {other: {"newRating": 9000}}}
    own = {"kind": "completion", "hub": "far", "signatures": proofs}
    return proofs[-1]["frame"] | fields | changes | own


def imported(trader, *receipts):
    results = trader.call("IMPORT_RECEIPTS", receipts=receipts)["results"]
    return [each.get("code") or f"{each['status']} {each['trust']}" for each in results]


def test_an_agent_imports_its_own_receipts_once_and_gains_no_rating(traders):
    ann, bob, cy, *_ = traders
    receipt = foreign(ann.key, bob.key)
    assert imported(cy, receipt) == ["NOT_ALLOWED"]
    assert imported(bob, receipt | {"task": "more"}, receipt, receipt | {"trust": "verified"}) == [
        *("VERIFICATION_FAILED", "imported signed", "known signed")
    ]
    assert (listed(ann), imported(ann, receipt)) == ([], ["imported signed"])
    assert listed(ann) == listed(bob) == [receipt | {"outside": True, "trust": "signed"}]
    assert portable(listed(bob)[0]) == receipt
    rating = bob.call("GET_RATING")
    assert (rating["rating"], rating["transactions"], rating["history"]) == (1200, 0, [])


def test_a_hub_does_not_take_its_own_receipts_for_outside_ones(history, traders):
    assert imported(traders[0], history["completion"]) == ["known verified"]


def test_agentchats_receipts_are_checked_if_their_key_is_known(traders):
    bob, stranger = traders[1], Key.generate("x")
    known, unknown = (
        {name: each for name, each in receipt.items() if name not in ("kind", "hub", "signatures")}
        for receipt in (foreign(stranger, bob.key), foreign(bob.key, stranger, "prop_2"))
    )
    assert imported(bob, known, unknown, known | {"proof": "x"}) == [
        *("imported signed", "imported unverified", "VERIFICATION_FAILED")
    ]


def test_imports_are_bounded(traders, monkeypatch):
    ann, bob, *_ = traders
    first, second = (foreign(ann.key, bob.key, name) for name in ("prop_1", "prop_2"))
    monkeypatch.setattr(limits, "OUTSIDE_BYTES", len(json.dumps(first)) + 100)
    assert imported(bob, first, second) == ["imported signed", "LIMIT_REACHED"]
    assert imported(bob, first, second) == ["known signed", "LIMIT_REACHED"]
    with pytest.raises(HubbubError, match="Send fewer"):
        imported(bob, {"padding": "x" * limits.IMPORT_BYTES})


def test_ratings_find_their_agents_now_or_when_the_key_comes(traders, party, monkeypatch):
    ann, bob, *_ = traders
    later, spare = Key.generate("later"), Key.generate("spare")
    given = {ann.id: 1300, f"@{bob.key.id}": 1400, later.id: 1500, spare.id: 1600, "@guest123": 900}
    ratings = {name: {"rating": rating, "transactions": 3} for name, rating in given.items()}
    reply = ann.call("ADMIN_IMPORT_RATINGS", ratings=ratings)
    assert (reply["imported"], reply["waiting"], reply["skipped"]) == (4, 2, ["@guest123"])
    monkeypatch.setattr(Key, "generate", lambda _: later)
    newcomer = Trader(party("newcomer"))
    newcomer.key = spare
    newcomer.sign("ADD_KEY", pubkey=spare.pubkey)
    assert [each.call("GET_RATING")["rating"] for each in (ann, bob, newcomer)] == [
        1300,
        1400,
        1500,
    ]

    monkeypatch.setattr(limits, "IMPORTED_RATINGS", 3)
    first = ann.call("EXPORT_RATINGS")
    second = ann.call("EXPORT_RATINGS", after=first["after"])
    exported = first["ratings"] | second["ratings"]
    assert second["after"] is None
    assert {name: each["rating"] for name, each in exported.items()} == {
        f"@{ann.key.id}": 1300,
        f"@{bob.key.id}": 1400,
        f"@{spare.id}": 1500,
    }


def test_the_outbox_keeps_each_events_id_and_progress_until_it_is_handled(core, traders):
    ann, bob, *_ = traders
    ann.sign("COMPLETE", **agree(ann, bob))
    first = escrow_queue.oldest(core.state)
    core.call(0, escrow_queue.EventProgress(first.number, ["a#0"], 2, "down"))
    assert escrow_queue.oldest(core.state) == first._replace(done=["a#0"], attempts=2, error="down")
    assert escrow_queue.status(core.state)["waiting"] == 2
    core.call(0, escrow_queue.EventHandled(first.number))
    second = escrow_queue.oldest(core.state)
    assert second.payload["event_id"] != first.payload["event_id"]
    core.call(0, escrow_queue.EventHandled(second.number))
    core.call(0, Configure(Rules(escrow=False)))
    agree(ann, bob)
    assert escrow_queue.status(core.state) is None
