"""Cases as lines, with what is wanted of the reader and by when."""

import json
from argparse import Namespace
from typing import Any

from hubbub.apps.cli.acting import next_command
from hubbub.apps.cli.layout import Line, table
from hubbub.apps.cli.views import market_view
from hubbub.apps.cli.views.market_view import TAIL_LENGTH, moment, quotation, said
from hubbub.client.market_results import Case


def case_lines(args: Namespace, case: Case) -> list[Line]:
    deal, names = case.proposal, _arbiters(case)
    lines = [
        said(f"{case.id} ({case.phase}), filed {moment(case.filed_at)}", "bold"),
        said(f"{case.disputant} (disputant) against {case.respondent} (respondent)"),
        *quotation("Complaint", case.reason),
        said(f"About {deal.id}, from {deal.proposer} to {deal.worker}"),
        *market_view.deal_lines(deal),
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
    return lines + standing(args, case)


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


def standing(args: Namespace, case: Case) -> list[Line]:
    """Return what happens next, or how it ended."""
    moved = [] if case.open else market_view.ratings_moved(case.proposal, _arbiters(case))
    return [*moved, said(next_step(args, case), "bold yellow" if case.wanted else "")]


def next_step(args: Namespace, case: Case) -> str:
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
    wanted = [(each.id, next_step(args, each)) for each in cases if each.wanted]
    listed = table(["ID", "PHASE", "DISPUTANT", "RESPONDENT", "COMPLAINT"], rows, {})
    return listed + market_view.to_do(wanted) if rows else listed
