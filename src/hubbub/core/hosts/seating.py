"""Which coding agent a host's session is, so that nobody has to choose a name."""

from msgspec.structs import replace

from hubbub.core import directory, presence
from hubbub.core.effects import Close
from hubbub.core.hosts import hosted
from hubbub.core.sessions import Session
from hubbub.core.state import Agent, Hosted, State
from hubbub.protocol import names
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.frames import Seat


def agent_for(state: State, owner: Agent, seat: Seat) -> Agent:
    """Return the agent for `seat`, and bind the seat's session and process to it."""
    if seat.supervised:
        return _supervised(state, owner, seat)
    session, process = _key(owner, seat, seat.session), _key(owner, seat, seat.process)
    number = _regained(state, session, process)
    if not number and seat.cleared:
        number = _predecessor(state, owner, seat)
    if not number and not seat.take:
        raise HubbubError(
            "IDENTITY_NOT_REGISTERED",
            "This session has no agent yet. It gets one at its first prompt or tool call.",
        )
    before = hosted.of(state, number) if number else _vacant(state, owner, seat)
    after = before if number else replace(before, session="", process="")
    if process and process != after.process:
        _vacate(state, process)
        after = replace(after, process=process)
    if session and session != after.session:
        state.change("REPLACE INTO host_sessions VALUES (?, ?)", session, after.agent)
        # A new conversation has been told nothing.
        after = replace(after, session=session, announced=0, owner_announced=0, rung=0)
    if not number or after.process != before.process:
        after = replace(after, activity="online", announced=0, rung=0, rung_at=0, continuations=0)
    hosted.save(state, after)
    return directory.agent(state, after.agent)


def hold(state: State, session: Session) -> None:
    """Count a login as a sign that the agent's host is alive."""
    held = replace(hosted.of(state, session.agent), held_until=hosted.renewed(state, session.agent))
    if session.remote and session.resident:
        # A ring or a notice may have gone into a link that was already cut.
        held = replace(held, announced=0, rung=0, rung_at=0)
    hosted.save(state, replace(held, activity="online") if held.activity == "offline" else held)


def _supervised(state: State, owner: Agent, seat: Seat) -> Agent:
    name = names.check_name(seat.label)
    known = directory.holder(state, name, owner.number)
    if known and hosted.is_supervised(state, known.number):
        return known
    directory.check_free(state, name, owner.number)
    if not seat.take:
        raise HubbubError(
            "IDENTITY_NOT_REGISTERED",
            f"The agent {name} was retired, or has never run. `hubbub agent start` makes it anew.",
        )
    made = directory.create(state, "model", name, owner.number)
    hosted.save(state, Hosted(made.number, "supervisor", hosted.SUPERVISED))
    return made


def _key(owner: Agent, seat: Seat, value: str | None) -> str:
    return f"{owner.number}\n{seat.machine}\n{seat.host}\n{value}" if value else ""


def _regained(state: State, session: str, process: str) -> int | None:
    number: int | None = state.value("SELECT agent FROM host_sessions WHERE key = ?", session)
    if number:
        last = hosted.of(state, number)
        still_ours = last.session == session or (process and last.process == process)
        if still_ours or not hosted.is_held(state, last):
            return number
    return state.value("SELECT agent FROM hosted WHERE process = ?", process) if process else None


def _in_place(state: State, owner: Agent, seat: Seat) -> list[Hosted]:
    place = _key(owner, seat, seat.worktree)
    numbers = state.column("SELECT agent FROM hosted WHERE place = ? ORDER BY agent", place)
    return [hosted.of(state, number) for number in numbers]


def _predecessor(state: State, owner: Agent, seat: Seat) -> int | None:
    """Return the agent whose conversation was cleared, if only one can be meant."""
    held = [each for each in _in_place(state, owner, seat) if hosted.is_held(state, each)]
    resting = [each.agent for each in held if each.activity != "busy"]
    if len(resting) != 1:
        return None
    _close_sessions(state, resting[0])
    hosted.save(
        state, replace(hosted.of(state, resting[0]), held_until=state.now + hosted.LEASE_MS)
    )
    return resting[0]


def _vacant(state: State, owner: Agent, seat: Seat) -> Hosted:
    for each in _in_place(state, owner, seat):
        if not hosted.is_held(state, each):
            return each
    place = _key(owner, seat, seat.worktree)
    name = directory.first_free(state, names.check_name(seat.label), owner.number)
    return Hosted(directory.create(state, "model", name, owner.number).number, seat.host, place)


def _vacate(state: State, process: str) -> None:
    """Take a process from the agent it had: its host has switched to another conversation."""
    if number := state.value("SELECT agent FROM hosted WHERE process = ?", process):
        hosted.save(state, replace(hosted.of(state, number), process="", held_until=0))
        _close_sessions(state, number)


def _close_sessions(state: State, agent: int) -> None:
    sessions = state.sessions.of(agent)
    for each in sessions:
        presence.close_session(state, each)
    state.effects.append(Close([each.number for each in sessions], "the conversation has moved"))
