"""Pushing a stock client, a page at a time, the mail that came while it was away."""

from hubbub.core.commands import CatchUp
from hubbub.core.effects import Backlog
from hubbub.core.mail import mailbox, records
from hubbub.core.sessions import Session
from hubbub.core.state import State

PAGE = 200


def catch_up(state: State, session: Session | None, request: CatchUp) -> None:
    if session:
        waiting = mailbox.waiting(state, session.agent, PAGE + 1, request.after)
        state.effects.append(Backlog(session.number, *records.page(state, waiting, PAGE)))
