"""Finding the offers that wait for an answer. They are mail, so any process of an agent can."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from hubbub.client.results import Message
from hubbub.client.transfer import bounds, steps
from hubbub.client.transfer.end import GONE, End, call
from hubbub.client.transfer.results import Offer
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.names import TRANSFER_ID
from hubbub.protocol.next_steps import step

if TYPE_CHECKING:
    from hubbub.client.link.request import Steps
    from hubbub.client.link.session import Session

PAGE = 100
MOST_LISTED = 100
MOST_SEARCHED = 2000


def pending(session: Session, deadline: float) -> Steps[list[Offer]]:
    """Return the newest offers whose senders still wait, oldest first."""
    found = []
    for offer in (yield from _unanswered(session, "", deadline))[-MOST_LISTED:]:
        end = End(session, "receive", offer.sender_id, offer.id, 0)
        try:
            yield from end.ask("look", deadline)
        except HubbubError as error:
            if error.code not in GONE:
                raise
        if end.peer_is_there:
            found.append(offer)
    return found


def find(session: Session, tid: str) -> Steps[Offer]:
    if isinstance(tid, str) and re.fullmatch(TRANSFER_ID, tid):
        for offer in (yield from _unanswered(session, tid, session.deadline(None))):
            if offer.id == tid:
                return offer
    raise not_found(tid, "It may be answered already, or more than 30 minutes old")


def not_found(tid: str, reason: str) -> HubbubError:
    advice = step("list_offers") + " lists those that are."
    return HubbubError("OFFER_NOT_FOUND", f"No offer {tid!r:.70} is waiting. {reason}. " + advice)


def _unanswered(session: Session, tid: str, deadline: float) -> Steps[list[Offer]]:
    states: dict[tuple[str, str], str] = {}
    offers: dict[tuple[str, str], Offer] = {}
    for message in reversed((yield from _recent(session, tid, deadline))):
        me = session.me and session.me.id
        if message.to_id == me and (offer := steps.offer_in(message)):
            if message.state != "withdrawn":
                offers.setdefault((offer.sender_id, offer.id), offer)
        elif message.sender_id == me and (step := steps.parsed(message.body)):
            key = message.to_id, step["tid"]
            state = states.get(key, "offered")
            states[key] = steps.LIFECYCLE.get((state, step["_ft"]), state)
    return [offer for key, offer in offers.items() if states.get(key, "offered") == "offered"]


def _recent(session: Session, tid: str, deadline: float) -> Steps[list[Message]]:
    """Return the mail that may be steps and is young enough, by the hub's clock. Newest first."""
    query = {"type": "SEARCH", "query": f"_ft tid {tid}", "limit": PAGE}
    found: list[Message] = []
    for _ in range(MOST_SEARCHED // PAGE):
        page = yield from call(session, query, deadline)
        since = page["ts"] - bounds.OFFER_SECONDS * 1000
        young = [Message(frame) for frame in page["messages"] if frame["ts"] > since]
        found += (message for message in young if steps.parsed(message.body))
        if not page["more"] or len(young) < len(page["messages"]):
            break
        query = query | {"before": young[-1].id}
    return found
