"""Where a message goes, and which message it answers or replaces."""

from hubbub.core import directory, membership
from hubbub.core.mail import (
    recall,
    records,
)
from hubbub.core.mail.records import Record
from hubbub.core.sessions import Session
from hubbub.core.state import Agent, Channel, State
from hubbub.core.team import talks, walls
from hubbub.protocol import names
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.frames import Send
from hubbub.protocol.next_steps import step


def target(
    state: State, session: Session, me: Agent, request: Send, related: Record | None
) -> Agent | Channel:
    if request.wall:
        return walls.channel_for(state, session, me, request.wall)
    if request.talk:
        return talks.partner_of(state, me.number)
    to = request.to
    if related:
        # A reply follows ids: the name on the parent may have passed to someone else since.
        place = records.addressee(state, related)
        is_open = type(place) is Channel and place.kind != "wall"
        if related.sender == me.number or (is_open and not to):
            other, label = place, place.name
        else:
            other, label = directory.agent(state, related.sender), related.sender_name
        if not to or to.removeprefix("@").lower() == label.lower():
            return other if type(other) is Channel else _still_there(state, other)
    if not to:
        raise HubbubError("INVALID_MSG", "A message needs `to`, or `in_reply_to`.")
    if to[0] == "#":
        return membership.named(state, to, session.stock)
    return directory.resolve(state, to, me)


def parent(state: State, session: Session, identifier: str) -> Record | None:
    # Stock clients may quote any id they like, and agentchat never refuses one.
    if session.stock and not records.is_visible(
        state, session.agent, names.message_number(identifier)
    ):
        return None
    # It may have been withdrawn while its reader worked on it, and that work is worth keeping.
    return records.find(state, session.agent, identifier, even_withdrawn=True)


def replaceable(state: State, me: Agent, identifier: str) -> Record:
    old = recall.own_message(state, me.number, identifier)
    if records.successor(state, old.number):
        raise records.withdrawn(state, old.number)
    return old


def open_question(state: State, me: Agent, asker: Agent) -> Record | None:
    number = state.value(
        "SELECT number FROM messages INDEXED BY open_questions WHERE recipient = ? AND sender = ?"
        " AND question AND state NOT IN ('a', 'w') ORDER BY number DESC",
        *(me.number, asker.number),
    )
    return records.load(state, number) if number else None


def check_same_target(old: Record, target: Agent | Channel) -> None:
    if target.number != (old.channel if type(target) is Channel else old.recipient):
        raise HubbubError(
            "INVALID_MSG",
            f"{old.id} did not go to {target.name}, and a replacement goes to the same place. "
            "Withdraw it and send a new message instead.",
        )


def _still_there(state: State, who: Agent) -> Agent:
    if not directory.is_present(state, who):
        raise HubbubError(
            "RECIPIENT_NOT_FOUND",
            f"The {who.kind} {who.name} ({who.address}) takes no more mail. "
            + step("list_agents")
            + " lists who does.",
            {"name": who.name, "suggestions": []},
        )
    return who
