"""The names of the ZeroMQ door, and which of a name's sessions gets its mail.

The door has no authentication, so it holds only the names that it made. A bare client on it
consumes mail without asking.
"""

from msgspec.structs import replace

from hubbub.core import directory
from hubbub.core.commands import NETWORK, Reads
from hubbub.core.effects import AskAgain
from hubbub.core.sessions import Session
from hubbub.core.state import Agent, State
from hubbub.protocol import names
from hubbub.protocol.codec import Frame
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.frames import Identify, Identities

_OWNERS = {"person": "a person", "model": "a coding agent"}


def admit(state: State, request: Identify) -> Agent:
    if request.kind != "script":
        raise HubbubError("INVALID_IDENTITY", "Only scripts use this door. Log in as a script.")
    name = request.name.removeprefix("@")
    for each in directory.candidates_for(state, name):
        if each.unguarded and name.lower() in (each.name.lower(), each.address[1:]):
            return each
    name = check_free(state, name)
    if not request.register:
        raise HubbubError(
            "IDENTITY_NOT_REGISTERED",
            f"No identity {name!r} is registered. Register it first.",
            {"name": name},
        )
    number = directory.create(state, "script", name).number
    state.change("UPDATE agents SET unguarded = 1 WHERE number = ?", number)
    state.cache.clear()
    return directory.agent(state, number)


def check_free(state: State, name: str) -> str:
    """Return `name` unless it is illegal, or leads to an agent that this door did not make."""
    try:
        name = names.check_name(name)
    except HubbubError as error:
        raise HubbubError("INVALID_IDENTITY", error.message, {"name": name[:64]}) from None
    for number in state.column("SELECT agent FROM names WHERE folded = ?", name.lower()):
        if not (other := directory.agent(state, number)).unguarded:
            owner = _OWNERS.get(other.kind, "a script that was registered elsewhere")
            raise HubbubError(
                "INVALID_IDENTITY",
                f"The name {name!r} belongs to {owner}. Choose another.",
                {"name": name},
            )
    return name


def identities(state: State, _: Session | None, __: Identities) -> Frame:
    if state.command.door == NETWORK:
        raise HubbubError("NOT_ALLOWED", "That list is for the hub's own machine. Send WHO.")
    rows = state.db.execute(
        "SELECT number, name, created_at FROM agents"
        " WHERE retired_at IS NULL AND kind = 'script' AND unguarded ORDER BY number"
    ).fetchall()
    listed = [
        {"identity": name, "connected": number in state.sessions.by_agent, "registered_at": made}
        for number, name, made in rows
    ]
    return {"type": "IDENTITIES", "list": listed}


def has_the_turn(state: State, listener: int) -> bool:
    """Tell whether a bare session gets its name's mail: no native reader does, nor an older one."""
    session = state.sessions.by_number.get(listener)
    fellows = state.sessions.of(session.agent) if session else []
    if any(each.resident or each.reading == "asks" for each in fellows):
        return False
    return next((each for each in fellows if each.reading == "listens"), False) is session


def note_asking(state: State, session: Session) -> None:
    # By a further command, because asking for mail changes nothing itself.
    if session.reading == "none" and directory.agent(state, session.agent).unguarded:
        state.then(Reads("asks"), session.number)


def reads(state: State, session: Session | None, request: Reads) -> None:
    if session:
        state.sessions.put(session.number, replace(session, reading=request.way))
        pass_the_turn(state, session.agent)


def pass_the_turn(state: State, agent: int) -> None:
    if listeners := [each.number for each in state.sessions.of(agent) if each.reading == "listens"]:
        state.effects.append(AskAgain(listeners))
