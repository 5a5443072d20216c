"""The keys that each agent holds, and has held."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from hubbub.core import directory
from hubbub.core.state import Agent, State
from hubbub.keys import public
from hubbub.keys.public import PublicKey
from hubbub.protocol import limits
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.next_steps import step


class Offer(NamedTuple):
    """A key that a client presents, and what the hub knows of it."""

    key: PublicKey
    # The keys that its rotations lead through, from the last that the hub knows to itself.
    line: list[PublicKey]
    rotations: Sequence[dict[str, str]]
    holder: Agent | None


def parse(pem: str) -> PublicKey:
    if key := PublicKey.parse(pem):
        return key
    advice = step("export_key") + " prints one."
    raise HubbubError("INVALID_KEY", "`pubkey` is not an Ed25519 key in PEM. " + advice)


def offered(state: State, pem: str, rotations: Sequence[dict[str, str]] = ()) -> Offer:
    """Look a key up, or the newest of its forerunners. Refuse it if that one has ended."""
    key = parse(pem)
    line = [key] if _row(state, key) else public.lineage(key, rotations)
    if not line:
        raise HubbubError("INVALID_KEY", "The rotations do not lead to this key. Restore its file.")
    for place, each in reversed(list(enumerate(line))):
        if row := _row(state, each):
            if row[1] != "current":
                raise ended(each.id, row[1])
            return Offer(key, line[place:], rotations, directory.agent(state, row[0]))
    return Offer(key, line, rotations, None)


def ended(key: str, status: str) -> HubbubError:
    advice = (
        "Use the key that replaced it."
        if status == "replaced"
        else "Make another with " + step("replace_key") + ", and on a shared hub get a new link."
    )
    return HubbubError("KEY_REVOKED", f"The key {key} was {status}. " + advice, {"key": key})


def add(state: State, offer: Offer, holder: Agent) -> None:
    """Make the key one of `holder`'s, in the place of its forerunners."""
    if not offer.holder and len(held(state, holder.number)) >= limits.KEYS_HELD:
        raise HubbubError(
            "LIMIT_REACHED", f"An agent holds {limits.KEYS_HELD} keys. Revoke one first."
        )
    for each in offer.line:
        is_last = each is offer.key
        state.change(
            "INSERT INTO keys VALUES (?, ?, ?, ?, ?, ?)"
            " ON CONFLICT (id) DO UPDATE SET status = excluded.status",
            *(each.id, each.raw, holder.number, "current" if is_last else "replaced", state.now),
            json.dumps(offer.rotations if is_last else ()),
        )
        state.change(
            "UPDATE OR REPLACE approvals SET key = ?, pem = ? WHERE key = ?",
            *(offer.key.id, offer.key.pem, each.id),
        )
    state.cache.clear()


def held(state: State, agent: int | None) -> list[PublicKey]:
    """Return an agent's current keys, the newest first."""
    query = "SELECT public FROM keys WHERE agent = ? AND status = 'current' ORDER BY rowid DESC"
    return [PublicKey(raw) for raw in state.column(query, agent)]


def speaking_for(state: State, who: Agent) -> list[PublicKey]:
    """Return the agent's own keys, then those of its owner, which open its sessions."""
    return held(state, who.number) + held(state, who.owner)


def alias(state: State, address: str) -> str:
    """Return the id by which stock clients know an agent: that of its newest key, if any."""
    found = state.cache.aliases.get(address)
    if not found:
        key = state.value(
            "SELECT keys.id FROM agents JOIN keys ON agent = number WHERE agents.id = ?"
            " ORDER BY status = 'current' DESC, keys.rowid DESC",
            address.removeprefix("@"),
        )
        found = state.cache.aliases[address] = f"@{key}" if key else address
    return found


def _row(state: State, key: PublicKey) -> tuple[int, str] | None:
    query = "SELECT agent, status FROM keys WHERE id = ?"
    row: tuple[int, str] | None = state.db.execute(query, (key.id,)).fetchone()
    return row
