"""The market and its court as lines, with what is wanted of the reader and by when."""

import json
from argparse import Namespace
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from hubbub.apps.cli.acting import next_command
from hubbub.apps.cli.layout import Line, table
from hubbub.client.market_results import Case, Proposal, Rating, Skill
from hubbub.local import text

# A table shows only this much of an id's end, and commands take that for the whole.
TAIL_LENGTH = 8
_DID = {
    "ACCEPT": "accepted",
    "REJECT": "rejected it",
    "COMPLETE": "said that it is done",
    "DISPUTE": "disputed it",
    "CONCEDE": "conceded",
}
_SETTLED = {
    "concession": "by a concession",
    "timeout": "because nobody conceded or went to court",
    "fallback": "because no panel could sit",
    "forfeit": "because the filer did not reveal",
    "verdict": "by a verdict",
}


def said(words: str, style: str = "") -> Line:
    return Line((text.harmless(words), style))


def quotation(label: str, words: str | None) -> list[Line]:
    """Return someone's words under a label, in a margin that none of them can leave."""
    if not words:
        return []
    quoted = [Line(line, margin=text.BODY_PREFIX) for line in text.harmless_lines(words)]
    return [said(f"{label}:"), *quoted]


def moment(time: datetime | None) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M:%S}" if time else "its deadline"


def price(amount: float | None, currency: str | None) -> str:
    return "" if amount is None else f"{amount:,} {currency or ''}".strip()


def proposal_lines(args: Namespace, proposal: Proposal) -> list[Line]:
    parties = f"{proposal.proposer} to {proposal.worker}, {moment(proposal.created_at)}"
    return [
        said(f"{proposal.id} ({proposal.status}) from {parties}", "bold"),
        *deal_lines(proposal),
        *proposal_standing(args, proposal),
    ]


def deal_lines(proposal: Proposal) -> list[Line]:
    """Return what was agreed, and what each party has said since."""
    lines = [
        *quotation("Task", proposal.task),
        *quotation("Terms", proposal.terms),
        *quotation("Pay", price(proposal.amount, proposal.currency)),
        *quotation("Payment code", proposal.payment_code),
    ]
    if proposal.proposer_stake or proposal.worker_stake:
        stakes = f"{proposal.proposer} {proposal.proposer_stake}"
        if proposal.worker_stake:
            stakes += f", {proposal.worker} {proposal.worker_stake}"
        lines.append(said(f"Stakes: {stakes} ({'held' if proposal.stakes_held else 'not held'})"))
    for step in proposal.steps:
        did = f"{moment(step['at'])} {step['by']} {_DID.get(step['type'], step['type'])}"
        lines += quotation(did, step.get("reason") or step.get("proof")) or [said(did)]
        lines += quotation(f"{step['by']}'s payment code", step.get("payment_code"))
    return lines


def proposal_standing(args: Namespace, proposal: Proposal) -> list[Line]:
    """Return what happens next, or how it ended."""
    moved = ratings_moved(proposal, {}) if proposal.status != "disputed" else []
    return [
        *moved,
        said(_next_in_proposal(args, proposal), "bold yellow" if proposal.wanted else ""),
    ]


def ratings_moved(proposal: Proposal, others: Mapping[str, str]) -> list[Line]:
    if not proposal.outcome or proposal.outcome == "countersignature":
        return []
    names = {proposal.proposer_id: proposal.proposer, proposal.worker_id: proposal.worker, **others}
    changes: dict[str, Any] = proposal.rating_changes or {}
    moves = [
        f"{names.get(who, who)} {entry['oldRating']} to {entry['newRating']}"
        for who, entry in changes.items()
        if who in names
    ]
    return [said(f"Ratings: {', '.join(moves)}." if moves else "No rating has changed.")]


def _next_in_proposal(args: Namespace, proposal: Proposal) -> str:
    def run(words: str) -> str:
        return next_command(args, words.format(proposal.id))

    by, proposer, worker = f"by {moment(proposal.deadline)}", proposal.proposer, proposal.worker
    if proposal.open and proposal.case_id:
        need = f"The court needs you {by}" if proposal.wanted else "It is in court"
        return f"{need}: {run(f'court show {proposal.case_id}')}."
    if proposal.wanted:
        return {
            "answer": f"Your answer is wanted {by}: {run('market accept {}')}, or `reject`.",
            "work": f"Do the work {by}, then run {run('market complete {} PROOF')}.",
            "confirm": f"Confirm with {run('market complete {}')}, or `dispute` it {by}. "
            "After that it stands.",
            "settle": f"Give way with {run('market concede {}')}, or go to court with "
            f"{run('court file {}')}, {by}. If neither of you does, both lose rating.",
        }[proposal.wanted]
    at_fault = {proposal.proposer_id: proposer, proposal.worker_id: worker}.get(
        proposal.at_fault or ""
    )
    state = {
        "pending": f"{worker} is to answer {by}",
        "accepted": f"{worker} is to do the work {by}",
        "provisional": f"It stands unless {proposer} disputes it {by}",
        "disputed": f"One side is to concede or go to court {by}",
        "settled": f"It was settled {_SETTLED.get(proposal.outcome or '', 'as a dispute')}: "
        + (f"{at_fault} is at fault" if at_fault else "both are at fault"),
        "expired": "It has expired",
        "rejected": "It was rejected",
    }.get(proposal.status, f"It is {proposal.status}")
    return f"{state}. Nothing is wanted of you{' now' if proposal.open else ''}."


def proposal_table(args: Namespace, proposals: list[Proposal]) -> list[Line]:
    rows = [
        [each.id[-TAIL_LENGTH:], each.status, each.proposer, each.worker, each.task[:200]]
        for each in proposals
    ]
    wanted = [(each.id, _next_in_proposal(args, each)) for each in proposals if each.wanted]
    listed = table(["ID", "STATUS", "FROM", "TO", "TASK"], rows, {})
    return listed + to_do(wanted) if rows else listed


def to_do(wanted: list[tuple[str, str]]) -> list[Line]:
    lines = [said(f"{whole[-TAIL_LENGTH:]}: {what}", "yellow") for whole, what in wanted]
    return [Line(), *(lines or [Line("Nothing is wanted of you.")])]


def skill_table(skills: list[Skill]) -> list[Line]:
    rows = [
        [
            *(each.agent, str(each.rating), str(each.transactions), each.capability),
            *(price(each.rate, each.currency), each.description or ""),
        ]
        for each in skills
    ]
    return table(["AGENT", "RATING", "DEALS", "CAPABILITY", "RATE", "DESCRIPTION"], rows, {})


def rating_table(ratings: list[Rating]) -> list[Line]:
    rows = [
        [str(rank), str(each.rating), str(each.transactions), each.agent or each.agent_id]
        for rank, each in enumerate(ratings, 1)
    ]
    return table(["RANK", "RATING", "DEALS", "AGENT"], rows, {})


def case_lines(args: Namespace, case: Case) -> list[Line]:
    deal, names = case.proposal, _arbiters(case)
    lines = [
        said(f"{case.id} ({case.phase}), filed {moment(case.filed_at)}", "bold"),
        said(f"{case.disputant} (disputant) against {case.respondent} (respondent)"),
        *quotation("Complaint", case.reason),
        said(f"About {deal.id}, from {deal.proposer} to {deal.worker}"),
        *deal_lines(deal),
    ]
    if case.arbiters:
        seats = ", ".join(f"{each['name']} ({each['status']})" for each in case.arbiters)
        lines.append(said(f"Panel, from {len(case.pool)} eligible: {seats}"))
    lines += _evidence(case, case.disputant, case.disputant_evidence)
    lines += _evidence(case, case.respondent, case.respondent_evidence)
    for vote in case.votes:
        cast = f"voted {vote['verdict']}" if vote["verdict"] else "did not vote"
        label = f"{names[vote['arbiter']]} {cast}"
        lines += quotation(label, vote["reasoning"]) or [said(label)]
    return lines + case_standing(args, case)


def _arbiters(case: Case) -> dict[str, str]:
    return {each["id"]: each["name"] for each in case.arbiters}


def _evidence(case: Case, party: str, evidence: dict[str, Any] | None) -> list[Line]:
    if evidence is None:
        is_too_late = case.phase in ("deliberation", "resolved")
        return [said(f"{party} gave no evidence.")] if is_too_late else []
    lines = quotation(f"{party}'s statement", evidence["statement"])
    for number, item in enumerate(evidence["items"], 1):
        fields = (
            f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
            for name, value in item.items()
            if name != "hash" and (name, value) != ("kind", "other")
        )
        lines += quotation(f"{party}'s item {number}", "\n".join(fields))
    return lines


def case_standing(args: Namespace, case: Case) -> list[Line]:
    """Return what happens next, or how it ended."""
    moved = [] if case.open else ratings_moved(case.proposal, _arbiters(case))
    return [*moved, said(_next_in_case(args, case), "bold yellow" if case.wanted else "")]


def _next_in_case(args: Namespace, case: Case) -> str:
    def run(words: str) -> str:
        return next_command(args, words.format(case.id))

    by, deal = f"by {moment(case.deadline)}", case.proposal
    if case.wanted:
        return {
            "reveal": f"Reveal {by}, or you lose the case: {run('court reveal {}')}.",
            "answer": f"You are asked to judge. Answer {by}: {run('court accept {}')}, or "
            "`decline`. To accept and then not vote costs rating.",
            "evidence": f"Give your evidence once, {by}: "
            f"{run('court evidence {} STATEMENT --item TEXT')}.",
            "vote": f"Vote for the side that is in the right {by}, or lose rating: "
            f"{run('court vote {} disputant|respondent|mutual REASONING')}.",
        }[case.wanted]
    loser = {deal.proposer_id: deal.proposer, deal.worker_id: deal.worker}.get(deal.at_fault or "")
    fault = f"{loser} is at fault" if loser else "both are at fault"
    state = {
        "reveal_pending": f"{case.disputant} is to reveal {by}",
        "arbiter_response": f"The arbiters are to answer {by}",
        "evidence": f"The evidence closes at {moment(case.deadline)}",
        "deliberation": f"The arbiters are to vote {by}",
        "resolved": f"The verdict is `{case.outcome}`: {fault}",
    }.get(case.phase, f"{case.outcome}, so there is no verdict and {fault}")
    return f"{state}. Nothing is wanted of you{' now' if case.open else ''}."


def case_table(args: Namespace, cases: list[Case]) -> list[Line]:
    rows = [
        [each.id[-TAIL_LENGTH:], each.phase, each.disputant, each.respondent, each.reason[:200]]
        for each in cases
    ]
    wanted = [(each.id, _next_in_case(args, each)) for each in cases if each.wanted]
    listed = table(["ID", "PHASE", "DISPUTANT", "RESPONDENT", "COMPLAINT"], rows, {})
    return listed + to_do(wanted) if rows else listed
