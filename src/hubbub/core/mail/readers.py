"""Which of a name's sessions gets its mail, given that a bare ZeroMQ client consumes it unasked."""

from msgspec.structs import replace

from hubbub.core import directory
from hubbub.core.commands import Reads
from hubbub.core.effects import AskAgain
from hubbub.core.sessions import Session
from hubbub.core.state import State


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
