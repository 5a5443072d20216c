"""TURN: a host reports what its agent is doing, and learns whether to mention mail."""

from itertools import islice

from msgspec.structs import replace

from hubbub.core import directory, presence
from hubbub.core.effects import AskAgain
from hubbub.core.hosts import brakes, hosted
from hubbub.core.mail import mailbox, records
from hubbub.core.sessions import Session
from hubbub.core.state import Agent, Hosted, State
from hubbub.protocol.codec import Frame
from hubbub.protocol.frames import Turn

REMINDER_PROMPTS = 10
MOST_SENDERS = 5
# The senders are those of this many messages, so that a notice costs the same for any backlog.
_SAMPLE = 100
_ACTIVITY = {"prompt": "busy", "tool": "busy", "stop": "idle", "idle": "idle", "end": "offline"}


def turn(state: State, session: Session, request: Turn) -> Frame:
    me = directory.agent(state, session.agent)
    announce = owner_announce = False
    if request.branch:
        _note_branch(state, me.number, request.branch)
    if request.event != "look":
        was = presence.of(state, me.number)
        announce, owner_announce = _advance(state, me, request)
        if presence.of(state, me.number) != was:
            presence.announce(state, me.number)
        state.effects.append(AskAgain(state.sessions.reaching([me.number])))
    numbers = mailbox.waiting(state, me.number, _SAMPLE, urgent_first=True)
    sample = [records.load(state, number) for number in islice(numbers, _SAMPLE)]
    senders = (directory.agent(state, each.sender) for each in sample)
    # A guest chooses its nick, and a notice may reach a model with the user's authority.
    labels = dict.fromkeys("a guest" if each.kind == "guest" else each.name for each in senders)
    return {
        "type": "NOTICE",
        "announce": announce,
        "unread": mailbox.unread(state, me.number),
        "senders": list(labels)[:MOST_SENDERS],
        "urgent": any(each.urgent for each in sample),
        "owner_unread": mailbox.unread(state, me.owner) if me.owner else 0,
        "owner_announce": owner_announce,
    }


def _advance(state: State, me: Agent, request: Turn) -> tuple[bool, bool]:
    """Store what `event` changes. Return whether to announce the agent's mail, and its owner's."""
    event = request.event
    host = replace(
        hosted.of(state, me.number),
        activity=_ACTIVITY[event],
        active_at=state.now,
        held_until=0 if event == "end" else hosted.renewed(state, me.number),
        rung_at=0,
    )
    if request.before and state.now > request.before:
        # The hook has given up, and a notice that nobody sees must not count as given.
        hosted.save(state, host)
        return False, False
    if event == "prompt":
        host = replace(host, prompts=host.prompts + 1, continuations=0)
    if not me.accepting:
        hosted.save(state, host)
        return False, False
    announce = owner_announce = False
    if event == "prompt":
        since = 0 if host.prompts >= REMINDER_PROMPTS else host.announced
        announce = _has_mail(state, me.number, since)
    elif event == "tool":
        announce = _has_mail(state, me.number, host.announced)
    elif event == "stop" and mailbox.newest_to_wake_for(state, me.number, host.announced):
        host, announce = brakes.count_continuation(state, me, host)
    newest = state.value("SELECT max(number) FROM messages")
    if announce:
        host = replace(host, activity="busy", announced=newest, prompts=0)
    if event in ("prompt", "stop") and _owner_has_news(state, me, host):
        host, owner_announce = replace(host, owner_announced=newest), True
    hosted.save(state, host)
    return announce, owner_announce


def _note_branch(state: State, agent: int, branch: str) -> None:
    for each in state.sessions.of(agent):
        if each.project and each.project.branch != branch:
            state.sessions.put(
                each.number, replace(each, project=replace(each.project, branch=branch))
            )


def _has_mail(state: State, agent: int, since: int) -> bool:
    return next(mailbox.waiting(state, agent, 1, since), None) is not None


def _owner_has_news(state: State, me: Agent, host: Hosted) -> bool:
    # What this agent sent, its owner has just watched it send.
    if not (me.owner and directory.agent(state, me.owner).accepting):
        return False
    return mailbox.has_direct_from_others(state, me.owner, host.owner_announced, but=me.number)
