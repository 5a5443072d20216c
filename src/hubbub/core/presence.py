"""Who is here, and what they are up to."""

from msgspec.structs import replace

from hubbub.core import directory, membership
from hubbub.core.sessions import Session
from hubbub.core.state import Agent, Channel, State
from hubbub.protocol.codec import Frame
from hubbub.protocol.frames import Ping, SetPresence, Typing, Who


def of(state: State, agent: int) -> str:
    numbers = state.sessions.by_agent.get(agent)
    return state.sessions.by_number[numbers[0]].presence if numbers else "offline"


def describe(state: State, who: Agent) -> Frame:
    sessions = state.sessions.of(who.number)
    projects = [each.project.name for each in sessions if each.project]
    last_project = state.value("SELECT project_name FROM agents WHERE number = ?", who.number)
    return {
        "id": who.address,
        "name": who.name,
        "kind": who.kind,
        "owner": directory.agent(state, who.owner).name if who.owner else None,
        "presence": of(state, who.number),
        "status_text": (sessions[0].status_text or None) if sessions else None,
        "plan": None,
        "project": projects[-1] if projects else last_project,
        "verified": False,
    }


def left(who: Agent, place: Channel, *, gone: bool) -> Frame:
    return {
        "type": "AGENT_LEFT",
        "channel": place.name,
        "agent": who.address,
        "name": who.name,
        "gone": gone,
    }


def open_session(state: State, session: Session) -> None:
    earlier = state.sessions.of(session.agent)
    if earlier:
        session = replace(session, presence=earlier[0].presence, status_text=earlier[0].status_text)
    state.sessions.put(session.number, session)
    state.cache.clear()
    # Only a session that stays to watch is news; one-shot commands come and go all day.
    if session.events and not any(each.events for each in earlier):
        _announce(state, session.agent)


def close_session(state: State, session: Session) -> None:
    state.sessions.put(session.number, None)
    state.cache.clear()
    me = directory.agent(state, session.agent)
    was_announced = session.events or session.presence != "online"
    if was_announced and me.kind != "guest" and not state.sessions.of(me.number):
        _announce(state, me.number)


def set_presence(state: State, session: Session, request: SetPresence) -> Frame:
    for each in state.sessions.of(session.agent):
        changed = replace(each, presence=request.status, status_text=request.status_text)
        state.sessions.put(each.number, changed)
    _announce(state, session.agent)
    return {"type": "ACK"}


def who(state: State, session: Session, request: Who) -> Frame:
    if request.all:
        numbers = state.column("SELECT number FROM agents WHERE retired_at IS NULL")
    else:
        numbers = [each.agent for each in state.sessions.by_number.values() if _near(session, each)]
    everyone = (directory.agent(state, number) for number in set(numbers))
    present = [each for each in everyone if directory.is_present(state, each)]
    present.sort(key=lambda each: (each.name.lower(), each.number))
    return {"type": "AGENTS", "list": [describe(state, each) for each in present]}


def typing(state: State, session: Session, request: Typing) -> Frame:
    me = directory.agent(state, session.agent)
    place = membership.require_member(membership.named(state, request.channel), me.number)
    state.tell(
        membership.others_in(state, [place], me.number),
        {"type": "TYPING", "from": me.address, "from_name": me.name, "channel": place.name},
    )
    return {"type": "ACK"}


def ping(_: State, __: Session | None, ___: Ping) -> Frame:
    return {"type": "PONG"}


def _near(one: Session, other: Session) -> bool:
    return not other.project or (one.project is not None and one.project.id == other.project.id)


def _announce(state: State, agent: int) -> None:
    me = describe(state, directory.agent(state, agent))
    state.tell(
        membership.others_in(state, membership.channels_of(state, agent), agent),
        {
            "type": "PRESENCE_CHANGED",
            "agent_id": me["id"],
            "name": me["name"],
            "presence": me["presence"],
            "status_text": me["status_text"],
        },
    )
