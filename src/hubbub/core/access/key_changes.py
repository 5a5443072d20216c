"""Listing, adding, rotating and revoking keys."""

import json

from hubbub.core import departure, directory
from hubbub.core.access import gate, invites, keyring, removal, signatures
from hubbub.core.access.keyring import Offer
from hubbub.core.market import imports
from hubbub.core.sessions import Session
from hubbub.core.state import Agent, State
from hubbub.keys import public
from hubbub.keys.public import PublicKey
from hubbub.protocol.access_frames import AddKey, Keys, RevokeKey
from hubbub.protocol.codec import Frame
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.next_steps import step


def listing(state: State, session: Session, request: Keys) -> Frame:
    me = directory.agent(state, session.agent)
    return _keys_of(state, directory.resolve(state, request.name, me) if request.name else me)


def add_key(state: State, session: Session, request: AddKey) -> Frame:
    me = directory.agent(state, session.agent)
    if me.unguarded:
        raise HubbubError(
            "NOT_ALLOWED",
            f"Anyone can act as {me.name} through the ZeroMQ door, so it cannot hold a key. "
            "Use a name from " + step("register") + ".",
        )
    offer = keyring.offered(state, request.pubkey, request.rotations)
    signatures.checked(state, session, [offer.key])
    if offer.holder and offer.holder.number != me.number:
        raise HubbubError(
            "NOT_ALLOWED", f"That key is {offer.holder.name}'s. Generate one of your own."
        )
    gate.check_unbanned(state, None, [each.id for each in offer.line])
    adopt(state, offer, me)
    return _keys_of(state, me)


def adopt(state: State, offer: Offer, holder: Agent) -> None:
    keyring.add(state, offer, holder)
    imports.hand_over_rating(state, [each.id for each in reversed(offer.line)], holder)
    _end_sessions(state, [each.id for each in offer.line[:-1]], "replaced")


def revoke_key(state: State, _: Session | None, request: RevokeKey) -> Frame:
    key = public.revoked(request.notice)
    if not key:
        raise HubbubError(
            "VERIFICATION_FAILED", "That is no revocation signed by its key. Make it again."
        )
    # Anyone can make keys and revoke them, so only one that means something here is stored.
    holder = state.value("SELECT agent FROM keys WHERE id = ?", key.id)
    known = state.change("DELETE FROM approvals WHERE key = ?", key.id) or holder
    if known:
        state.change(
            "INSERT INTO keys VALUES (?, ?, NULL, 'revoked', ?, '[]')"
            " ON CONFLICT (id) DO UPDATE SET status = 'revoked'",
            *(key.id, key.raw, state.now),
        )
        invites.cancel_for(state, holder)
        state.cache.clear()
        _end_sessions(state, [key.id], "revoked")
        removal.see_off(state, holder)
    return {"type": "ACK", "key": key.id, "known": bool(known)}


def _end_sessions(state: State, keys: list[str], fate: str) -> None:
    doomed = departure.sessions_where(state, lambda each: each.key in keys)
    departure.eject(state, doomed, "KICKED", f"This key was {fate}")


def _keys_of(state: State, who: Agent) -> Frame:
    def described(agent: Agent) -> Frame:
        rows = state.db.execute(
            "SELECT id, public, status, added_at, rotations FROM keys WHERE agent = ?"
            " ORDER BY status = 'current' DESC, rowid DESC LIMIT 100",
            (agent.number,),
        )
        keys = [
            {
                "id": key,
                "pubkey": PublicKey(raw).pem,
                "status": status,
                "added_at": added_at,
                "rotations": json.loads(rotations),
            }
            for key, raw, status, added_at, rotations in rows
        ]
        return {"agent_id": agent.address, "name": agent.name, "kind": agent.kind, "keys": keys}

    owner = described(directory.agent(state, who.owner)) if who.owner else None
    return {"type": "KEYS", **described(who), "owner": owner}
