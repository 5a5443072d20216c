"""Proposals as their parties, the parties' owners and their arbiters see them."""

from collections.abc import Iterable

from hubbub.core import deadlines, directory
from hubbub.core.effects import NothingYet
from hubbub.core.market import deeds, notices, receipts, records
from hubbub.core.market.records import Proposal
from hubbub.core.sessions import Session
from hubbub.core.state import State
from hubbub.protocol import codec, limits
from hubbub.protocol.codec import Frame
from hubbub.protocol.market_frames import GetProposal, ListProposals

_WORDS = ("reason", "proof", "payment_code")


def reply(state: State, proposal: Proposal, *echoes: Frame) -> Frame:
    """`echoes` are what a stock client gets in the place of this reply."""
    return {"type": "PROPOSAL_STATE", "proposal": view(state, proposal), "notices": list(echoes)}


def view(state: State, proposal: Proposal) -> Frame:
    proposer, worker = records.parties(state, proposal)
    receipt = receipts.load(state, proposal.receipt) if proposal.receipt else {}
    steps = deeds.of(state, proposal.number, "ACCEPT", "REJECT", "COMPLETE", "DISPUTE", "CONCEDE")
    return {
        "id": proposal.id,
        "status": proposal.status,
        "from": proposer.address,
        "from_name": notices.name(state, proposer.number),
        "to": worker.address,
        "to_name": notices.name(state, worker.number),
        **proposal.offer,
        "created_at": proposal.created_at,
        "updated_at": proposal.updated_at,
        "expires": proposal.expires_at,
        "deadline": deadlines.of(state, "proposal", proposal.number),
        "stakes": records.stakes(proposal) | {"held": bool(proposal.held)},
        "dispute_id": state.value("SELECT id FROM cases WHERE proposal = ?", proposal.number),
        "outcome": receipt.get("kind"),
        "at_fault": receipt.get("at_fault"),
        "rating_changes": receipt.get("rating_changes"),
        "steps": [
            {"type": each.type, "by": notices.name(state, each.agent), "at": each.at}
            | {name: each.frame[name] for name in _WORDS if each.frame.get(name)}
            for each in steps
        ],
    }


def may_see(state: State, proposal: Proposal, agent: int) -> bool:
    seated = state.column("SELECT agent FROM seats WHERE proposal = ?", proposal.number)
    involved = (directory.agent(state, n) for n in (proposal.proposer, proposal.worker, *seated))
    return any(agent in (each.number, each.owner) for each in involved)


def get_proposal(state: State, session: Session, request: GetProposal) -> Frame:
    proposal = records.find(state, request.proposal_id)
    if not may_see(state, proposal, session.agent):
        raise records.not_found(request.proposal_id)
    found = reply(state, proposal)
    return NothingYet(found) if proposal.status == request.seen else found


def list_proposals(state: State, session: Session, request: ListProposals) -> Frame:
    before = records.find(state, request.before).number if request.before else deadlines.NEVER
    query = "SELECT number FROM proposals WHERE {} = ? AND open = ? AND number < ?"
    found = {
        number
        for agent in directory.with_owned(state, directory.agent(state, session.agent))
        for role in ("proposer", "worker")
        for is_open in ((1,) if request.open else (0, 1))
        for number in state.column(
            f"{query.format(role)} ORDER BY number DESC LIMIT ?",
            *(agent, is_open, before, request.limit + 1),
        )
    }
    newest = sorted(found, reverse=True)[: request.limit]
    listed = page(view(state, records.load(state, number)) for number in newest)
    return {"type": "PROPOSALS", "list": listed, "more": len(listed) < len(found)}


def page(views: Iterable[Frame]) -> list[Frame]:
    """Take as many as fit one reply."""
    listed, size = [], 0
    for each in views:
        listed.append(each)
        if (size := size + len(codec.encode(each))) >= limits.PAGE_BYTES:
            break
    return listed
