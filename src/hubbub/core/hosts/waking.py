"""WAKE: when an idle agent is worth a turn, and what its sender is told when it is not woken."""

from msgspec.structs import replace

from hubbub.core import directory, presence
from hubbub.core.effects import NothingYet
from hubbub.core.hosts import brakes, hosted
from hubbub.core.mail import mailbox
from hubbub.core.sessions import Session
from hubbub.core.state import Agent, Hosted, State
from hubbub.protocol.codec import Frame
from hubbub.protocol.frames import Wake

# A ring can be dropped without a trace, so it stands in for later mail only this long.
RING_MS = 60_000
# A host does not always report an interrupted turn. A ring during a real one only queues.
STALE_BUSY_MS = 2 * 60_000


def wake(state: State, session: Session, request: Wake) -> Frame:
    if session.wakes == request.failed:
        state.sessions.put(session.number, replace(session, wakes=not request.failed))
    host = hosted.of(state, session.agent)
    newest = mailbox.newest_summons(state, session.agent, max(host.announced, host.rung))
    me = directory.agent(state, session.agent)
    if request.failed or not (newest and me.accepting) or obstacle(state, host):
        return NothingYet({"type": "RING", "number": None})
    # A supervised agent's mail starts its next run instead.
    if host.place == hosted.SUPERVISED or (session.remote and _has_successor(state, session)):
        return NothingYet({"type": "RING", "number": None})
    due = _due(state, host)
    if due <= state.now:
        due = brakes.count_wake(state, me)
    if due > state.now:
        return NothingYet({"type": "RING", "number": None, "retry_after": (due - state.now) / 1000})
    host = hosted.of(state, me.number)
    hosted.save(state, replace(host, rung=newest, rung_at=state.now, rings=host.rings + 1))
    return {"type": "RING", "number": host.rings + 1}


def unwoken(state: State, sender: Agent, recipient: Agent) -> str | None:
    """Return a sentence for the sender if this mail leaves a present agent asleep."""
    if not recipient.accepting and sender != recipient:
        return f"{recipient.name} is not to be disturbed (mesg n), and will see this when it looks."
    host = hosted.find(state, recipient.number)
    if not (host and hosted.is_held(state, host)):
        return None
    if presence.of(state, recipient.number) in ("busy", "offline"):
        return None
    if sender.kind == "guest":
        reason: str | None = "a guest's mail wakes nobody"
    elif not any(each.wakes or each.supervises for each in state.sessions.of(recipient.number)):
        reason = "its host cannot be woken"
    elif brakes.wakes_resume(state, host) > state.now:
        reason = "it has been woken too often"
    else:
        reason = obstacle(state, host)
    if reason and sender != recipient:
        return f"{recipient.name} will see this only on its next turn: {reason}."
    return None


def _has_successor(state: State, session: Session) -> bool:
    """A server whose link was cut comes back before the hub misses its old session."""
    others = state.sessions.of(session.agent)
    return any(each.resident and each.number > session.number for each in others)


def obstacle(state: State, host: Hosted) -> str | None:
    if not state.rules.wake:
        return "waking is off"
    if brakes.stopped_short(state, host):
        return "a brake holds it"
    has_closed = host.activity == "offline" and host.place != hosted.SUPERVISED
    return "it has closed" if has_closed else None


def _due(state: State, host: Hosted) -> int:
    """Return when the agent may next be rung, brakes aside."""
    if host.activity == "busy":
        return host.active_at + STALE_BUSY_MS
    # Without hooks, reading the mail is the only sign that a ring arrived.
    unanswered = mailbox.newest_summons(state, host.agent, 0, host.rung)
    return host.rung_at + RING_MS if host.rung_at and unanswered else 0
