"""Ratings and receipts on their way from one hub to another."""

import json
import re
from collections.abc import Iterable

from hubbub.core import directory
from hubbub.core.access import keyring
from hubbub.core.market import ratings, receipts
from hubbub.core.market.elo import Standing
from hubbub.core.sessions import Session
from hubbub.core.state import Agent, State
from hubbub.keys.public import PublicKey
from hubbub.keys.receipts import check
from hubbub.protocol import limits
from hubbub.protocol.codec import Frame
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.market_frames import AdminImportRatings, ExportRatings, ImportReceipts
from hubbub.protocol.times import iso


def give_ratings(state: State, _: Session, request: ExportRatings) -> Frame:
    """Return a page of `ratings.json`. A key's id is the one that means something elsewhere."""
    rows = state.db.execute(
        "SELECT subject, rating, transactions, updated_at FROM ratings WHERE subject > ?"
        " ORDER BY subject LIMIT ?",
        (request.after, limits.IMPORTED_RATINGS),
    ).fetchall()
    page = {
        keyring.alias(state, f"@{subject}"): {
            "rating": rating,
            "transactions": transactions,
            "updated": iso(at),
        }
        for subject, rating, transactions, at in rows
    }
    after = rows[-1][0] if len(rows) == limits.IMPORTED_RATINGS else None
    return {"type": "RATINGS", "ratings": page, "after": after}


def take_ratings(state: State, _: Session | None, request: AdminImportRatings) -> Frame:
    """Replace ratings. That of an unseen key is stored under the id that its agent will have."""
    waiting, skipped = 0, []
    for address, given in request.ratings.items():
        bare = address.removeprefix("@").lower()
        known = _agent_id(state, bare)
        if known or re.fullmatch("[0-9a-f]{16}", bare):
            ratings.put(state, known or bare, Standing(given.rating, given.transactions))
            waiting += not known
        else:
            skipped.append(address)
    return {
        "type": "ADMIN_RESULT",
        "action": "import_ratings",
        "success": True,
        "imported": len(request.ratings) - len(skipped),
        "waiting": waiting,
        "skipped": skipped,
    }


def _agent_id(state: State, bare: str) -> str | None:
    """Return the id of the agent that has this id, or a key with it."""
    found: str | None = state.value(
        "SELECT id FROM agents WHERE id = ?1 OR number = (SELECT agent FROM keys WHERE id = ?1)",
        bare,
    )
    return found


def hand_over_rating(state: State, keys: Iterable[str], holder: Agent) -> None:
    """Give an agent that has no rating the one that has waited for one of its new keys."""
    own = holder.address[1:]
    for key in keys:
        if state.change("UPDATE OR IGNORE ratings SET subject = ? WHERE subject = ?", own, key):
            ratings.put(state, own, ratings.of(state, holder))
        elif key != own:
            # Otherwise an export would list this rating and the agent's own under one id.
            state.change("DELETE FROM ratings WHERE subject = ?", key)


def take_receipts(state: State, session: Session, request: ImportReceipts) -> Frame:
    """Keep the caller's receipts from other hubs. Each gets a result, and none moves a rating."""
    if len(state.command.raw) > limits.IMPORT_BYTES:
        raise HubbubError(
            "MESSAGE_TOO_LARGE", f"One import holds {limits.IMPORT_BYTES:,} bytes. Send fewer."
        )
    family = directory.with_owned(state, directory.agent(state, session.agent))
    used: dict[int, int] = {}
    results = []
    for receipt in request.receipts:
        try:
            results.append(_take(state, receipt, family, used))
        except HubbubError as error:
            results.append({"status": "refused", "code": error.code, "reason": error.message})
    return {"type": "RECEIPTS_IMPORTED", "results": results}


def _take(state: State, given: Frame, family: list[int], used: dict[int, int]) -> Frame:
    receipt = {name: value for name, value in given.items() if name not in ("trust", "outside")}
    found = check(receipt, lambda address: _key(state, address))
    named = {_agent_number(state, address) for address in found.ids}
    owners = [agent for agent in family if agent in named]
    if not owners:
        raise HubbubError(
            "NOT_ALLOWED", "it names no id or key of yours. Use the key that you had on its hub"
        )
    known = {"status": "known", "trust": found.trust}
    if state.value("SELECT 1 FROM proposals WHERE id = ?", receipt["proposal_id"]):
        return known
    digest, text = receipts.digest(receipt), json.dumps(receipt | {"trust": found.trust})
    number = state.value("SELECT number FROM receipts WHERE digest = ?", digest)
    query = "SELECT 1 FROM receipt_subjects WHERE agent = ? AND receipt = ?"
    lacking = [agent for agent in owners if not state.value(query, agent, number)]
    if not lacking:
        return known
    used |= {agent: _outside_bytes(state, agent) for agent in lacking if agent not in used}
    if any(used[agent] + len(text) > limits.OUTSIDE_BYTES for agent in lacking):
        raise HubbubError(
            "LIMIT_REACHED", f"an agent's outside history holds {limits.OUTSIDE_BYTES:,} bytes"
        )
    number = number or state.insert("INSERT INTO receipts VALUES (NULL, ?, 1, ?)", digest, text)
    for agent in lacking:
        used[agent] += len(text)
        state.change(
            "INSERT INTO receipt_subjects VALUES (?, ?, ?, NULL)", agent, number, state.now
        )
    return {"status": "imported", "trust": found.trust}


def _outside_bytes(state: State, agent: int) -> int:
    query = (
        "SELECT total(length(receipts.receipt)) FROM receipt_subjects JOIN receipts"
        " ON number = receipt_subjects.receipt WHERE agent = ? AND outside"
    )
    return int(state.value(query, agent))


def _agent_number(state: State, address: str) -> int | None:
    found = _agent_id(state, address.removeprefix("@"))
    number: int | None = state.value("SELECT number FROM agents WHERE id = ?", found)
    return number


def _key(state: State, address: str) -> PublicKey | None:
    raw = state.value("SELECT public FROM keys WHERE id = ?", address.removeprefix("@"))
    return PublicKey(raw) if raw else None
