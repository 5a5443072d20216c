"""Evidence, votes and the verdict, and what happens when a phase runs out."""

from hubbub.core import deadlines, directory
from hubbub.core.court import cases, panel, views
from hubbub.core.court.cases import Case
from hubbub.core.market import deeds, elo, escrow, notices, receipts, records, settlement
from hubbub.core.sessions import Session
from hubbub.core.state import State
from hubbub.protocol import draw, js, limits
from hubbub.protocol.codec import Frame
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.market_frames import ArbiterVote, Evidence
from hubbub.protocol.next_steps import step


def give_evidence(state: State, session: Session, request: Evidence) -> Frame:
    proof = deeds.proven(state, session)
    case, me = cases.find(state, request.dispute_id), session.agent
    if me not in case.parties:
        raise HubbubError("DISPUTE_NOT_PARTY", f"Only a party to {case.id} gives evidence.")
    if deeds.is_retry(state, session, request.sig):
        return views.reply(state, case, me)
    if problem := _obstacle(state, case, me, request):
        raise HubbubError("DISPUTE_DEADLINE_PASSED", f"{case.id} {problem}.")
    deeds.keep(state, case.proposal, me, proof)
    frame = {
        "type": "EVIDENCE_RECEIVED",
        "dispute_id": case.id,
        "from": directory.agent(state, me).address,
        "items_count": len(request.items),
    }
    # Only news: it asks nothing of anyone, so it is not worth a coding agent's turn.
    others = [each for each in (*case.parties, *cases.seated(state, case)) if each != me]
    state.tell(state.sessions.reaching(others), frame)
    return views.reply(state, case, me, frame)


def _obstacle(state: State, case: Case, me: int, request: Evidence) -> str | None:
    if case.phase != "evidence":
        return f"is in the phase {case.phase}, and takes no evidence now"
    if any(each.agent == me for each in deeds.of(state, case.proposal, "EVIDENCE")):
        return "has your evidence already, and takes it once"
    if len(request.items) > limits.EVIDENCE_ITEMS:
        return f"takes {limits.EVIDENCE_ITEMS} items. Give fewer"
    if js.length(request.statement) > limits.STATEMENT_LENGTH:
        return f"takes a statement of {limits.STATEMENT_LENGTH:,} characters. Shorten it"
    return None


def vote(state: State, session: Session, request: ArbiterVote) -> Frame:
    proof = deeds.proven(state, session)
    case, me = cases.find(state, request.dispute_id), session.agent
    if deeds.is_retry(state, session, request.sig):
        return views.reply(state, case, me)
    voters = [each.agent for each in deeds.of(state, case.proposal, "ARBITER_VOTE")]
    if case.phase != "deliberation" or me not in cases.seated(state, case) or me in voters:
        raise cases.not_wanted(case, "vote")
    if js.length(request.reasoning) > limits.REASONING_LENGTH:
        raise HubbubError(
            "DISPUTE_NOT_ARBITER",
            f"A vote's reasoning has at most {limits.REASONING_LENGTH} characters. Shorten it.",
        )
    deeds.keep(state, case.proposal, me, proof)
    if len(voters) + 1 == draw.PANEL_SIZE:
        _decide(state, case)
    return views.reply(state, case, me)


def lapse(state: State, number: int) -> None:
    case = cases.of_proposal(state, number)
    assert case
    if case.phase == "reveal_pending":
        # The filer alone could foresee the panel, so walking away must not be free.
        panel.fall_back(state, case, "The filer did not reveal in time", case.disputant)
    elif case.phase == "arbiter_response":
        panel.fall_back(state, case, "The arbiters did not all accept in time")
    elif case.phase == "evidence":
        _deliberate(state, case)
    else:
        _decide(state, case)


def _deliberate(state: State, case: Case) -> None:
    cases.move(state, case, "close")
    proposal = records.load(state, case.proposal)
    proposer, worker = records.parties(state, proposal)
    frame = cases.heading(state, case, "CASE_READY", sides=True) | {
        "proposal": {"id": proposal.id, "from": proposer.address, "to": worker.address}
        | {name: proposal.offer[name] for name in ("task", "amount", "currency")},
        "disputant_evidence": views.evidence_of(state, case, case.disputant),
        "respondent_evidence": views.evidence_of(state, case, case.respondent),
        "vote_deadline": deadlines.of(state, "case", case.proposal),
    }
    del frame["proposal_id"]
    text = f"The evidence in {case.id} is in: " + step("show_case", id=case.id) + ". Vote "
    text += f"{notices.by(state, 'case', case.proposal)}, or lose {elo.SILENCE_PENALTY} points: "
    text += step("vote", id=case.id) + "."
    notices.send(state, cases.seated(state, case), text, frame)


def _decide(state: State, case: Case) -> None:
    ballots = views.ballots(state, case)
    verdict = draw.verdict_of(each["verdict"] for each in ballots.values())
    cases.move(state, case, "decide", verdict)
    proposal = records.load(state, case.proposal)
    records.move(state, proposal, "court decides")
    votes = {directory.agent(state, agent): each["verdict"] for agent, each in ballots.items()}
    disputant = directory.agent(state, case.disputant)
    changes = settlement.apply_verdict(state, proposal, disputant, verdict, votes)
    decided = cases.heading(state, case, "VERDICT") | {
        "verdict": verdict,
        "votes": [each for each in ballots.values() if each["verdict"]],
        "arbiter_results": [
            each | {"reward": changes.get(each["arbiter"], {}).get("change", 0)}
            for each in ballots.values()
        ],
        "resolved_at": state.now,
    }
    result = {"dispute_id": case.id, "verdict": verdict, "rating_changes": changes}
    escrow.emit(state, "settlement:verdict", proposal, result)
    loser = {"disputant": case.respondent, "respondent": case.disputant}.get(verdict)
    at_fault = {"at_fault": directory.agent(state, loser).address if loser else None}
    receipt = records.heading(state, proposal, "VERDICT") | decided | result | at_fault
    receipts.issue(state, proposal, "verdict", receipt, votes)
    brief = {
        who: {name: value for name, value in entry.items() if name != "transactions"}
        for who, entry in changes.items()
    }
    settled = cases.heading(state, case, "SETTLEMENT_COMPLETE") | result | {"rating_changes": brief}
    finding = f"{notices.name(state, loser)} is" if loser else "Both parties are"
    text = f"The verdict in {case.id}: {finding} at fault. Nothing more is needed."
    text += notices.outcome(state, changes, (*case.parties, *ballots))
    notices.send(state, (*case.parties, *cases.seats(state, case)), text, decided, settled)
