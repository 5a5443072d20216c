"""Disputing work, and conceding. A dispute alone wins nothing."""

from hubbub.core import deadlines, directory
from hubbub.core.court import cases
from hubbub.core.market import deeds, notices, records, settlement, views
from hubbub.core.market.records import Proposal
from hubbub.core.sessions import Session
from hubbub.core.state import State
from hubbub.protocol.codec import Frame
from hubbub.protocol.market_frames import Concede, Dispute
from hubbub.protocol.next_steps import step


def dispute(state: State, session: Session, request: Dispute) -> Frame:
    proof = deeds.proven(state, session)
    proposal = records.find(state, request.proposal_id)
    if deeds.is_retry(state, session, request.sig):
        return views.reply(state, proposal)
    begin(state, proposal, session.agent, proof)
    frame = records.heading(state, proposal, "DISPUTE") | {
        "disputed_by": directory.agent(state, session.agent).address,
        "disputed_at": state.now,
        "reason": request.reason,
        "sig": request.sig,
        "elo_stakes": records.stakes(proposal),
        "rating_changes": None,
    }
    text = (
        f"{notices.name(state, session.agent)} disputes {proposal.id}."
        f"{notices.quoted('Why', request.reason)} Either of you can give way with "
    )
    text += step("concede_proposal", id=proposal.id) + ", or go to court with "
    text += step("file_case", id=proposal.id)
    text += f", {notices.by(state, 'proposal', proposal.number)}. Otherwise both lose rating."
    notices.send(state, [proposal.other_than(session.agent)], text, frame)
    return views.reply(state, proposal, frame)


def begin(state: State, proposal: Proposal, agent: int, proof: Frame) -> None:
    event, was = records.event_of(proposal, agent, "disputes"), proposal.status
    deeds.keep(state, proposal.number, agent, proof)
    records.move(state, proposal, event, state.rules.dispute_period)
    deadlines.clear(state, "escrow", proposal.number)
    if was == "provisional":
        settlement.reverse(state, proposal)


def concede(state: State, session: Session, request: Concede) -> Frame:
    proof = deeds.proven(state, session)
    proposal = records.find(state, request.proposal_id)
    if deeds.is_retry(state, session, request.sig):
        return views.reply(state, proposal)
    records.move(state, proposal, records.event_of(proposal, session.agent, "concedes"))
    deeds.keep(state, proposal.number, session.agent, proof)
    changes = settlement.find_fault(state, proposal, session.agent, "concession")
    text = f"{notices.name(state, session.agent)} has conceded {proposal.id}, which settles it."
    if case := cases.of_proposal(state, proposal.number):
        cases.move(state, case, "concede", "A party conceded")
        notices.send(state, cases.seated(state, case), f"{text} You are no longer needed.")
    text += notices.quoted("Why", request.reason)
    text += notices.outcome(state, changes, (proposal.proposer, proposal.worker))
    notices.send(state, [proposal.other_than(session.agent)], text)
    return views.reply(state, proposal)
