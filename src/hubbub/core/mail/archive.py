"""Looking mail up: one message, its answer, a conversation, or a search."""

from hubbub.core import directory, membership
from hubbub.core.effects import NothingYet
from hubbub.core.mail import attachments, mailbox, recall, records
from hubbub.core.mail.records import Record
from hubbub.core.sessions import Session
from hubbub.core.state import State
from hubbub.protocol.codec import Frame
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.frames import Answer, GetAttachment, History, Search, Show
from hubbub.protocol.names import message_number

_END = 2**63 - 1


def show(state: State, session: Session, request: Show) -> Frame:
    record = records.find(state, session.agent, request.msg_id)
    return {
        "type": "MESSAGE",
        "message": records.render(state, record),
        "state": record.state,
        "read_by": [directory.agent(state, each).name for each in _readers(state, record)],
    }


def answer(state: State, session: Session, request: Answer) -> Frame:
    question = recall.own_message(state, session.agent, request.msg_id)
    reply: Frame = {"type": "MESSAGE", "message": None, "state": question.state}
    if number := recall.first_answer(state, question):
        reply["message"] = records.render(state, records.load(state, number))
        mailbox.note_delivery(state, session, [reply["message"]])
    elif question.state != "withdrawn":
        return NothingYet(reply)
    return reply


def attachment(state: State, session: Session, request: GetAttachment) -> Frame:
    record = records.find(state, session.agent, request.msg_id)
    attached = attachments.of(state, record.number)
    if request.index >= len(attached):
        raise HubbubError(
            "MESSAGE_NOT_FOUND",
            f"{record.id} has {len(attached)} attachments, counted from 0, so no {request.index}.",
        )
    one = attached[request.index]
    return {
        "type": "ATTACHMENT",
        "name": one.name,
        "size": one.size,
        "sha256": one.sha256,
        "data": attachments.read(state, one, request.offset, request.length),
    }


def history(state: State, session: Session, request: History) -> Frame:
    bounds = {"me": session.agent, "before": _before(request.before), "most": request.limit + 1}
    numbers = {
        number
        for source in _sources(state, session.agent, request)
        for (number,) in state.db.execute(
            f"SELECT number FROM messages WHERE {source} AND number < :before AND {records.VISIBLE}"
            " ORDER BY number DESC LIMIT :most",
            bounds,
        )
    }
    messages, more = records.page(state, sorted(numbers, reverse=True), request.limit)
    return {"type": "MESSAGES", "messages": messages[::-1], "more": more}


def search(state: State, session: Session, request: Search) -> Frame:
    me = session.agent
    terms = state.index.terms(request.query)
    if not terms:
        raise HubbubError("INVALID_MSG", "Search for at least one word of letters or digits.")
    hits = state.index.matches(terms, me, membership.positions(state, me), _before(request.before))
    visible = (number for number in hits if records.is_visible(state, me, number))
    messages, more = records.page(state, visible, request.limit)
    return {"type": "MESSAGES", "messages": messages, "more": more}


def _before(identifier: str | None) -> int:
    return message_number(identifier) if identifier else _END


def _sources(state: State, me: int, request: History) -> list[str]:
    """Return conditions that each follow one index, so that only the newest rows are visited."""
    if request.thread:
        member = records.find(state, me, request.thread)
        root = member.thread or member.number
        return [f"number = {root}", f"thread = {root}"]
    if not request.peer:
        places = [f"channel = {number}" for number in membership.positions(state, me)]
        return ["sender = :me", "recipient = :me", *places]
    if request.peer.startswith("#"):
        place = membership.require_member(membership.named(state, request.peer), me)
        return [f"channel = {place.number}"]
    peer = directory.resolve(state, request.peer).number
    return [f"sender = :me AND recipient = {peer}", f"sender = {peer} AND recipient = :me"]


def _readers(state: State, record: Record) -> list[int]:
    if record.recipient:
        return [record.recipient] if record.state in ("read", "answered") else []
    passed = state.column(
        "SELECT agent FROM members WHERE channel = ?1 AND agent != ?2"
        " AND joined_after < ?3 AND position >= ?3 ORDER BY rowid",
        *(record.channel, record.sender, record.number),
    )
    seen = record.state != "withdrawn"
    return [each for each in passed if seen and not mailbox.is_stock(state, each)]
