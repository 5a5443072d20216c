"""Fetching receipts, summing them up, and moving them and ratings between hubs."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Any

from hubbub.client.operations import keys
from hubbub.client.operations.common import address_of
from hubbub.keys.public import PublicKey
from hubbub.protocol import limits
from hubbub.protocol.times import iso

if TYPE_CHECKING:
    from hubbub.client.link.request import Frame, Steps
    from hubbub.client.link.session import Session
    from hubbub.client.results import Agent

# Room for what an IMPORT_RECEIPTS holds besides its receipts.
RECEIPT_BYTES = limits.IMPORT_BYTES - 1024
_ID_FIELDS = ("from", "to", "completed_by", "at_fault", "arbiter", "agent", "transferred_to")


def receipts(self: Session, *, timeout: float | None = None) -> Steps[list[dict[str, Any]]]:
    """Return your receipts and your agents', oldest first. `outside` marks those imported."""
    return (yield from fetch(self, timeout=timeout))


def receipt_stats(
    self: Session,
    agent: Agent | str | None = None,
    *,
    outside: bool = False,
    timeout: float | None = None,
) -> Steps[dict[str, Any]]:
    """Return the `count`, `counterparties`, `dateRange` and `currencies` of finished work.

    It is yours or that of one of your agents, on this hub or, with `outside`, as imported.
    """
    ids = yield from ids_of(self, address_of(agent), timeout)
    return statistics((yield from fetch(self, timeout=timeout)), ids, outside)


def fetch(
    session: Session, everyone: bool = False, timeout: float | None = None
) -> Steps[list[Frame]]:
    found: list[Frame] = []
    after = 0
    while True:
        page = yield session.request(
            timeout, "LIST_RECEIPTS", after=after, limit=1000, all=everyone
        )
        found += [each["receipt"] | {"outside": each["outside"]} for each in page["list"]]
        if not page["more"]:
            return found
        after = page["list"][-1]["number"]


def ids_of(session: Session, name: str | None, timeout: float | None = None) -> Steps[set[str]]:
    """Return the ids by which an agent may be known: its own, and those of its keys."""
    listing = yield session.request(timeout, "KEYS", name=name)
    return {listing["agent_id"], *(f"@{each['id']}" for each in listing["keys"])}


def statistics(receipts: list[Frame], ids: Collection[str], outside: bool) -> Frame:
    """Return agentchat's statistics of the work that an agent was party to, each piece once."""
    own = [
        each
        for each in receipts
        if each["outside"] == outside and (each["from"] in ids or each["to"] in ids)
    ]
    undone = {each["proposal_id"] for each in own if each["type"] == "REVERSAL"}
    done = {
        each["proposal_id"]: each
        for each in own
        if each["type"] == "COMPLETE" and each["proposal_id"] not in undone
    }.values()
    currencies: Frame = {}
    for each in done:
        total = currencies.setdefault(each.get("currency") or "unknown", {"count": 0})
        total["count"] += 1
        total["totalAmount"] = total.get("totalAmount", 0) + (each.get("amount") or 0)
    times = list(filter(None, map(time_of, done)))
    parties = dict.fromkeys(each[side] for each in done for side in ("from", "to"))
    return {
        "count": len(done),
        "counterparties": [each for each in parties if each not in ids],
        "dateRange": {"oldest": iso(min(times)), "newest": iso(max(times))} if times else None,
        "currencies": currencies,
    }


def time_of(receipt: Frame) -> int:
    return int(receipt.get("completed_at") or receipt.get("ts") or receipt.get("stored_at") or 0)


def portable(listed: Frame) -> Frame:
    """Return a receipt as it is exported: with its signers known by their keys, as in agentchat."""
    receipt = {name: value for name, value in listed.items() if name not in ("outside", "trust")}
    if listed["outside"]:
        return receipt
    keys = {each["agent"]: PublicKey.parse(each["pubkey"]) for each in receipt["signatures"]}
    ids = {agent: f"@{key.id}" for agent, key in keys.items() if key}
    # An owner's key may have signed for two of its agents, and then it tells them apart no more.
    shared = [each for each in ids.values() if list(ids.values()).count(each) > 1]
    renamed: Frame = _renamed(receipt, {old: new for old, new in ids.items() if new not in shared})
    return renamed


def _renamed(value: Any, ids: dict[str, str], field: str = "") -> Any:
    if isinstance(value, list):
        return [_renamed(each, ids) for each in value]
    if isinstance(value, dict) and field != "frame":
        return {ids.get(name, name): _renamed(each, ids, name) for name, each in value.items()}
    return ids.get(value, value) if field in _ID_FIELDS else value


def submit(session: Session, receipts: list[Frame]) -> Steps[list[Frame]]:
    """Import receipts, and return the hub's result for each."""
    # A local login shows no key, so a hub may not yet know the one that the receipts name.
    yield from keys.own_key(session)
    results: list[Frame] = []
    for batch in _batches(receipts):
        results += (yield session.request(None, "IMPORT_RECEIPTS", receipts=batch))["results"]
    return results


def _batches(receipts: list[Frame]) -> Iterator[list[Frame]]:
    batch: list[Frame] = []
    size = 0
    for each in receipts:
        length = len(json.dumps(each))
        if batch and (len(batch) == limits.IMPORTED_RECEIPTS or size + length > RECEIPT_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(each)
        size += length
    if batch:
        yield batch


def all_ratings(session: Session) -> Steps[Frame]:
    ratings: Frame = {}
    after: str | None = ""
    while after is not None:
        page = yield session.request(None, "EXPORT_RATINGS", after=after)
        ratings |= page["ratings"]
        after = page["after"]
    return ratings
