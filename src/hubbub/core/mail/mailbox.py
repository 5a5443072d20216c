"""An agent's unread mail: counting it, handing it out and marking it read."""

import heapq
import json
from collections.abc import Iterator
from itertools import chain, takewhile

from hubbub.core import directory, membership
from hubbub.core.commands import Consumed, Delivered
from hubbub.core.effects import NothingYet
from hubbub.core.mail import lifecycle, records
from hubbub.core.mail.records import Record
from hubbub.core.sessions import Session
from hubbub.core.state import Agent, State
from hubbub.protocol.codec import Frame
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.frames import Inbox, Message, Read
from hubbub.protocol.names import message_number

# Spelt as the partial indexes are, or SQLite would not use them.
_DIRECT = "unread AND recipient = ?"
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
    return numbers is not None and state.sessions.by_number[numbers[0]].stock


def check_room(state: State, recipient: Agent) -> None:
    if size(state, recipient.number) >= state.rules.mailbox:
        raise HubbubError(
            "MAILBOX_FULL",
            f"{recipient.name} has a full mailbox (`limits.mailbox` is {state.rules.mailbox:,}). "
            "Nothing was sent. Try again once some of it is read.",
            {"to": recipient.name, "limit": state.rules.mailbox},
        )


def unread_posts(state: State, agent: int, channel: int, position: int) -> int:
    query = f"SELECT count(*) FROM (SELECT 1 FROM messages WHERE {_POSTS} LIMIT ?)"
    return int(state.value(query, channel, position, agent, MOST_COUNTED_POSTS))


def unread(state: State, agent: int) -> int:
    places = membership.positions(state, agent).items()
    return size(state, agent) + sum(unread_posts(state, agent, *place) for place in places)


def inbox(state: State, session: Session, request: Inbox) -> Frame:
    messages, more = records.page(state, _waiting(state, session.agent, request), request.limit)
    note_delivery(state, session, messages)
    reply = {
        "type": "MESSAGES",
        "messages": messages,
        "more": more,
        "unread": unread(state, session.agent),
    }
    return reply if messages else NothingYet(reply)


def note_delivery(state: State, session: Session, messages: list[Message]) -> None:
    """Mark messages delivered once the reply is out, so that a full disk can still be read."""
    if numbers := [message_number(each.msg_id) for each in messages if each.state == "queued"]:
        state.then(Delivered(numbers), session.number)


def delivered(state: State, session: Session | None, request: Delivered) -> None:
    if session:
        which = f"{_LISTED} AND (+recipient = ? OR channel IS NOT NULL AND sender != ?)"
        numbers = json.dumps(request.numbers)
        lifecycle.move(
            state, "deliver", session.agent, which, numbers, session.agent, session.agent
        )


def read(state: State, session: Session, request: Read) -> Frame:
    me = session.agent
    numbers = json.dumps([message_number(each) for each in request.msg_ids])
    # The plus keeps SQLite off the recipient's index, which would walk the whole mailbox.
    lifecycle.move(state, "read", me, f"unread AND +recipient = ? AND {_LISTED}", me, numbers)
    newest_by_channel = state.db.execute(
        f"SELECT channel, max(number) FROM messages WHERE {_LISTED} AND sender != ?"
        " GROUP BY +channel",
        (numbers, me),
    ).fetchall()
    for channel, newest in newest_by_channel:
        _advance(state, me, "read", channel, newest)
    return {"type": "ACK", "unread": unread(state, me)}


def consumed(state: State, session: Session | None, request: Consumed) -> None:
    if not session:
        return
    me = directory.agent(state, session.agent)
    for address, identifier in request.newest.items():
        newest = message_number(identifier)
        if address == me.address:
            state.change("UPDATE agents SET written = ? WHERE number = ?", newest, me.number)
            which = f"{_DIRECT} AND +number <= ?"
            lifecycle.move(state, "consume", me.number, which, me.number, newest)
        elif address.startswith("#"):
            _advance(state, me.number, "consume", membership.named(state, address).number, newest)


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


def unwritten(state: State, who: Agent) -> list[int]:
    """Return the mail from stock guests that never reached the socket of `who`.

    Neither end of such mail can ask about it, so one position stands in for its mailbox entries.
    """
    if who.kind != "guest":
        return []
    written = state.value("SELECT written FROM agents WHERE number = ?", who.number)
    latest = takewhile(written.__lt__, state.index.between(who.number, who.number, records.END))
    found = (records.load(state, number) for number in latest)
    lost = (who.number, "queued", 0)
    return [each.number for each in found if (each.recipient, each.state, each.unread) == lost]


def direct_numbers(state: State, agent: int) -> list[int]:
    return sorted(state.column(f"SELECT number FROM messages WHERE {_DIRECT}", agent))


def _advance(state: State, agent: int, event: str, channel: int | None, newest: int) -> None:
    member = (channel, agent)
    position = state.value("SELECT position FROM members WHERE channel = ? AND agent = ?", *member)
    if position is None or position >= newest:
        return
    state.change("UPDATE members SET position = ? WHERE channel = ? AND agent = ?", newest, *member)
    # Only a post's first consumer changes it, but it can still be read after that.
    which = f"unread AND {_PASSED}" if event == "consume" else _PASSED
    lifecycle.move(state, event, agent, which, *member, position, newest)


def _waiting(state: State, agent: int, request: Inbox) -> Iterator[int]:
    """Yield unread messages in the order asked for, at least one more than a page holds."""
    after, most = message_number(request.after or "0"), request.limit + 1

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

    if not request.urgent_first:
        return iter(heapq.merge(direct(1, after), *ordinary(after)))
    among_urgent = not after or state.value(
        "SELECT urgent FROM messages WHERE number = ? AND recipient = ?", after, agent
    )
    if among_urgent:
        return chain(direct(1, after), heapq.merge(*ordinary(0)))
    return iter(heapq.merge(*ordinary(after)))
