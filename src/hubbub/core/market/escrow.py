"""Holding and freeing stakes, and the events that tell the operator's handlers of it."""

import json

from hubbub.core import deadlines
from hubbub.core.effects import Outgoing
from hubbub.core.market import records
from hubbub.core.market.records import Proposal
from hubbub.core.state import State
from hubbub.protocol.codec import Frame


def hold(state: State, proposal: Proposal) -> None:
    total = proposal.proposer_stake + proposal.worker_stake
    proposal.held = total > 0
    records.save(state, proposal)
    if not total:
        return
    offer = {name: proposal.offer[name] for name in ("task", "amount", "currency")}
    emit(
        state,
        "escrow:created",
        proposal,
        {
            "proposer_stake": proposal.proposer_stake,
            "acceptor_stake": proposal.worker_stake,
            "total_stake": total,
            **offer,
            "expires": proposal.expires_at,
            "escrow_id": proposal.id,
        },
    )


def close(state: State, proposal: Proposal) -> Frame:
    """End the escrow, and return what it held."""
    held = {
        "proposer_stake": proposal.stake_of(proposal.proposer),
        "acceptor_stake": proposal.stake_of(proposal.worker),
    }
    proposal.held = False
    records.save(state, proposal)
    deadlines.clear(state, "escrow", proposal.number)
    return held


def release(state: State, proposal: Proposal) -> None:
    """Give the stakes back with nothing settled, because the proposal's time is up."""
    if proposal.held:
        released = {"stakes_released": records.stakes(proposal), "reason": "expired"}
        emit(state, "escrow:released", proposal, released)
        proposal.proposer_stake = proposal.worker_stake = 0
        close(state, proposal)


def emit(state: State, event: str, proposal: Proposal, fields: Frame) -> None:
    if not state.rules.escrow:
        return
    proposer, worker = records.parties(state, proposal)
    payload = {
        "event": event,
        "timestamp": state.now,
        "proposal_id": proposal.id,
        "from_agent": proposer.address,
        "to_agent": worker.address,
        **fields,
    }
    state.change("INSERT INTO escrow_outbox (payload) VALUES (?)", json.dumps(payload))
    state.effects.append(Outgoing())
