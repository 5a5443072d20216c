"""WHO: the agents of a project or of the hub, with what a teammate wants to know of each."""

from hubbub.core import directory, presence
from hubbub.core.hosts import hosted
from hubbub.core.mail import mailbox
from hubbub.core.sessions import Session
from hubbub.core.state import Agent, State
from hubbub.protocol.codec import Frame
from hubbub.protocol.frames import Who


def who(state: State, session: Session, request: Who) -> Frame:
    if request.all:
        numbers = set(state.column("SELECT number FROM agents WHERE retired_at IS NULL"))
    else:
        numbers = _here(state, session)
    everyone = (directory.agent(state, number) for number in numbers)
    present = [each for each in everyone if directory.is_present(state, each)]
    present.sort(key=lambda each: (each.name.lower(), each.number))
    return {"type": "AGENTS", "list": [entry(state, each) for each in present]}


def entry(state: State, who: Agent) -> Frame:
    return presence.describe(state, who) | {
        "unread": mailbox.unread(state, who.number),
        "host": hosted.of(state, who.number).host or None,
    }


def _here(state: State, session: Session) -> set[int]:
    project = session.project.id if session.project else None
    connected = state.sessions.by_number.values()
    leased = state.column(
        "SELECT agent FROM hosted JOIN agents ON number = agent"
        " WHERE held_until > ? AND held_until < ? AND project_id IS ?",
        *(state.now, hosted.WHILE_RESIDENT, project),
    )
    return {
        *leased,
        *(each.agent for each in connected if not each.project or each.project.id == project),
    }
