"""Bounds on what coding agents can make each other spend. None of them touches stored mail."""

from msgspec.structs import replace

from hubbub.core import directory
from hubbub.core.effects import Stir
from hubbub.core.hosts import hosted
from hubbub.core.hosts.runs import HOUR_MS
from hubbub.core.mail import posting
from hubbub.core.sessions import Session
from hubbub.core.state import Agent, Hosted, State
from hubbub.protocol.codec import Frame
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.frames import Unpause


def wakes_resume(state: State, host: Hosted) -> int:
    """Return when the agent's wake-ups of the last hour leave room for another."""
    times = _within(host.wake_times, state.now - HOUR_MS)
    return times[-state.rules.wakes] + HOUR_MS if len(times) >= state.rules.wakes else 0


def count_wake(state: State, me: Agent) -> int:
    """Count a wake-up and return 0, or return the time until which there may be none."""
    host = hosted.of(state, me.number)
    if not (resume := wakes_resume(state, host)):
        times = [*_within(host.wake_times, state.now - HOUR_MS), state.now]
        hosted.save(state, replace(host, wake_times=_packed(times)))
    elif not host.told_at or host.told_at + HOUR_MS <= state.now:
        hosted.save(state, replace(host, told_at=state.now))
        what = f"has been woken {_times(state.rules.wakes)} in an hour (`brakes.wakes`)"
        _tell_owners(state, [me], f"{me.name} {what}. Its mail waits until there is room again")
    return resume


def count_continuation(state: State, me: Agent, host: Hosted) -> tuple[Hosted, bool]:
    """Count mail that would keep an agent from stopping, and tell whether it may."""
    most = state.rules.continuations
    if most and host.continuations == most:
        what = f"was kept going by mail {_times(most)} in one turn (`brakes.continuations`)"
        _tell_owners(state, [me], f"{me.name} {what}. Its mail waits for your next prompt")
    return replace(host, continuations=host.continuations + 1), host.continuations < most


def stopped_short(state: State, host: Hosted) -> bool:
    """Tell whether the agent was let stop with mail waiting. A ring would undo that brake."""
    return 0 < state.rules.continuations < host.continuations


def check_turn(state: State, me: Agent, addressed: list[Agent]) -> list[Agent]:
    """Refuse a message in a paused exchange. Return the coding agents it takes turns with."""
    models = [each for each in addressed if each.kind == "model" and each != me]
    for other in models:
        if me.kind == "model":
            _check_exchange(state, me, other)
        elif me.kind == "person":
            state.change(
                "DELETE FROM exchanges WHERE ? IN (one, other) AND NOT paused", other.number
            )
    return models if me.kind == "model" else []


def _check_exchange(state: State, me: Agent, other: Agent) -> None:
    if state.value("SELECT paused FROM exchanges WHERE one = ? AND other = ?", *_pair(me, other)):
        raise HubbubError(
            "EXCHANGE_PAUSED",
            f"Not sent: you and {other.name} have traded messages so fast that the exchange is "
            "paused until a person runs `hubbub unpause`. Do not retry.",
            {"with": other.name},
        )


def count_exchange(state: State, me: Agent, other: Agent) -> str | None:
    """Count a message between two coding agents. Return a note if it is the last for now."""
    pair, rules = _pair(me, other), state.rules
    row = state.db.execute("SELECT last, times FROM exchanges WHERE one = ? AND other = ?", pair)
    last, packed = row.fetchone() or (0, "")
    if last == me.number:
        return None
    times = [*_within(packed, state.now - rules.exchange_seconds * 1000), state.now]
    paused = len(times) >= rules.exchange
    state.change(
        "REPLACE INTO exchanges VALUES (?, ?, ?, ?, ?)", *pair, me.number, _packed(times), paused
    )
    if not paused:
        return None
    what = f"took turns {_times(len(times))} in {rules.exchange_seconds} s (`brakes.exchange`)"
    _tell_owners(state, [me, other], f"{me.name} and {other.name} {what}, and are paused")
    return f"Your exchange with {other.name} is now paused until a person runs `hubbub unpause`."


def unpause(state: State, session: Session, request: Unpause) -> Frame:
    me = directory.agent(state, session.agent)
    if me.kind != "person":
        raise HubbubError(
            "NOT_ALLOWED",
            "Only a person can lift a brake: `hubbub unpause`, in their own terminal.",
        )
    owned = state.column(
        "SELECT number FROM agents JOIN hosted ON agent = number WHERE owner = ?", me.number
    )
    if request.name:
        chosen = directory.resolve(state, request.name, me)
        if chosen.owner != me.number:
            raise HubbubError(
                "NOT_ALLOWED", f"Only the owner of {chosen.name} can lift its brakes."
            )
        owned = [chosen.number]
    lifted = [phrase for number in owned for phrase in _lift(state, directory.agent(state, number))]
    state.effects.append(Stir(state.sessions.reaching(owned)))
    return {"type": "ACK", "lifted": lifted}


def _lift(state: State, who: Agent) -> list[str]:
    host, mine = hosted.of(state, who.number), "? IN (one, other) AND paused"
    partners = state.column(
        f"SELECT one + other - ? FROM exchanges WHERE {mine}", *[who.number] * 2
    )
    state.change(f"DELETE FROM exchanges WHERE {mine}", who.number)
    lifted = [f"the pause on {who.name} and {directory.agent(state, n).name}" for n in partners]
    if wakes_resume(state, host) or stopped_short(state, host):
        lifted.append(f"the hold on waking {who.name}")
        hosted.save(state, replace(host, wake_times="", told_at=0, continuations=0))
    return lifted


def _tell_owners(state: State, agents: list[Agent], what: str) -> None:
    hub = directory.agent(state, directory.HUB_AGENT)
    for owner in dict.fromkeys(each.owner for each in agents if each.owner):
        text = f"{what}. No mail is lost. To lift this brake, run `hubbub unpause`."
        posting.notify(state, hub, directory.agent(state, owner), text)


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count} times"


def _pair(one: Agent, other: Agent) -> tuple[int, int]:
    return min(one.number, other.number), max(one.number, other.number)


def _within(packed: str, since: int) -> list[int]:
    return [time for time in map(int, packed.split()) if time > since]


def _packed(times: list[int]) -> str:
    return " ".join(map(str, times))
