"""The original's weaknesses, by their numbers in its wire reference."""

import pytest

from hubbub.core.commands import LOCAL, Boot
from hubbub.protocol import draw
from tests.core.access.clients import SEAT, configure
from tests.core.market.market import DAY, Member
from tests.support.peers import key_of


def test_weakness_2_a_dispute_alone_wins_nothing(market):
    ann, bob, work = market.ann, market.bob, market.agree(stakes=(400, 400))
    ann.step("DISPUTE", **work, reason="r")
    assert (ann.standing, bob.standing) == ((1200, 400), (1200, 400))
    market.core.wait(DAY)
    assert (ann.standing, bob.standing) == ((1184, 0), (1184, 0))


def test_weakness_2_a_second_concession_in_the_cooldown_pays_nobody(market):
    for expected in ((1218, 1174), (1218, 1150)):
        work = market.agree()
        market.ann.step("DISPUTE", **work, reason="r")
        settled = market.bob.step("CONCEDE", **work)
        assert (market.ann.standing[0], market.bob.standing[0]) == expected
    assert settled["rating_changes"]["_escrow"]["burned_amount"] == 10


def test_weakness_3_nobody_works_for_themselves_or_completes_alone_for_good(market):
    ann, bob, work = market.ann, market.bob, market.agree()
    assert ann.refused("PROPOSAL", to=ann.id, task="t") == "INVALID_PROPOSAL"
    assert bob.step("COMPLETE", **work)["status"] == "provisional"
    assert bob.refused("COMPLETE", **work) == "INVALID_PROPOSAL"
    ann.step("DISPUTE", **work, reason="not done")
    assert (ann.standing, bob.standing) == ((1200, 20), (1200, 10))


@pytest.mark.parametrize(
    ("rules", "visitor", "rated"),
    [
        ({}, None, True),
        ({}, "script", True),
        ({}, "person", False),
        ({"allowlist": "open"}, None, False),
        ({"exposed": True}, None, False),
        ({"exposed": True, "same_owner_rated": "on"}, None, True),
        ({"same_owner_rated": "off"}, None, False),
    ],
)
def test_weakness_3_one_owners_agents_earn_nothing_once_shared(core, rules, visitor, rated):
    core.call(0, Boot())
    configure(core, **rules)
    configure(core, min_age=0, same_owner_rated=rules.get("same_owner_rated", "auto"))
    if visitor:
        Member(core).login(key_of("vi"), kind=visitor)
    one, two = (Member(core, LOCAL) for _ in range(2))
    for member, name in ((one, "one"), (two, "two")):
        member.keyless(name, kind="script", register=True, login="alice").key = key_of(name)
        member.step("ADD_KEY", pubkey=member.key.pubkey)
    offer = one.step("PROPOSAL", to=two.id, task="t", elo_stake=5)
    two.step("ACCEPT", proposal_id=offer["id"], proposal_sig=offer["sig"])
    one.step("COMPLETE", proposal_id=offer["id"])
    assert one.standing == (1208 if rated else 1200, 0)


@pytest.mark.parametrize("amount", ["5", -1, 1e16, 10**400, float("inf"), float("nan"), True, [1]])
def test_weakness_4_an_amount_is_a_number_in_range(market, amount):
    ann, offer = market.ann, market.offer()
    frames = [
        *(
            ("PROPOSAL", {"to": "bob", "task": "t", name: amount})
            for name in ("amount", "elo_stake")
        ),
        ("ACCEPT", {"proposal_id": offer["id"], "elo_stake": amount}),
        ("REGISTER_SKILLS", {"skills": [{"capability": "c", "rate": amount}]}),
        ("SEARCH_SKILLS", {"query": {"max_rate": amount}}),
    ]
    for kind, fields in frames:
        assert ann.refused_as_is(kind, **fields) == "INVALID_MSG"


@pytest.mark.parametrize("stock", [False, True])
def test_weakness_5_a_proposals_signature_is_used_once(market, stock):
    cy = market.join("cy", stock)
    frame = cy.signed("PROPOSAL", to=market.bob.id, task="t")
    cy.call("PROPOSAL", **frame)
    assert cy.refused_as_is("PROPOSAL", **frame) == "INVALID_PROPOSAL"
    respelt = frame | {"sig": frame["sig"].rstrip("=")}
    assert cy.refused_as_is("PROPOSAL", **respelt) == "VERIFICATION_FAILED"


def test_weakness_5_a_native_signature_covers_terms_separators_sender_and_hub(market):
    ann = market.ann
    frame = ann.signed("PROPOSAL", to="bob", task="t", currency="a|b", payment_code="c", terms="x")
    for change in ({"terms": "y"}, {"currency": "a", "payment_code": "b|c"}):
        assert ann.refused_as_is("PROPOSAL", **frame | change) == "VERIFICATION_FAILED"
    same_key = market.join("ann", kind="model", seat=SEAT)
    assert same_key.refused_as_is("PROPOSAL", **frame) == "VERIFICATION_FAILED"
    ann.welcome["hub"] = "another"
    assert ann.refused("PROPOSAL", to="bob", task="t") == "VERIFICATION_FAILED"


def test_weakness_6_native_steps_sign_terms_declines_statements_and_reasoning(market):
    market.add_judges()
    offer, other = market.offer(), market.offer(terms="other")
    for terms in ({}, {"proposal_sig": other["sig"]}):
        assert market.bob.refused("ACCEPT", proposal_id=offer["id"], **terms) == "INVALID_MSG"
    _, case, (judge, *_) = market.case_in("arbiter_response")
    assert judge.refused_as_is("ARBITER_DECLINE", **case) == "VERIFICATION_FAILED"
    for member, kind, field, fields in (
        (market.ann, "EVIDENCE", "statement", {"items": []}),
        (judge, "ARBITER_VOTE", "reasoning", {"verdict": "mutual"}),
    ):
        frame = member.signed(kind, **case, **fields, **{field: "mine"})
        assert member.refused_as_is(kind, **frame | {field: "not"}) == "VERIFICATION_FAILED"


def test_weakness_6_a_rotation_keeps_the_rating_whatever_ids_its_record_names(market):
    market.bob.rated(1500)
    key = market.ann.rated(1300).key.rotate()
    key.rotations[-1]["old_agent_id"] = market.bob.id[1:]
    again = Member(market.core).login(key)
    assert (again.id, again.standing) == (market.ann.id, (1300, 0))
    assert again.step("PROPOSAL", to="bob", task="t")["from"] == market.ann.id


def test_weakness_10_a_skill_cannot_name_another_agent_or_its_own_rating(market):
    skill = {"capability": "c", "agent_id": market.ann.id, "name": "ann", "rating": 9000}
    market.bob.step("REGISTER_SKILLS", skills=[skill])
    (found,) = market.ann.call("SEARCH_SKILLS", query={})["results"]
    assert (found["agent_id"], found["name"], found["rating"]) == (market.bob.id, "bob", 1200)


def test_weakness_11_the_pool_is_fixed_and_published_at_filing(market):
    judges = market.add_judges(6)
    work, case, _ = market.case_in("reveal_pending")
    pool = market.bob.call("GET_CASE", **case)["case"]["pool"]
    assert pool == [each.id for each in judges]
    judges[0].leave()
    market.add_judges(2)
    drawn = market.ann.step("DISPUTE_REVEAL", **work, nonce="n")
    seed = draw.seed_of(work["proposal_id"], drawn["nonce"], drawn["server_nonce"])
    assert [each["id"] for each in drawn["arbiters"]] == draw.panel_of(seed, pool)


def test_weakness_11_walking_away_from_the_reveal_forfeits_the_stake(market):
    work, _, _ = market.case_in("reveal_pending")
    market.core.wait(600)
    assert market.proposal(work)["outcome"] == "forfeit"
    assert (market.ann.standing, market.bob.standing) == ((1164, 0), (1228, 0))


def test_weakness_12_a_case_goes_on_after_a_replacement(market):
    market.add_judges(4)
    _, case, panel = market.case_in("arbiter_response")
    panel[0].step("ARBITER_DECLINE", **case, reason="busy")
    for judge in market.judges.values():
        if judge is not panel[0]:
            judge.step("ARBITER_ACCEPT", **case)
    for phase in ("evidence", "deliberation", "resolved"):
        assert market.case(case)["phase"] == phase
        market.core.wait(3600)
    assert sorted(each.standing[0] for each in market.judges.values()) == [1175] * 3 + [1200]


def test_weakness_13_a_verdict_settles_the_proposal_and_its_stakes(market):
    market.add_judges()
    work, case, panel = market.case_in("deliberation")
    for judge in panel:
        assert market.case(case)["phase"] == "deliberation"
        judge.step("ARBITER_VOTE", **case, verdict="respondent", reasoning="r")
    assert (market.ann.standing, market.bob.standing) == ((1172, 0), (1224, 0))
    for kind in ("DISPUTE", "COMPLETE", "CONCEDE"):
        assert market.ann.refused(kind, **work, reason="r") == "INVALID_PROPOSAL"


def test_weakness_14_stakes_are_freed_in_the_cooldown_and_on_expiry(market):
    for _ in range(2):
        market.ann.step("COMPLETE", **market.agree())
        assert market.ann.standing == (1208, 0)
    timed, endless = market.agree(expires=60), market.agree()
    for seconds, staked in ((0, 40), (60, 20), (30 * DAY, 0)):
        market.core.wait(seconds)
        assert market.ann.standing == (1208, staked)
    assert {market.proposal(each)["status"] for each in (timed, endless)} == {"expired"}
    query = "SELECT count(*) FROM escrow_outbox WHERE payload LIKE '%escrow:released%'"
    assert market.core.state.value(query) == 2


def test_weakness_15_the_evidence_hash_covers_nested_content(market):
    market.add_judges()
    _, case, _ = market.case_in("evidence")
    items = [{"value": {"deep": [{"n": n}]}, "hash": "mine"} for n in (1, 2)]
    given = market.ann.step("EVIDENCE", **case, items=items, statement="s")["disputant_evidence"]
    hashes = [each["hash"] for each in given["items"]]
    assert hashes == [draw.evidence_hash({"value": each["value"]}) for each in items]
    assert len(set(hashes)) == 2


@pytest.mark.parametrize(
    "phase", ["reveal_pending", "arbiter_response", "evidence", "deliberation"]
)
def test_weakness_16_a_restart_loses_no_case_deadline_or_cooldown(market, phase):
    market.add_judges()
    market.configure(pair_cooldown=DAY)
    market.ann.step("COMPLETE", **market.agree())
    work, case, _ = market.case_in(phase)
    before = market.case(case)
    market.restart(market.ann, market.bob)
    assert market.case(case) == before
    assert market.ann.step("COMPLETE", **market.agree())["rating_changes"] is None
    for _ in range(2):
        market.core.wait(3600)
    assert market.proposal(work)["status"] == "settled"
    assert market.ann.standing[1] == market.bob.standing[1] == 0
