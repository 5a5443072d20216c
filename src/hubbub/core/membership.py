"""Finding a channel, and who is in it."""

from collections.abc import Sequence

from hubbub.core import directory
from hubbub.core.state import Channel, State
from hubbub.protocol.errors import HubbubError


def channel(state: State, number: int) -> Channel:
    found = state.cache.channels.get(number)
    if not found:
        name, invite_only = state.db.execute(
            "SELECT name, invite_only FROM channels WHERE number = ?", (number,)
        ).fetchone()
        members = state.column("SELECT agent FROM members WHERE channel = ? ORDER BY rowid", number)
        sessions = state.sessions.reaching(members)
        found = Channel(number, name, bool(invite_only), dict.fromkeys(members), sessions)
        state.cache.channels[number] = state.cache.channels[name] = found
    return found


def named(state: State, name: str) -> Channel:
    if found := state.cache.channels.get(name):
        return found
    if number := state.value("SELECT number FROM channels WHERE name = ?", name):
        return channel(state, number)
    near = directory.nearest(name, state.column("SELECT name FROM channels WHERE NOT invite_only"))
    raise HubbubError(
        "CHANNEL_NOT_FOUND",
        f"There is no channel {name!r}.{directory.did_you_mean(near)}"
        " `hubbub channel list` shows them, and `hubbub channel create` makes one.",
        {"channel": name, "suggestions": near},
    )


def require_member(place: Channel, agent: int) -> Channel:
    if agent not in place.members:
        step = "Ask a member to invite you" if place.invite_only else "Join it first"
        raise HubbubError(
            "NOT_INVITED",
            f"Not a member of {place.name}. {step}: `hubbub channel join {place.name[1:]}`.",
            {"channel": place.name},
        )
    return place


def positions(state: State, agent: int) -> dict[int, int]:
    """Return the read position of `agent` in each of its channels."""
    return dict(state.db.execute("SELECT channel, position FROM members WHERE agent = ?", (agent,)))


def channels_of(state: State, agent: int) -> list[Channel]:
    return [channel(state, number) for number in positions(state, agent)]


def others_in(state: State, places: list[Channel], agent: int) -> Sequence[int]:
    """Return, once each, the sessions in `places` that are not the agent's own."""
    own = state.sessions.by_agent.get(agent, ())
    sessions = (number for place in places for number in place.sessions if number not in own)
    return list(dict.fromkeys(sessions))


def forget_agent(state: State, agent: int) -> None:
    state.change("DELETE FROM members WHERE agent = ?", agent)
    state.change("DELETE FROM invitations WHERE agent = ?", agent)
    state.cache.clear()
