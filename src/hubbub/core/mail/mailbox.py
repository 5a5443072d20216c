"""An agent's unread mail: counting it, handing it out and marking it read."""

import heapq
from collections.abc import Iterator
from itertools import chain

from hubbub.core import directory, membership
from hubbub.core.commands import Consumed, Delivered
from hubbub.core.effects import NothingYet
from hubbub.core.hosts import runs
from hubbub.core.mail import lifecycle, readers, records
from hubbub.core.mail.records import Record
from hubbub.core.sessions import Session
from hubbub.core.state import Agent, State
from hubbub.protocol.codec import Frame
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.frames import Inbox, Message, Read
from hubbub.protocol.names import message_number

# Spelt as the partial indexes are, or SQLite would not use them.
_DIRECT = "unread AND recipient = ?"
_DIRECT_SINCE = f"{_DIRECT} AND urgent IN (0, 1) AND number > ?"
_PASSED = "channel = ? AND sender != ? AND number > ? AND number <= ?"
_POSTS = f"channel = ? AND number > ? AND sender != ? AND {records.STANDING}"
_LISTED = "number IN (SELECT value FROM json_each(?))"
# A channel has no limit of its own, so counting stops here.
MOST_COUNTED_POSTS = 10_000


def size(state: State, agent: int) -> int:
    if agent not in state.mailbox_sizes:
        counted = state.value(f"SELECT count(*) FROM messages WHERE {_DIRECT}", agent)
        state.mailbox_sizes[agent] = counted
    return state.mailbox_sizes[agent]


def is_stock(state: State, agent: int) -> bool:
    numbers = state.sessions.by_agent.get(agent)
    if numbers is None:
        return directory.agent(state, agent).stock_only
    # Stock clients share one slot, so of two sessions one is native.
    return len(numbers) == 1 and state.sessions.by_number[numbers[0]].stock


def check_room(state: State, recipient: Agent) -> None:
    if size(state, recipient.number) >= state.rules.mailbox:
        raise HubbubError(
            "MAILBOX_FULL",
            f"{recipient.name} has a full mailbox (`limits.mailbox` is {state.rules.mailbox:,}). "
            "Nothing was sent. Try again once some of it is read.",
            {"to": recipient.name, "limit": state.rules.mailbox},
        )
    most = state.rules.undelivered
    if recipient.unguarded and size(state, recipient.number) >= most:
        query = f"SELECT count(*) FROM messages WHERE {_DIRECT} AND state = 'q'"
        if state.value(query, recipient.number) >= most:
            raise HubbubError(
                "MAILBOX_FULL",
                f"{recipient.name} has {most:,} undelivered messages (`limits.undelivered`). "
                "Nothing was sent. Try again once its listener has fetched some.",
                {"to": recipient.name, "limit": most},
            )


def unread_posts(state: State, agent: int, channel: int, position: int) -> int:
    query = f"SELECT count(*) FROM (SELECT 1 FROM messages WHERE {_POSTS} LIMIT ?)"
    return int(state.value(query, channel, position, agent, MOST_COUNTED_POSTS))


def unread(state: State, agent: int) -> int:
    places = membership.positions(state, agent).items()
    return size(state, agent) + sum(unread_posts(state, agent, *place) for place in places)


def reader(state: State, session: Session, as_owner: bool) -> int:
    """Return whose mail a request is about: the agent's, or that of the person who owns it."""
    if not as_owner:
        return session.agent
    if owner := directory.agent(state, session.agent).owner:
        return owner
    raise HubbubError("NOT_ALLOWED", "This agent has no owner whose mail it could read.")


def inbox(state: State, session: Session, request: Inbox) -> Frame:
    me, owner = (
        reader(state, session, request.as_owner),
        directory.agent(state, session.agent).owner,
    )
    if not request.as_owner:
        readers.note_asking(state, session)
    after = message_number(request.after or "0")
    numbers = waiting(state, me, request.limit + 1, after, urgent_first=request.urgent_first)
    messages, more = records.page(state, numbers, request.limit)
    note_delivery(state, session, me, messages)
    reply = {
        "type": "MESSAGES",
        "messages": messages,
        "more": more,
        "unread": unread(state, me),
        "owner_unread": unread(state, owner) if owner else 0,
    }
    # New mail stirs only its recipient's own sessions, so a wait for the owner's would hang.
    return reply if messages or request.as_owner else NothingYet(reply)


def note_delivery(state: State, session: Session, agent: int, messages: list[Message]) -> None:
    """Mark messages delivered once the reply is out, so that a full disk can still be read."""
    if numbers := [message_number(each.msg_id) for each in messages if each.state == "queued"]:
        state.then(Delivered(agent, numbers), session.number)


def delivered(state: State, session: Session | None, request: Delivered) -> None:
    if session:
        which, me = "(recipient = ? OR channel IS NOT NULL AND sender != ?)", request.agent
        lifecycle.move(state, "deliver", me, which, me, me, among=str(request.numbers))


def read(state: State, session: Session, request: Read) -> Frame:
    me = reader(state, session, request.as_owner)
    numbers = str(sorted({message_number(each) for each in request.msg_ids}))
    # The plus keeps SQLite off the recipient's index, which would walk the whole mailbox.
    direct = "unread AND +recipient = ?"
    runs.note_reading(state, me, f"{direct} AND {_LISTED}", me, numbers)
    lifecycle.move(state, "read", me, direct, me, among=numbers)
    posts = f"SELECT channel, number FROM {lifecycle.LISTED} WHERE +channel > 0 AND sender != ?"
    for channel, newest in dict(state.db.execute(posts, (numbers, me))).items():
        _advance(state, me, "read", channel, newest)
    return {"type": "ACK", "unread": unread(state, me)}


def consumed(state: State, session: Session | None, request: Consumed) -> None:
    number = session.agent if session else _named(state, request.agent)
    if not number:
        return
    me = directory.agent(state, number)
    # A native session would miss what left the inbox, so it is left to that one to mark mail read.
    shared = bool(request.agent) and not all(each.stock for each in state.sessions.of(number))
    event = "deliver" if shared else "consume"
    for address, identifier in request.newest.items():
        newest = message_number(identifier)
        if address == me.address:
            lifecycle.move(state, event, number, f"{_DIRECT} AND +number <= ?", number, newest)
        elif address.startswith("#") and not shared:
            _advance(state, number, "consume", records.load(state, newest).channel, newest)


def _named(state: State, address: str) -> int | None:
    query = "SELECT number FROM agents WHERE id = ? AND kind != 'guest'"
    number: int | None = state.value(query, address[1:])
    return number


def answered(state: State, agent: int, parent: Record) -> None:
    lifecycle.move(state, "answer", agent, "number = ?", parent.number)
    if parent.channel and skips_nothing(state, agent, parent):
        _advance(state, agent, "read", parent.channel, parent.number)


def skips_nothing(state: State, agent: int, record: Record) -> bool:
    """Tell whether `agent` can mark this read without passing an earlier, unread post."""
    if not record.channel:
        return True
    position = membership.positions(state, agent).get(record.channel, 0)
    query = f"SELECT number FROM messages WHERE {_POSTS} ORDER BY number"
    return (state.value(query, record.channel, position, agent) or record.number) >= record.number


def direct_numbers(state: State, agent: int, since: int = 0) -> list[int]:
    return sorted(state.column(f"SELECT number FROM messages WHERE {_DIRECT_SINCE}", agent, since))


def newest_summons(state: State, agent: int, since: int, until: int = records.END) -> int:
    """Return the newest unread mail that is worth a turn: direct or a mention, and no guest's."""
    named = "number <= ? AND (SELECT kind FROM agents WHERE number = sender) != 'guest'"
    direct = f"SELECT max(number) FROM messages WHERE {_DIRECT_SINCE} AND {named}"
    mention = (
        "SELECT number FROM mentions CROSS JOIN messages ON number = message"
        " CROSS JOIN members USING (channel, agent) WHERE agent = ? AND message > ?"
        f" AND number > position AND sender != agent AND {records.STANDING} AND {named}"
        " ORDER BY message DESC"
    )
    return max(state.value(query, agent, since, until) or 0 for query in (direct, mention))


def _advance(state: State, agent: int, event: str, channel: int | None, newest: int) -> None:
    member = (channel, agent)
    position = state.value("SELECT position FROM members WHERE channel = ? AND agent = ?", *member)
    if position is None or position >= newest:
        return
    state.change("UPDATE members SET position = ? WHERE channel = ? AND agent = ?", newest, *member)
    # Only a post's first consumer changes it, but it can still be read after that.
    which = f"unread AND {_PASSED}" if event == "consume" else _PASSED
    lifecycle.move(state, event, agent, which, *member, position, newest)


def waiting(
    state: State, agent: int, most: int, after: int = 0, *, urgent_first: bool = False
) -> Iterator[int]:
    """Yield the unread messages that follow `after`: at least `most` of them, if there are."""

    def direct(urgent: int, since: int) -> list[int]:
        return state.column(
            f"SELECT number FROM messages INDEXED BY mailboxes WHERE {_DIRECT} AND urgent = ?"
            " AND number > ? ORDER BY number LIMIT ?",
            *(agent, urgent, since, most),
        )

    def ordinary(since: int) -> list[list[int]]:
        query = f"SELECT number FROM messages WHERE {_POSTS} ORDER BY number LIMIT ?"
        places = membership.positions(state, agent).items()
        posts = [state.column(query, each, max(at, since), agent, most) for each, at in places]
        return [direct(0, since), *posts]

    if not urgent_first:
        return iter(heapq.merge(direct(1, after), *ordinary(after)))
    among_urgent = not after or state.value(
        "SELECT urgent FROM messages WHERE number = ? AND recipient = ?", after, agent
    )
    if among_urgent:
        return chain(direct(1, after), heapq.merge(*ordinary(0)))
    return iter(heapq.merge(*ordinary(after)))
