"""Seating three arbiters, or falling back when that cannot be done."""

from hubbub.core import deadlines, directory
from hubbub.core.court import cases, views
from hubbub.core.court.cases import Case
from hubbub.core.market import deeds, notices, records, settlement
from hubbub.core.sessions import Session
from hubbub.core.state import State
from hubbub.protocol import draw, limits
from hubbub.protocol.codec import Frame
from hubbub.protocol.market_frames import ArbiterAccept, ArbiterDecline
from hubbub.protocol.next_steps import step

REPLACEMENTS = 2


def form(state: State, case: Case, seed: str) -> list[Frame]:
    """Draw the panel, and return the frames for the filer, whose reveal this is."""
    drawn = draw.panel_of(seed, case.pool)
    if not drawn:
        why = f"Only {len(case.pool)} arbiters were eligible, and {draw.PANEL_SIZE} are needed"
        return [fall_back(state, case, why, told=[case.respondent])]
    cases.move(state, case, "draw")
    formed = cases.heading(state, case, "PANEL_FORMED", sides=True) | {
        "arbiters": drawn,
        "evidence_deadline": None,
        "vote_deadline": None,
        "seed": seed,
        "server_nonce": case.server_nonce,
    }
    advice = step("verify_case", id=case.id) + " rechecks the draw."
    notices.send(state, [case.respondent], f"A panel is drawn for {case.id}. " + advice, formed)
    for address in drawn:
        _ask(state, case, address, {})
    revealed = {"dispute_id": case.id, "panel_size": len(drawn), "seed": seed}
    return [formed, {"type": "DISPUTE_REVEALED", **revealed}]


def _ask(state: State, case: Case, address: str, more: Frame) -> None:
    agent = state.value("SELECT number FROM agents WHERE id = ?", address[1:])
    state.change("INSERT INTO seats VALUES (?, ?, 'asked', 1)", case.proposal, agent)
    reason = deeds.of(state, case.proposal, "DISPUTE_INTENT")[0].frame["reason"]
    frame = cases.heading(state, case, "ARBITER_ASSIGNED", sides=True) | more
    frame |= {"reason": reason, "response_deadline": deadlines.of(state, "case", case.proposal)}
    text = (
        f"You are asked to judge {notices.name(state, case.disputant)} against"
        f" {notices.name(state, case.respondent)}.{notices.quoted('The complaint', reason)}"
        f" Answer {notices.by(state, 'case', case.proposal)}: "
    )
    text += step("accept_case", id=case.id) + ", or " + step("decline_case")
    text += ". To accept and then not vote costs rating."
    notices.send(state, [agent], text, frame)


def accept(state: State, session: Session, request: ArbiterAccept) -> Frame:
    # In this order, as agentchat names an unknown case before a bad signature.
    case = cases.find(state, request.dispute_id)
    proof = deeds.proven(state, session)
    if not deeds.is_retry(state, session, request.sig):
        _answer(state, case, session.agent, "accepted", proof)
        if list(cases.seats(state, case).values()).count("accepted") == draw.PANEL_SIZE:
            cases.move(state, case, "seat")
            text = f"The panel sits for {case.id}. Give your evidence once, "
            text += f"{notices.by(state, 'case', case.proposal)}: "
            text += step("give_evidence", id=case.id)
            text += f", with a statement and up to {limits.EVIDENCE_ITEMS} items."
            notices.send(state, case.parties, text)
    return views.reply(state, case, session.agent)


def decline(state: State, session: Session, request: ArbiterDecline) -> Frame:
    # agentchat's clients may leave this one unsigned. Their login has proved the key.
    unsigned = {"frame": {"type": "ARBITER_DECLINE", "reason": request.reason}}
    proof = unsigned if session.stock and not request.sig else deeds.proven(state, session)
    case = cases.find(state, request.dispute_id)
    if not deeds.is_retry(state, session, request.sig):
        _answer(state, case, session.agent, "declined", proof)
        asked = {directory.agent(state, each).address for each in cases.seats(state, case)}
        substitute = next((each for each in case.pool if each not in asked), None)
        if substitute and len(asked) < draw.PANEL_SIZE + REPLACEMENTS:
            cases.move(state, case, "replace")
            _ask(state, case, substitute, {"is_replacement": True})
        else:
            fall_back(state, case, "Too many arbiters declined")
    return views.reply(state, case, session.agent)


def _answer(state: State, case: Case, agent: int, status: str, proof: Frame) -> None:
    if case.phase != "arbiter_response" or cases.seats(state, case).get(agent) != "asked":
        raise cases.not_wanted(case, "answer")
    deeds.keep(state, case.proposal, agent, proof)
    state.change(
        "UPDATE seats SET status = ?, open = ? WHERE proposal = ? AND agent = ?",
        *(status, status == "accepted", case.proposal, agent),
    )


def fall_back(
    state: State, case: Case, why: str, at_fault: int | None = None, told: list[int] | None = None
) -> Frame:
    """End a case without a verdict and settle its dispute, by default as the fault of both."""
    cases.move(state, case, "fall back", why)
    proposal = records.load(state, case.proposal)
    records.move(state, proposal, "court decides")
    changes = settlement.find_fault(
        state, proposal, at_fault, "forfeit" if at_fault else "fallback"
    )
    frame = cases.heading(state, case, "DISPUTE_FALLBACK") | {"reason": why}
    text = f"{case.id} ends without a verdict. {why}."
    notices.send(state, cases.seated(state, case), f"{text} You are no longer needed.", frame)
    text += " The filer is at fault." if at_fault else " Both are at fault; stakes are returned."
    text += notices.outcome(state, changes, case.parties)
    notices.send(state, told or case.parties, text, frame)
    return frame
