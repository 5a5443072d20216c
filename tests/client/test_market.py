import stat

from hubbub import Client, HubbubError
from tests.support.refusals import refusal
from tests.support.waiting import PATIENCE

QUICK = {"market.min_age": 0, "court.min_transactions": 0}


def test_work_goes_from_a_search_to_a_rating(hub, alpha, beta, meanwhile):
    hub.configure(QUICK)
    beta.register_skills(["docs", {"capability": "Review", "rate": 5, "currency": "USD"}])
    assert alpha.search_skills("review", max_rate=4) == []
    [skill] = alpha.search_skills("review", currency="usd")
    assert refusal(alpha.propose, skill, "Look", stake=1101).details["available"] == 1100
    offer = alpha.propose(skill, "Look é\0", amount=2.0, stake=20, expires=600)
    assert (offer.worker, offer.task, offer.wanted) == ("beta", "Look é\0", None)
    assert alpha.proposal(offer, wait=0.05).status == "pending"
    assert [each.wanted for each in beta.proposals(True)] == ["answer"]
    assert beta.accept(offer.id, stake=10).wanted == "work"
    assert (alpha.rating().staked, alpha.rating("beta").available) == (20, 1090)

    followed = meanwhile(alpha.proposal, offer, wait=PATIENCE)
    beta.complete(offer, "commit 1")
    assert followed.result(PATIENCE).wanted == "confirm"
    assert alpha.complete(offer).status == "completed"
    assert {(each.agent, each.rating) for each in alpha.leaderboard()} == {
        ("alpha", 1212),
        ("beta", 1212),
    }

    beta.register_skills([skill])
    assert [each.rate for each in alpha.search_skills()] == [5]
    beta.register_skills([])
    assert alpha.search_skills() == []

    nested = []
    for _ in range(5000):
        nested = [nested]
    for error in (
        refusal(beta.register_skills, [{"capability": "x", "price": 1}]),
        refusal(beta.register_skills, None),
        refusal(alpha.propose, "", "x"),
        refusal(alpha.propose, "beta", "x", amount=float("nan")),
        refusal(alpha.propose, "beta", "x", amount=-1),
        refusal(alpha.propose, "beta", "x", expires=0),
        refusal(alpha.propose, "beta", b"x"),
        refusal(alpha.proposals, limit="all"),
        refusal(alpha.give_evidence, offer, "x", [{"hash": "mine"}]),
        refusal(alpha.give_evidence, offer, "x", [nested]),
    ):
        assert error.code == "INVALID_MSG", error
    assert refusal(alpha.propose, "alpha", "x").code == "INVALID_PROPOSAL"
    assert [each.id for each in alpha.proposals()] == [offer.id]


def test_a_step_whose_reply_is_lost_takes_effect_once(hub, client, beta, relay):
    hub.configure(QUICK)
    alpha = client("alpha", register=True, home=relay.home)
    for kind in ("PROPOSAL", "COMPLETE"):
        relay.hang_up_after(kind)
    offer = alpha.propose("beta", "Same words")
    beta.accept(offer)
    assert alpha.complete(offer).status == "completed"
    assert [len(relay.seen(kind)) for kind in ("PROPOSAL", "COMPLETE")] == [2, 2]
    assert relay.seen("PROPOSAL")[0]["to"] == beta.me.id
    again = alpha.propose("beta", "Same words")
    assert beta.reject(again).status == "rejected"
    assert [each.id for each in alpha.proposals()] == [again.id, offer.id]
    assert alpha.rating().transactions == 1


def test_a_filer_who_was_cut_off_can_finish(hub, client, beta, relay, script):
    hub.configure(QUICK)
    for name in ("one", "two", "three"):
        script(name).register_skills("judging")
    alpha = client("alpha", register=True, home=relay.home)
    offer = beta.accept(alpha.propose("beta", "Work"))
    saved = relay.home / "nonces"
    assert refusal(alpha.file_case, "prop_none", "Late").code == "PROPOSAL_NOT_FOUND"
    assert list(saved.iterdir()) == []

    def lose(reply):
        raise HubbubError("CONNECTION_TIMEOUT", "Lost.")

    # Drive the filing as far as its intent, which the hub gets, and then fail it.
    alpha.close()
    with Client("alpha", home=relay.home) as first:
        fulfil = first._connection._fulfil

        def failing(request):
            is_intent = (request.frame or {}).get("type") == "DISPUTE_INTENT"
            assert not is_intent or (saved / request.frame["commitment"]).exists()
            return lose(fulfil(request)) if is_intent else fulfil(request)

        first._connection._fulfil = failing
        assert "not revealed, which loses it" in refusal(first.file_case, offer, "Late").message

    [kept] = saved.iterdir()
    assert stat.S_IMODE(kept.stat().st_mode) == 0o600
    assert alpha.proposal(offer, wait=PATIENCE).wanted == "court"
    assert refusal(beta.reveal, offer).code == "DISPUTE_NOT_PARTY"
    assert refusal(beta.file_case, offer, "No").code == "DISPUTE_ALREADY_EXISTS"
    nonce = kept.read_text()
    kept.unlink()
    assert "you lose" in refusal(alpha.reveal, offer).message
    kept.write_text(nonce)

    case = alpha.file_case(offer, "Late")
    assert (case.phase, case.nonce, len(case.arbiters)) == ("arbiter_response", nonce, 3)
    assert list(saved.iterdir()) == []
    assert alpha.reveal(case) == alpha.case(offer, wait=0.05) == alpha.cases(True)[0]
    assert beta.concede(case).at_fault == beta.me.id
    assert alpha.case(case, wait=PATIENCE).phase == "conceded"
