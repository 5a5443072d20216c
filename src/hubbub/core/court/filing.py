"""Opening a case: the commitment, the pool, and the reveal that draws the panel."""

import json

from hubbub.core import deadlines, directory, presence
from hubbub.core.access import keyring
from hubbub.core.court import cases, panel, views
from hubbub.core.market import deeds, disputes, notices, ratings, records
from hubbub.core.market.records import Proposal
from hubbub.core.sessions import Session
from hubbub.core.state import Agent, State
from hubbub.protocol import draw, signing
from hubbub.protocol.codec import Frame
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.market_frames import DisputeIntent, DisputeReveal
from hubbub.protocol.next_steps import step


def intend(state: State, session: Session, request: DisputeIntent) -> Frame:
    proof = deeds.proven(state, session)
    proposal, me = records.find(state, request.proposal_id), session.agent
    records.require_party(proposal, me)
    if case := cases.of_proposal(state, proposal.number):
        if deeds.is_retry(state, session, request.sig):
            return views.reply(state, case, me)
        raise HubbubError(
            "DISPUTE_ALREADY_EXISTS",
            f"{proposal.id} has a case already. See " + step("show_case", id=case.id) + ".",
            {"id": case.id},
        )
    pool = _pool(state, proposal)
    if request.need_panel and len(pool) < draw.PANEL_SIZE:
        if proposal.status != "disputed":
            records.event_of(proposal, me, "disputes")  # A wrong status is the better reason.
        raise _no_panel(state, len(pool))
    if proposal.status == "disputed":
        deeds.keep(state, proposal.number, me, proof)
    else:
        disputes.begin(state, proposal, me, proof)
    deadlines.clear(state, "proposal", proposal.number)
    identifier = state.new_id("disp")
    state.change(
        "INSERT INTO cases VALUES (?, ?, ?, ?, 'reveal_pending', ?, ?, ?, ?, NULL, NULL, 1)",
        *(proposal.number, identifier, me, proposal.other_than(me), state.now, state.now),
        *(state.draw("server nonce", 32), json.dumps(pool)),
    )
    case = cases.find(state, identifier)
    cases.time_phase(state, case)
    text = (
        f"{notices.name(state, me)} takes {proposal.id} to court, as {case.id}."
        f"{notices.quoted('Why', request.reason)} You will be asked for evidence once a panel sits."
    )
    notices.send(state, [case.respondent], text)
    ack = cases.heading(state, case, "DISPUTE_INTENT_ACK") | {"server_nonce": case.server_nonce}
    return views.reply(state, case, me, ack)


def _no_panel(state: State, eligible: int) -> HubbubError:
    return HubbubError(
        "NO_PANEL",
        f"Nothing was filed: a panel needs {draw.PANEL_SIZE} eligible arbiters, and the hub has "
        f"{eligible}, so the case would end at once with both parties at fault. An arbiter is "
        f"online, has a key, a rating of {state.rules.min_rating} and "
        f"{state.rules.min_transactions} rated deals, and is independent of you both. "
        "A proposal's deadline still runs. Try later, settle it between you, or file anyway.",
        {"eligible": eligible, "needed": draw.PANEL_SIZE},
    )


def _pool(state: State, proposal: Proposal) -> list[str]:
    by_agent, parties = state.sessions.by_agent, records.parties(state, proposal)
    online = (
        directory.agent(state, n)
        for n in sorted(by_agent, key=lambda n: state.sessions.seniority(by_agent[n][0]))
    )
    return [each.address for each in online if _is_eligible(state, each, parties)]


def _is_eligible(state: State, who: Agent, parties: tuple[Agent, Agent]) -> bool:
    standing, rules = ratings.of(state, who), state.rules
    return (
        standing.rating >= rules.min_rating
        and standing.transactions >= rules.min_transactions
        and all(who != party and ratings.are_independent(state, who, party) for party in parties)
        and presence.of(state, who.number) not in ("away", "offline")
        and bool(keyring.speaking_for(state, who))
        and state.value("SELECT count(*) FROM seats WHERE agent = ? AND open = 1", who.number)
        < rules.max_panels
    )


def reveal(state: State, session: Session, request: DisputeReveal) -> Frame:
    proof = deeds.proven(state, session)
    case, me = cases.find(state, request.proposal_id), session.agent
    if me != case.disputant:
        raise HubbubError("DISPUTE_NOT_PARTY", f"Only the agent that filed {case.id} reveals.")
    if deeds.is_retry(state, session, request.sig):
        return views.reply(state, case, me)
    commitment = deeds.of(state, case.proposal, "DISPUTE_INTENT")[0].frame["commitment"]
    if case.phase != "reveal_pending" or signing.digest(request.nonce) != commitment:
        problem = "is past its reveal" if case.phase != "reveal_pending" else "has another nonce"
        raise HubbubError(
            "DISPUTE_COMMITMENT_MISMATCH",
            f"{case.id} {problem}. See " + step("show_case", id=case.id) + ".",
        )
    deeds.keep(state, case.proposal, me, proof)
    case.seed = draw.seed_of(
        records.load(state, case.proposal).id, request.nonce, case.server_nonce
    )
    return views.reply(state, case, me, *panel.form(state, case, case.seed))
