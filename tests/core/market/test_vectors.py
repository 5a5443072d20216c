import json

import pytest

from hubbub.core.market import elo
from hubbub.protocol import draw, js, signing


def renamed(changes, names):
    text = json.dumps(changes)
    for name, member in names.items():
        text = text.replace(member.id, name)
    return json.loads(text)


def agreed(market, case):
    sides = case["proposer"], case["acceptor"]
    for member, side in zip((market.ann, market.bob), sides, strict=True):
        member.rated(side["rating"], side["transactions"])
    # Weakness 4: a negative amount is refused here. In the original it counts as none.
    return market.agree(stakes=[each["stake"] for each in sides], amount=max(0, case["amount"]))


def test_formulas(vectors):
    for case in vectors("elo")["k_factor"]:
        assert elo.k_factor(case["transactions"]) == case["k"]
    for case in vectors("elo")["formulas"]:
        chance = elo.expected(case["self"], case["other"])
        assert chance == pytest.approx(case["expected"], rel=1e-12)
        k = elo.effective_k(case["k"], case["amount"])
        assert k == pytest.approx(case["effective_k"], rel=1e-12)
        own = elo.Standing(case["self"], {32: 0, 24: 30, 16: 100}[case["k"]])
        assert -elo.dispute_loss(own, elo.Standing(case["other"]), case["amount"]) == case["loss"]


def test_completions(market, vectors):
    market.configure(pair_cooldown=0)
    market.ann.step("COMPLETE", **market.agree())
    for case in vectors("elo")["completion"]:
        market.core.state.change(
            "UPDATE pairs SET completions = ?", case["pair_completion_number"] - 1
        )
        changes = market.ann.step("COMPLETE", **agreed(market, case))["rating_changes"]
        assert renamed(changes, {"@p": market.ann, "@a": market.bob}) == case["rating_changes"]


def test_disputes_given_who_is_at_fault(market, vectors):
    market.configure(pair_cooldown=0)
    names = {"@p": market.ann, "@a": market.bob}
    for case in vectors("elo")["dispute"]:
        work, expected = agreed(market, case), case["rating_changes"]
        market.ann.step("DISPUTE", **work, reason="r")
        if case["disputed_by"]:
            names["@a" if case["disputed_by"] == "@p" else "@p"].step("CONCEDE", **work)
        else:
            # Design, section 5: under mutual fault the stakes return, and are not burned.
            market.core.wait(86_400)
            del expected["_escrow"]["burned_amount"]
            expected["_escrow"]["settlement"] = "returned"
            for name, side in (("@p", "proposer"), ("@a", "acceptor")):
                entry = expected[name]
                entry["change"] += case[side]["stake"]
                entry["newRating"] = max(100, entry["oldRating"] + entry["change"])
        assert renamed(market.proposal(work)["rating_changes"], names) == expected


def test_panels(vectors):
    for case in vectors("court")["panels"]:
        assert signing.digest(case["nonce"]) == case["commitment"]
        assert (
            draw.seed_of(case["proposal_id"], case["nonce"], case["server_nonce"]) == case["seed"]
        )
        assert draw.panel_of(case["seed"], case["pool"]) == case["panel"]


def test_evidence_hashes_differ_only_where_the_original_drops_content(vectors):
    differing = 0
    for case in vectors("court")["evidence"]:
        whole = json.loads(case["hashed_text"]) == case["item"]
        assert (draw.evidence_hash(case["item"]) == case["hash"]) == whole
        assert json.loads(js.stringify(case["item"], sort_keys=True)) == case["item"]
        differing += not whole
    assert differing == 2


def test_verdicts(market, vectors):
    market.configure(min_rating=0)
    judges = dict(zip(("@x", "@y", "@z"), market.add_judges(), strict=True))
    names = {"@d": market.ann, "@r": market.bob, **judges}
    for vector in vectors("court")["verdicts"]:
        for name, rating in vector["ratings"].items():
            names[name].rated(rating)
        work, case, _ = market.case_in("deliberation", stakes=(0, 0))
        for name, verdict in vector["votes"].items():
            if verdict:
                names[name].step("ARBITER_VOTE", **case, verdict=verdict, reasoning="r")
        market.core.wait(3600)
        assert market.case(case)["outcome"] == vector["verdict"]
        changes = renamed(market.proposal(work)["rating_changes"], names)
        assert {entry.pop("transactions") for entry in changes.values()} == {1}
        assert changes == vector["rating_changes"]
