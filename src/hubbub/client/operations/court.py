"""Cases: filing one, sitting on one, and following one."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from hubbub.client.link.request import checked_seconds
from hubbub.client.link.session import UNREACHABLE, Session
from hubbub.client.market_results import Case, Proposal
from hubbub.client.operations.common import pause, waiting
from hubbub.client.operations.dealing import case_id, listing, proposal_id, step, viewer
from hubbub.client.trust import nonces
from hubbub.protocol.errors import HubbubError

if TYPE_CHECKING:
    from hubbub.client.link.request import Steps

# After any other failure the intent may be on record, so its nonce is kept.
_REFUSALS = (
    *("DISPUTE_ALREADY_EXISTS", "INVALID_MSG", "INVALID_PROPOSAL", "MESSAGE_TOO_LARGE"),
    *("NO_PANEL", "NOT_PROPOSAL_PARTY", "PROPOSAL_NOT_FOUND"),
)


def file_case(
    self: Session,
    proposal: Proposal | str,
    reason: str,
    *,
    reveal: bool = True,
    anyway: bool = False,
    timeout: float | None = None,
) -> Steps[Case]:
    """Take a proposal to court: commit to a nonce, then `reveal` it, which draws the panel.

    A filer who does not reveal by the case's `deadline` loses. The nonce is saved in the home
    first, so after a crash or a failure, call this again or call `reveal`.

    With too few eligible arbiters both parties would lose at once, so it fails with NO_PANEL
    unless `anyway` is true.
    """
    commitment = nonces.make(self.home)
    intent = {"proposal_id": proposal_id(proposal), "reason": reason, "commitment": commitment}
    try:
        filed = yield from _move(self, timeout, "DISPUTE_INTENT", **intent, need_panel=not anyway)
    except HubbubError as error:
        if error.code not in _REFUSALS:
            raise _unfinished(error, proposal) from error
        nonces.forget(self.home, commitment)
        if error.code != "DISPUTE_ALREADY_EXISTS":
            raise
        filed = yield from case(self, proposal, timeout=timeout)
        if filed.wanted != "reveal":
            raise
    try:
        return (yield from _reveal(self, filed, None, timeout)) if reveal else filed
    except HubbubError as error:
        raise _unfinished(error, proposal) from error


def _unfinished(error: HubbubError, proposal: Proposal | str) -> HubbubError:
    if error.code not in UNREACHABLE:
        return error
    advice = (
        f"The case about {proposal_id(proposal)} may be filed but not revealed, which loses it. "
        "File it again as soon as you can."
    )
    return HubbubError(error.code, f"{error.message} {advice}", error.details)


def reveal(
    self: Session,
    proposal: Proposal | Case | str,
    nonce: str | None = None,
    *,
    timeout: float | None = None,
) -> Steps[Case]:
    """Finish a filing with the nonce saved in the home, or with this one. Not to do so loses."""
    filed = yield from case(self, proposal, timeout=timeout)
    return (yield from _reveal(self, filed, nonce, timeout))


def _reveal(session: Session, filed: Case, nonce: str | None, timeout: float | None) -> Steps[Case]:
    if filed.disputant_id != viewer(session):
        raise HubbubError(
            "DISPUTE_NOT_PARTY", f"Only {filed.disputant}, who filed {filed.id}, reveals."
        )
    if not filed.nonce or nonce not in (None, filed.nonce):
        nonce = nonces.find(session.home, filed.commitment) if nonce is None else nonce
        if nonce is None:
            raise HubbubError(
                "DISPUTE_COMMITMENT_MISMATCH",
                f"{session.home.file(nonces.FOLDER)} has no nonce for {filed.id}. Reveal from the "
                "home that filed it, or give the nonce. If it is not revealed in time, you lose.",
            )
        fields = {"proposal_id": filed.proposal.id, "nonce": nonce}
        filed = yield from _move(session, timeout, "DISPUTE_REVEAL", **fields)
    nonces.forget(session.home, filed.commitment)
    return filed


def give_evidence(
    self: Session,
    case: Case | Proposal | str,
    statement: str,
    items: Iterable[str | Mapping[str, Any]] = (),
    *,
    timeout: float | None = None,
) -> Steps[Case]:
    """Put your side, once. An item is a text, or a dict such as `kind`, `label` and `value`."""
    is_one = isinstance(items, str | Mapping) or not isinstance(items, Iterable)
    listed = [_item(each) for each in ([items] if is_one else items)]
    fields = {"dispute_id": case_id(case), "statement": statement, "items": listed}
    return (yield from _move(self, timeout, "EVIDENCE", **fields))


def _item(given: object) -> Mapping[str, Any]:
    if not isinstance(given, Mapping):
        return {"kind": "other", "value": given}
    if "hash" in given:
        raise HubbubError(
            "INVALID_MSG", "The court puts its own `hash` on an item. Call yours `sha256`."
        )
    return dict(given)


def arbitrate(
    self: Session,
    case: Case | str,
    accept: bool,
    reason: str | None = None,
    *,
    timeout: float | None = None,
) -> Steps[Case]:
    """Take a seat on a panel, or decline it with a `reason`. To sit and not vote costs rating."""
    if accept:
        return _move(self, timeout, "ARBITER_ACCEPT", dispute_id=case_id(case))
    return _move(self, timeout, "ARBITER_DECLINE", dispute_id=case_id(case), reason=reason)


def vote(
    self: Session, case: Case | str, verdict: str, reasoning: str, *, timeout: float | None = None
) -> Steps[Case]:
    """Say who is in the right: "disputant", "respondent", or "mutual" if both are at fault."""
    fields = {"dispute_id": case_id(case), "verdict": verdict, "reasoning": reasoning}
    return _move(self, timeout, "ARBITER_VOTE", **fields)


def _move(session: Session, timeout: float | None, kind: str, **fields: object) -> Steps[Case]:
    reply = yield from step(session, timeout, kind, **fields)
    return Case(reply["case"], viewer(session))


def case(
    self: Session, id: Case | Proposal | str, *, wait: float = 0, timeout: float | None = None
) -> Steps[Case]:
    """Return a case, after waiting up to `wait` seconds for it to be over or to need you."""
    end = time.monotonic() + checked_seconds(wait, "wait")
    seen = None
    while True:
        frame = {"type": "GET_CASE", "dispute_id": case_id(id), "seen": seen}
        found = Case((yield waiting(self, frame, end, timeout))["case"], viewer(self))
        if found.wanted or not found.open or time.monotonic() >= end:
            return found
        if found.phase == seen:
            yield from pause(end)
        seen = found.phase


def cases(
    self: Session, open: bool = False, *, limit: int = 100, timeout: float | None = None
) -> Steps[list[Case]]:
    """Return the cases that you or your agents are in, newest first, or only the `open` ones."""
    frames = yield from listing(self, "LIST_CASES", open, limit, timeout)
    return [Case(each, viewer(self)) for each in frames]
