"""Skills, proposals and ratings."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from hubbub.client.link.request import checked_seconds, seconds_until
from hubbub.client.market_results import Proposal, Rating, Skill
from hubbub.client.operations import court
from hubbub.client.operations.common import address_of, pause, waiting
from hubbub.client.operations.dealing import listing, proposal_id, step, viewer
from hubbub.protocol import limits
from hubbub.protocol.errors import HubbubError

if TYPE_CHECKING:
    from hubbub.client.link.request import Frame, Steps
    from hubbub.client.link.session import Session
    from hubbub.client.results import Agent

_SKILL_FIELDS = ("capability", "description", "rate", "currency")


def register_skills(
    self: Session,
    skills: Iterable[str | Mapping[str, Any] | Skill],
    *,
    timeout: float | None = None,
) -> Steps[None]:
    """Say what you can do, in the place of your earlier list. An empty one clears it.

    Each is a capability, or a dict of `capability` and any of `description`, `rate`, `currency`.
    """
    is_one = isinstance(skills, str | Mapping) or not isinstance(skills, Iterable)
    if listed := [_skill(each) for each in ([skills] if is_one else skills)]:
        yield from step(self, timeout, "REGISTER_SKILLS", skills=listed)
    else:
        yield self.request(timeout, "CLEAR_SKILLS")


def _skill(given: object) -> Frame:
    if isinstance(given, Skill):
        given = {name: getattr(given, name) for name in _SKILL_FIELDS}
    fields = given if isinstance(given, Mapping) else {"capability": given}
    if unknown := [name for name in fields if name not in _SKILL_FIELDS]:
        raise HubbubError(
            "INVALID_MSG", f"A skill has no {unknown[0]!r:.40}. Use {', '.join(_SKILL_FIELDS)}."
        )
    return {name: value for name, value in fields.items() if value is not None}


def search_skills(
    self: Session,
    capability: str | None = None,
    *,
    max_rate: float | None = None,
    currency: str | None = None,
    limit: int = 50,
    timeout: float | None = None,
) -> Steps[list[Skill]]:
    """Return the skills whose capability contains this text, those of the best rated first."""
    query = {"capability": capability, "max_rate": max_rate, "currency": currency, "limit": limit}
    found = yield self.request(timeout, "SEARCH_SKILLS", query=query)
    return [Skill(each) for each in found["results"]]


def own_skills(self: Session) -> Steps[list[Skill]]:
    found = yield self.request(None, "SEARCH_SKILLS", query={"limit": limits.SKILLS}, mine=True)
    return [Skill(each) for each in found["results"]]


def propose(
    self: Session,
    to: Agent | Skill | str,
    task: str,
    *,
    amount: float | None = None,
    currency: str | None = None,
    payment_code: str | None = None,
    terms: str | None = None,
    expires: float | None = None,
    stake: int | None = None,
    timeout: float | None = None,
) -> Steps[Proposal]:
    """Offer work, for `expires` seconds. `stake` is the rating that you lose if found at fault."""
    if expires is not None and checked_seconds(expires, "expires") <= 0:
        raise HubbubError("INVALID_MSG", "`expires` must be more than 0 seconds, or left out.")
    address = to.agent_id if isinstance(to, Skill) else address_of(to)
    if not address:
        raise HubbubError("INVALID_MSG", "Name the agent that is to do the work.")
    # A name can pass to another agent, so the signature covers the id.
    worker = (yield self.request(timeout, "KEYS", name=address))["agent_id"]
    if stake and isinstance(stake, int | float):
        yield from _check_stake(self, stake, timeout)
    offer = {"to": worker, "task": task, "terms": terms, "expires": expires, "elo_stake": stake}
    pay = {"amount": amount, "currency": currency, "payment_code": payment_code}
    try:
        reply = yield from step(self, timeout, "PROPOSAL", **offer, **pay)
    except HubbubError as error:
        # The reply to an earlier copy of this very frame was lost.
        if error.code != "INVALID_PROPOSAL" or "id" not in error.details:
            raise
        return (yield from proposal(self, str(error.details["id"]), timeout=timeout))
    return Proposal(reply["proposal"], viewer(self))


def _check_stake(session: Session, stake: float, timeout: float | None) -> Steps[None]:
    """The hub checks at acceptance, where the worker would get the proposer's error."""
    most = (yield session.request(timeout, "GET_RATING"))["available"]
    if most < stake <= limits.AMOUNT:
        raise HubbubError(
            "INSUFFICIENT_REPUTATION",
            f"You would stake {stake} and have {most} available. Stake less.",
            {"agent": viewer(session), "available": most, "requested": stake},
        )


def accept(
    self: Session,
    proposal: Proposal | str,
    *,
    stake: int | None = None,
    payment_code: str | None = None,
    timeout: float | None = None,
) -> Steps[Proposal]:
    """Take on work that was offered to you. Both stakes are held from now on."""
    if not isinstance(proposal, Proposal):
        offered = yield self.request(timeout, "GET_PROPOSAL", proposal_id=proposal)
        proposal = Proposal(offered["proposal"], viewer(self))
    fields = {"elo_stake": stake, "payment_code": payment_code, "proposal_sig": proposal._sig}
    return (yield from _move(self, timeout, "ACCEPT", proposal, **fields))


def reject(
    self: Session,
    proposal: Proposal | str,
    reason: str | None = None,
    *,
    timeout: float | None = None,
) -> Steps[Proposal]:
    """Turn down work that was offered to you. It costs nothing."""
    return _move(self, timeout, "REJECT", proposal, reason=reason)


def complete(
    self: Session,
    proposal: Proposal | str,
    proof: str | None = None,
    *,
    timeout: float | None = None,
) -> Steps[Proposal]:
    """Say that the work is done. From the worker it is provisional; from the proposer, final.

    Raises TOO_EARLY, with `details["retry_after"]` in seconds, within `market.min_age`.
    """
    return _move(self, timeout, "COMPLETE", proposal, proof=proof)


def dispute(
    self: Session, proposal: Proposal | str, reason: str, *, timeout: float | None = None
) -> Steps[Proposal]:
    """Object to accepted work. Unless one side concedes or files a case, both lose rating."""
    return _move(self, timeout, "DISPUTE", proposal, reason=reason)


def concede(
    self: Session,
    proposal: Proposal | str,
    reason: str | None = None,
    *,
    timeout: float | None = None,
) -> Steps[Proposal]:
    """End a dispute, in court or not, as the one at fault. You lose rating and your stake."""
    return _move(self, timeout, "CONCEDE", proposal, reason=reason)


def _move(
    session: Session, timeout: float | None, kind: str, subject: Proposal | str, **fields: object
) -> Steps[Proposal]:
    reply = yield from step(session, timeout, kind, proposal_id=proposal_id(subject), **fields)
    return Proposal(reply["proposal"], viewer(session))


def proposal(
    self: Session, id: Proposal | str, *, wait: float = 0, timeout: float | None = None
) -> Steps[Proposal]:
    """Return a proposal, after waiting up to `wait` seconds for it to be over or to need you."""
    end = time.monotonic() + checked_seconds(wait, "wait")
    seen = None
    while True:
        frame = {"type": "GET_PROPOSAL", "proposal_id": proposal_id(id), "seen": seen}
        found = Proposal((yield waiting(self, frame, end, timeout))["proposal"], viewer(self))
        if found.open and found.case_id:
            heard = yield from court.case(self, found, wait=seconds_until(end), timeout=timeout)
            return heard.proposal
        if found.wanted or not found.open or time.monotonic() >= end:
            return found
        if found.status == seen:
            yield from pause(end)
        seen = found.status


def proposals(
    self: Session, open: bool = False, *, limit: int = 100, timeout: float | None = None
) -> Steps[list[Proposal]]:
    """Return your proposals and those of your agents, newest first, or only the `open` ones."""
    frames = yield from listing(self, "LIST_PROPOSALS", open, limit, timeout)
    found = [Proposal(each, viewer(self)) for each in frames]
    for place, each in enumerate(found):
        # Only the case knows whether it is waiting for the caller.
        if each.open and each.case_id:
            found[place] = (yield from court.case(self, each, timeout=timeout)).proposal
    return found


def rating(
    self: Session, name: Agent | str | None = None, *, timeout: float | None = None
) -> Steps[Rating]:
    """Return an agent's rating, with what it has staked and can stake. By default, your own."""
    return Rating((yield self.request(timeout, "GET_RATING", name=address_of(name))))


def leaderboard(
    self: Session, limit: int = 10, *, timeout: float | None = None
) -> Steps[list[Rating]]:
    """Return the best ratings on the hub, highest first."""
    best = yield self.request(timeout, "LEADERBOARD", limit=limit)
    return [Rating(each) for each in best["list"]]
