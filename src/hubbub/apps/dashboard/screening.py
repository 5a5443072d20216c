"""What may pass between the page and the hub."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hubbub.apps import secrets
from hubbub.client.link.request import LinkBrokenError, decode
from hubbub.client.operations.sending import PARENTS, sealed_parent
from hubbub.protocol.errors import HubbubError

if TYPE_CHECKING:
    from hubbub.client.link.request import Frame, Steps
    from hubbub.client.link.session import Session

# No login, key, admin or hub frame belongs here: the page must not be a way to those.
REQUESTS = frozenset(
    {
        *("PING", "OVERVIEW", "CONVERSATIONS", "OVERSEE", "SHOW", "ATTACHMENT", "WHO", "FINGER"),
        *("MSG", "READ", "WITHDRAW", "UNPAUSE", "RELEASE", "JOIN", "LIST_CHANNELS", "LIST_AGENTS"),
        *("SEARCH_SKILLS", "LIST_PROPOSALS", "GET_PROPOSAL", "LEADERBOARD", "GET_RATING"),
        *("LIST_CASES", "GET_CASE"),
    }
)
EVENTS = frozenset({"CHANGED", "MSG", "RECEIPT", "TYPING"})


def parsed(data: str | bytes) -> Frame:
    try:
        frame = decode(data.encode() if isinstance(data, str) else data)
    except LinkBrokenError:
        raise HubbubError("INVALID_MSG", "A frame is a JSON object with a `type`.") from None
    if not isinstance(frame.get("rid"), int | str | None):
        raise HubbubError("INVALID_MSG", "A `rid` is an integer or a string.")
    return frame


def check(session: Session, frame: Frame) -> Steps[None]:
    """Raise the reason why a request does not go to the hub, if there is one."""
    if str(frame["type"]) not in REQUESTS:
        raise HubbubError(
            "NOT_ALLOWED",
            f"The dashboard does not pass {frame['type']!r:.40} on. Use the command line.",
        )
    if frame["type"] == "MSG":
        yield from _check_not_sealed(session, frame)
        _check_no_secret(session, frame)


def _check_not_sealed(session: Session, frame: Frame) -> Steps[None]:
    ids = {name: f"m{str(frame[name]).removeprefix('m')}" for name in PARENTS if frame.get(name)}
    if parent := (yield from sealed_parent(session, ids, None)):
        raise HubbubError(
            "NOT_ALLOWED",
            f"{parent} is sealed, and the dashboard would answer it in the clear. "
            f"Use `hubbub reply {parent}`, which seals the answer.",
        )


def _check_no_secret(session: Session, frame: Frame) -> None:
    host = secrets.remote_host(session.url)
    if host and (found := secrets.in_text(str(frame.get("content")), "the text")):
        raise HubbubError(
            "LOOKS_SECRET",
            f"Not sent: {found}, and the hub at {host} is on another machine. "
            "Take it out, or use `hubbub send`, which asks you first.",
        )
