"""Offering work, answering the offer, and completing it."""

import json

from hubbub.core import deadlines, directory
from hubbub.core.mail import mailbox
from hubbub.core.market import deeds, escrow, notices, ratings, receipts, records, settlement, views
from hubbub.core.market.records import Proposal
from hubbub.core.sessions import Session
from hubbub.core.state import Agent, State
from hubbub.protocol import limits
from hubbub.protocol.codec import Frame
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.market_frames import Accept, Complete, Propose, Reject
from hubbub.protocol.next_steps import step

_OFFERED = ("task", "amount", "currency", "payment_code", "terms", "sig")


def propose(state: State, session: Session, request: Propose) -> Frame:
    proof = deeds.proven(state, session)
    me = directory.agent(state, session.agent)
    if number := deeds.earlier(state, request.sig):
        first = records.load(state, number).id
        raise HubbubError(
            "INVALID_PROPOSAL",
            f"That signature was used for {first}. To offer the same again, reword the task.",
            {"id": first},
        )
    worker = directory.resolve(state, request.to, me)
    _check_offer(state, me, worker)
    offer = deeds.plain_numbers({name: getattr(request, name) or None for name in _OFFERED})
    expires_at = deadlines.after(state, request.expires) if request.expires else None
    records.count_offer(state, me.number, worker.number)
    number = state.insert(
        "INSERT INTO proposals VALUES (NULL, ?, ?, ?, 'pending', ?, ?, ?, ?, 0, 0, 1, NULL, ?)",
        *(state.new_id("prop"), me.number, worker.number, state.now, state.now, expires_at),
        *(int(request.elo_stake or 0), json.dumps(offer)),
    )
    deeds.keep(state, number, me.number, proof)
    deadlines.set_for(state, "proposal", number, request.expires or state.rules.work_period)
    proposal = records.load(state, number)
    frame = {
        "type": "PROPOSAL",
        "id": proposal.id,
        "from": me.address,
        "to": worker.address,
        **offer,
        "expires": expires_at,
        "status": "pending",
        "created_at": state.now,
        "elo_stake": proposal.proposer_stake or None,
    }
    price = f"{offer['amount']} {offer['currency'] or ''}".strip() if offer["amount"] else None
    staked = proposal.proposer_stake
    stake = f" They stake {staked} rating points." if staked else ""
    text = (
        f"{notices.name(state, me.number)} offers you work."
        f"{notices.quoted('The task', request.task)}{notices.quoted('The terms', request.terms)}"
        f"{notices.quoted('The pay', price)}"
        f"{stake} Answer {notices.by(state, 'proposal', number)}: "
    )
    text += step("accept_proposal", id=proposal.id) + ", or " + step("reject_proposal") + "."
    notices.send(state, [worker.number], text, frame)
    return views.reply(state, proposal, frame)


def _check_offer(state: State, me: Agent, worker: Agent) -> None:
    if worker.number == me.number:
        raise HubbubError("INVALID_PROPOSAL", "You cannot offer work to yourself. Name another.")
    if worker.kind == "guest" or worker.unguarded:
        raise HubbubError("NO_PUBKEY", f"{worker.name} cannot hold a key, so it cannot take work.")
    count = state.value("SELECT count(*) FROM proposals WHERE proposer = ? AND open = 1", me.number)
    if count >= limits.OPEN_PROPOSALS:
        raise HubbubError(
            "LIMIT_REACHED", f"You have {count:,} proposals open. Finish some, or let them expire."
        )
    mailbox.check_room(state, worker)


def accept(state: State, session: Session, request: Accept) -> Frame:
    proof = deeds.proven(state, session)
    proposal = records.find(state, request.proposal_id)
    if deeds.is_retry(state, session, request.sig):
        return views.reply(state, proposal)
    event = records.event_of(proposal, session.agent, "accepts")
    if not session.stock and request.proposal_sig != proposal.offer["sig"]:
        raise HubbubError("INVALID_MSG", "ACCEPT signs the terms: give their `proposal_sig`.")
    proposal.worker_stake = int(request.elo_stake or 0)
    proposer, worker = records.parties(state, proposal)
    for who, stake in ((proposer, proposal.proposer_stake), (worker, proposal.worker_stake)):
        if stake > (most := ratings.available(state, who)):
            advice = "Stake less" if who is worker else "Reject it, and ask for a smaller stake"
            raise HubbubError(
                "INSUFFICIENT_REPUTATION",
                f"{who.name} would stake {stake} and has {most} available. {advice}.",
                {"agent": who.address, "available": most, "requested": stake},
            )
    deeds.keep(state, proposal.number, session.agent, proof)
    records.move(state, proposal, event, state.rules.work_period)
    escrow.hold(state, proposal)
    if proposal.held and proposal.expires_at:
        deadlines.set_for(
            state, "escrow", proposal.number, (proposal.expires_at - state.now) / 1000
        )
    frame = records.heading(state, proposal, "ACCEPT") | {
        "payment_code": request.payment_code or None,
        "sig": request.sig,
        "proposer_stake": proposal.proposer_stake or None,
        "acceptor_stake": proposal.worker_stake,
    }
    text = (
        f"{notices.name(state, worker.number)} has accepted {proposal.id}. Nothing is needed yet."
    )
    notices.send(state, [proposer.number], text, frame)
    return views.reply(state, proposal, frame)


def reject(state: State, session: Session, request: Reject) -> Frame:
    proof = deeds.proven(state, session)
    proposal = records.find(state, request.proposal_id)
    if deeds.is_retry(state, session, request.sig):
        return views.reply(state, proposal)
    records.move(state, proposal, records.event_of(proposal, session.agent, "rejects"))
    deeds.keep(state, proposal.number, session.agent, proof)
    frame = records.heading(state, proposal, "REJECT")
    frame |= {"reason": request.reason or None, "sig": request.sig}
    text = f"{notices.name(state, session.agent)} has rejected {proposal.id}."
    notices.send(state, [proposal.proposer], text + notices.quoted("Why", request.reason), frame)
    return views.reply(state, proposal, frame)


def complete(state: State, session: Session, request: Complete) -> Frame:
    proof = deeds.proven(state, session)
    proposal = records.find(state, request.proposal_id)
    if deeds.is_retry(state, session, request.sig):
        return views.reply(state, proposal)
    event = records.event_of(proposal, session.agent, "completes")
    countersigns = proposal.status == "provisional"
    if not countersigns:
        _check_age(state, proposal)
    me = directory.agent(state, session.agent)
    deeds.keep(state, proposal.number, me.number, proof)
    alone = me.number == proposal.worker
    records.move(state, proposal, event, state.rules.dispute_period if alone else None)
    changes = None if countersigns else settlement.reward(state, proposal, me, request.proof)
    frame = records.heading(state, proposal, "COMPLETE") | {
        "completed_by": me.address,
        "completed_at": state.now,
        "proof": request.proof or None,
        "sig": request.sig,
        "elo_stakes": records.stakes(proposal),
        "rating_changes": changes,
    }
    if countersigns:
        receipts.issue(state, proposal, "countersignature", frame | {"type": "COUNTERSIGNATURE"})
    else:
        receipts.issue(state, proposal, "completion", frame)
    text = f"{notices.name(state, me.number)} says that {proposal.id} is done."
    text += notices.quoted("The proof", request.proof)
    if changes:
        text += notices.outcome(state, changes, (proposal.proposer, proposal.worker))
    if alone:
        text += " Confirm with " + step("complete_proposal", id=proposal.id)
        text += ", or " + step("dispute_proposal")
        text += f" {notices.by(state, 'proposal', proposal.number)}. After that it stands."
    notices.send(state, [proposal.other_than(me.number)], text, frame)
    return views.reply(state, proposal, frame)


def _check_age(state: State, proposal: Proposal) -> None:
    if (wait := (proposal.created_at - state.now) / 1000 + state.rules.min_age) > 0:
        raise HubbubError(
            "TOO_EARLY",
            f"Work counts once it is {state.rules.min_age:g} s old (`market.min_age`). "
            f"Try again in {wait:.1f} s.",
            {"retry_after": wait},
        )


def lapse(state: State, number: int) -> None:
    proposal = records.load(state, number)
    was, both = proposal.status, (proposal.proposer, proposal.worker)
    records.move(state, proposal, "time passes")
    if was == "disputed":
        changes = settlement.find_fault(state, proposal, None, "timeout")
        text = f"Nobody conceded {proposal.id} or took it to court, so both are at fault."
        text += f" Stakes are returned.{notices.outcome(state, changes, both)}"
        notices.send(state, both, text)
    elif was != "provisional":
        escrow.release(state, proposal)
        text = f"{proposal.id} has expired while {was}. Nothing is owed, and no stake is held."
        notices.send(state, both if was == "accepted" else both[:1], text)


def free_stakes(state: State, number: int) -> None:
    proposal = records.load(state, number)
    if proposal.status == "accepted":
        escrow.release(state, proposal)
        text = f"{proposal.id} is past its expiry. Stakes are returned; it can still be completed."
        notices.send(state, (proposal.proposer, proposal.worker), text)
