"""Single-use invitations. The hub knows only the hash of each."""

from typing import NamedTuple

from hubbub.core import deadlines, directory
from hubbub.core.sessions import Session
from hubbub.core.state import State
from hubbub.protocol import limits, signing
from hubbub.protocol.access_frames import AddMachine, AdminInvite
from hubbub.protocol.codec import Frame
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.next_steps import step


class Invite(NamedTuple):
    digest: str
    person: int | None
    note: str


def invite(state: State, _: Session | None, request: AdminInvite) -> Frame:
    person = directory.holder(state, request.person.removeprefix("@")) if request.person else None
    if request.person and not (person and person.kind == "person"):
        advice = "To invite someone new, " + step("invite_newcomer") + "."
        raise HubbubError(
            "RECIPIENT_NOT_FOUND", f"No person is called {request.person!r}. " + advice
        )
    note = request.note or ""
    return _store(
        state, Invite(request.digest, person.number if person else None, note), request.ttl
    )


def add_machine(state: State, session: Session, request: AddMachine) -> Frame:
    me = directory.agent(state, session.agent)
    # Otherwise a person whom the allowlist merely tolerates today could put a key on it.
    if me.kind != "person" or (session.remote and not me.approved):
        raise HubbubError(
            "NOT_ALLOWED", "Only a person on the allowlist can add a machine. Ask the operator."
        )
    return _store(state, Invite(request.digest, me.number, "another machine"), request.ttl)


def find(state: State, token: str) -> Invite:
    row = state.db.execute(
        "SELECT digest, person, note FROM invites WHERE digest = ? AND expires_at > ?",
        (signing.digest(token), state.now),
    ).fetchone()
    if not row:
        raise HubbubError(
            "INVALID_INVITE", "This invitation has been used, or has expired. Ask for a new one."
        )
    return Invite(*row)


def use(state: State, used: Invite) -> None:
    state.change("DELETE FROM invites WHERE digest = ?", used.digest)


def cancel_for(state: State, person: int | None) -> None:
    """Someone who is thrown out must not come back through a link that they made earlier."""
    state.change("DELETE FROM invites WHERE person = ?", person)


def _store(state: State, new: Invite, ttl: float) -> Frame:
    state.change("DELETE FROM invites WHERE expires_at <= ?", state.now)
    most = limits.KEYS_HELD if new.person else limits.INVITES
    if state.value("SELECT count(*) FROM invites WHERE person IS ?", new.person) >= most:
        raise HubbubError(
            "LIMIT_REACHED", f"{most:,} invitations are open. Use one, or let them expire."
        )
    expires_at = deadlines.after(state, ttl)
    state.change("INSERT OR IGNORE INTO invites VALUES (?, ?, ?, ?)", *new, expires_at)
    return {"type": "ACK", "expires_at": expires_at}
