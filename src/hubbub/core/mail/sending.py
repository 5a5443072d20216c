"""MSG: everything that is decided before a message is stored."""

import re

from hubbub.core import directory, membership
from hubbub.core.hosts import brakes, waking
from hubbub.core.mail import attachments, bodies, mailbox, posting, recall, records
from hubbub.core.mail.records import Record
from hubbub.core.sessions import Session
from hubbub.core.state import Agent, Channel, State
from hubbub.protocol import limits, names
from hubbub.protocol.codec import Frame
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.frames import Send

# Not inside a word or a path, so that an e-mail address mentions nobody.
_MENTION = re.compile(rf"(?<![\w@/.-])@({names.NAME})(?![\w-])")


def send(state: State, session: Session, request: Send) -> Frame:
    me = directory.agent(state, session.agent)
    body = bodies.to_bytes(request.content, request.content_type, state.rules.message_bytes)
    if request.key and (ack := _repeat(state, me, request, body)):
        return ack
    parent = _parent(state, session, request.in_reply_to) if request.in_reply_to else None
    old = _replaceable(state, me, request.replaces) if request.replaces else None
    target = _target(state, me, request.to, parent or old)
    if request.attachments:
        _check_attachments(state, target, request)
    if old:
        _check_same_target(old, target)
        parent = parent or (records.load(state, old.reply_to) if old.reply_to else None)

    mentions, note, to_stock = "", None, False
    if type(target) is Channel:
        membership.require_member(target, me.number)
        if request.content_type == "text" and "@" in request.content:
            mentions, note = _mentions(state, me, target, request.content)
        note = note or _unreached(state, target, request)
    else:
        to_stock = mailbox.is_stock(state, target.number)
        # A stock client's mail is as good as read once written, and its socket's queue is bounded.
        if not (to_stock or (old and old.unread)):
            mailbox.check_room(state, target)
        # Only a native client can ask, and a stock one cannot say what it is answering.
        if session.stock and not parent and not to_stock:
            parent = _open_question(state, me, target)

    summoned = [] if session.stock else _summoned(state, target, mentions)
    replied_to = [directory.agent(state, parent.sender)] if parent and parent.channel else []
    partners = (
        brakes.check_turn(state, me, list(dict.fromkeys(summoned + replied_to)))
        if not session.stock
        else []
    )
    if old and old.state != "withdrawn":
        taken = recall.take_back(state, old)
        read = f"{old.id} had already been read, so this arrives as a correction."
        note = (recall.caution(old) if taken else read) or note
    elif parent and parent.state == "withdrawn":
        note = f"{parent.id} was withdrawn, so this answers nothing."
    message = posting.post(
        state,
        me,
        target,
        request,
        body,
        parent=parent,
        replaces=old.number if old else 0,
        mentions=mentions,
        in_mailbox=not (to_stock and session.stock),
    )
    if parent and parent.sender != me.number and _reaches(target, parent.sender):
        mailbox.answered(state, me.number, parent)
    if summoned or partners:
        notes = [brakes.count_exchange(state, me, each) for each in partners]
        notes += [waking.unwoken(state, me, each) for each in summoned]
        note = " ".join(filter(None, [note, *notes])) or None
    return posting.ack(state, message.msg_id, "queued", target, note)


def _summoned(state: State, target: Agent | Channel, mentions: str) -> list[Agent]:
    mentioned = [directory.agent(state, int(number)) for number in mentions.split()]
    return [target] if type(target) is Agent else mentioned


def _repeat(state: State, me: Agent, request: Send, body: bytearray) -> Frame | None:
    """Return the ACK for a message that was stored before. It holds whatever has changed since."""
    number = state.value(
        "SELECT number FROM messages WHERE sender = ? AND retry_key = ?", me.number, request.key
    )
    if not number:
        return None
    first = records.load(state, number)
    target = records.addressee(state, first)
    stored = records.body(state, number)
    same_content = stored is None or (
        (stored, first.content_type) == (bytes(body), request.content_type)
        and attachments.of(state, number) == [attachments.describe(a) for a in request.attachments]
    )
    if not same_content or (request.to and _leads_elsewhere(state, request.to, first)):
        raise HubbubError(
            "KEY_REUSED",
            f"The key {request.key!r} was used for a different message, {first.id}. "
            "Give each message its own key.",
            {"id": first.id},
        )
    return posting.ack(state, first.id, first.state, target, None) | {"duplicate": True}


def _leads_elsewhere(state: State, to: str, first: Record) -> bool:
    target = records.addressee(state, first)
    if type(target) is Channel or to.startswith("#"):
        return to != target.name
    if to.removeprefix("@").lower() == target.name.lower():
        return False
    candidates = directory.candidates_for(state, to)
    return bool(candidates) and target not in candidates


def _parent(state: State, session: Session, identifier: str) -> Record | None:
    # Stock clients may quote any id they like, and agentchat never refuses one.
    if session.stock and not records.is_visible(
        state, session.agent, names.message_number(identifier)
    ):
        return None
    # It may have been withdrawn while its reader worked on it, and that work is worth keeping.
    return records.find(state, session.agent, identifier, even_withdrawn=True)


def _replaceable(state: State, me: Agent, identifier: str) -> Record:
    old = recall.own_message(state, me.number, identifier)
    if records.successor(state, old.number):
        raise records.withdrawn(state, old.number)
    return old


def _target(state: State, me: Agent, to: str | None, related: Record | None) -> Agent | Channel:
    if related:
        # A reply follows ids: the name on the parent may have passed to someone else since.
        if related.sender == me.number or (related.channel and not to):
            other = records.addressee(state, related)
            label = other.name
        else:
            other, label = directory.agent(state, related.sender), related.sender_name
        if isinstance(other, Channel):
            to = to or other.name
        elif not to or to.removeprefix("@").lower() == label.lower():
            return _still_there(state, other)
    if not to:
        raise HubbubError("INVALID_MSG", "A message needs `to`, or `in_reply_to`.")
    return membership.named(state, to) if to[0] == "#" else directory.resolve(state, to, me)


def _still_there(state: State, who: Agent) -> Agent:
    if not directory.is_present(state, who):
        raise HubbubError(
            "RECIPIENT_NOT_FOUND",
            f"The {who.kind} {who.name} ({who.address}) takes no more mail. "
            "`hubbub who --all` lists who does.",
            {"name": who.name, "suggestions": []},
        )
    return who


def _check_attachments(state: State, target: Agent | Channel, request: Send) -> None:
    attachments.check_size(state, request.attachments)
    if type(target) is Agent and mailbox.is_stock(state, target.number):
        raise HubbubError(
            "NOT_ALLOWED",
            f"{target.name} is a stock agentchat client, which cannot receive attachments. "
            "Put the content in the body.",
        )


def _check_same_target(old: Record, target: Agent | Channel) -> None:
    if target.number != (old.channel if type(target) is Channel else old.recipient):
        raise HubbubError(
            "INVALID_MSG",
            f"{old.id} did not go to {target.name}, and a replacement goes to the same place. "
            "Withdraw it and send a new message instead.",
        )


def _reaches(target: Agent | Channel, agent: int) -> bool:
    return agent in target.members if type(target) is Channel else agent == target.number


def _open_question(state: State, me: Agent, asker: Agent) -> Record | None:
    number = state.value(
        "SELECT number FROM messages INDEXED BY open_questions WHERE recipient = ? AND sender = ?"
        " AND question AND state NOT IN ('a', 'w') ORDER BY number DESC",
        *(me.number, asker.number),
    )
    return records.load(state, number) if number else None


def _unreached(state: State, place: Channel, request: Send) -> str | None:
    if len(place.members) == 1:
        return f"Nobody else is in {place.name}; those who join will see its latest messages."
    if request.attachments and any(mailbox.is_stock(state, each) for each in place.members):
        return "Members who use a stock agentchat client get the text without the attachments."
    return None


def _mentions(state: State, me: Agent, place: Channel, text: str) -> tuple[str, str | None]:
    """Return the members whom `text` names, and a note on those it names in vain."""
    spelt = list(dict.fromkeys(name.lower() for name in _MENTION.findall(text)))[: limits.MENTIONS]
    named = {each: None for name in spelt for each in directory.candidates_for(state, name, me)}
    members = " ".join(str(each.number) for each in named if each.number in place.members)
    absent = ", ".join(each.name for each in named if each.number not in place.members)
    return members, f"Not in {place.name}, so not reached: {absent}." if absent else None
