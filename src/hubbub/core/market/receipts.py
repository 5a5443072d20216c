"""The append-only record of every outcome, with the signatures that led to it."""

import json
from collections.abc import Iterable

from hubbub.core import directory
from hubbub.core.market import deeds, records
from hubbub.core.market.records import Proposal
from hubbub.core.sessions import Session
from hubbub.core.state import Agent, State
from hubbub.protocol import js, limits, signing
from hubbub.protocol.codec import Frame
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.market_frames import ListReceipts

_SIGNED_STEPS = ("PROPOSAL", "ACCEPT", "COMPLETE", "DISPUTE", "DISPUTE_INTENT", "CONCEDE")


def issue(
    state: State, proposal: Proposal, kind: str, frame: Frame, arbiters: Iterable[Agent] = ()
) -> None:
    """Append a receipt: agentchat's `frame`, and all that an outsider needs to check it."""
    types = (*_SIGNED_STEPS, "ARBITER_VOTE") if kind == "verdict" else _SIGNED_STEPS
    steps = deeds.of(state, proposal.number, *types)
    receipt = {
        **frame,
        "kind": kind,
        "hub": state.hub_id(),
        **{name: proposal.offer[name] for name in ("task", "amount", "currency")},
        "signatures": [
            {"agent": directory.agent(state, each.agent).address, **each.proof} for each in steps
        ],
        "stored_at": state.now,
    }
    proposal.receipt = append(state, receipt, [*records.parties(state, proposal), *arbiters])
    records.save(state, proposal)


def append(state: State, receipt: Frame, subjects: Iterable[Agent], outside: bool = False) -> int:
    number = state.insert(
        "INSERT INTO receipts VALUES (NULL, ?, ?, ?)", digest(receipt), outside, json.dumps(receipt)
    )
    changes = {} if outside else receipt.get("rating_changes") or {}
    for who in subjects:
        rating = changes.get(who.address, {}).get("newRating")
        state.change(
            "INSERT INTO receipt_subjects VALUES (?, ?, ?, ?)",
            who.number,
            number,
            state.now,
            rating,
        )
    return number


def digest(receipt: Frame) -> str:
    return signing.digest(js.stringify(receipt, sort_keys=True))


def load(state: State, number: int) -> Frame:
    receipt: Frame = json.loads(
        state.value("SELECT receipt FROM receipts WHERE number = ?", number)
    )
    return receipt


def listing(state: State, session: Session, request: ListReceipts) -> Frame:
    me = directory.agent(state, session.agent)
    if request.all and (session.remote or me.kind != "person"):
        raise HubbubError(
            "NOT_ALLOWED", "Only a person on the hub's machine gets every receipt. Ask for yours."
        )
    query = "SELECT number FROM receipts WHERE number > ? ORDER BY number LIMIT ?"
    mine = "SELECT receipt FROM receipt_subjects WHERE agent = ? AND receipt > ? ORDER BY 1 LIMIT ?"
    page = (request.after, request.limit + 1)
    if request.all:
        numbers = state.column(query, *page)
    else:
        family = directory.with_owned(state, me)
        numbers = sorted({n for each in family for n in state.column(mine, each, *page)})
    listed: list[Frame] = []
    size = 0
    for number in numbers[: request.limit]:
        if size < limits.PAGE_BYTES:
            query = "SELECT outside, receipt FROM receipts WHERE number = ?"
            outside, text = state.db.execute(query, (number,)).fetchone()
            size += len(text)
            listed.append({"number": number, "outside": bool(outside), "receipt": json.loads(text)})
    return {"type": "RECEIPTS", "list": listed, "more": len(listed) < len(numbers)}
