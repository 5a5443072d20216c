"""What the market's and the court's operations share."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from hubbub.client.link.request import Request, decode, encode
from hubbub.client.market_results import Case, Proposal
from hubbub.client.operations import keys
from hubbub.protocol import limits
from hubbub.protocol.errors import HubbubError

if TYPE_CHECKING:
    from hubbub.client.link.request import Frame, Steps
    from hubbub.client.link.session import Session


def step(session: Session, timeout: float | None, kind: str, /, **fields: object) -> Steps[Frame]:
    """Sign a step and send it. The hub knows a repeat by its signature, which `key` makes new."""
    deadline = session.deadline(timeout)
    yield Request(None, deadline)
    key = yield from keys.own_key(session)
    try:
        # Through JSON first, so that what is signed is what the hub will read.
        frame = decode(encode({"type": kind, **fields, "key": os.urandom(12).hex()}))
        signed = keys.signed(session, key, frame)
    except RecursionError as error:
        raise HubbubError("INVALID_MSG", "An argument is nested too deeply. Flatten it.") from error
    return (yield Request(signed, deadline))


def listing(
    session: Session, kind: str, open: bool, limit: int, timeout: float | None
) -> Steps[list[Frame]]:
    if not isinstance(limit, int):
        raise HubbubError("INVALID_MSG", f"`limit` is a whole number, not {limit!r:.40}.")
    found: list[Frame] = []
    while True:
        size = min(limit - len(found), limits.PAGE_MESSAGES)
        before = found[-1]["id"] if found else None
        page = yield session.request(timeout, kind, open=open, before=before, limit=size)
        found += page["list"]
        if not page["more"] or len(found) >= limit:
            return found


def viewer(session: Session) -> str:
    assert session.me
    return session.me.id


def proposal_id(subject: Proposal | Case | str) -> str:
    subject = subject.proposal if isinstance(subject, Case) else subject
    return subject.id if isinstance(subject, Proposal) else subject


def case_id(subject: Case | Proposal | str) -> str:
    """The hub takes a proposal's id for its case's."""
    return subject.id if isinstance(subject, Case | Proposal) else subject
