"""What a model or its user is told about mail. None of it holds a word that a sender wrote."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub.client.results import Notice

# Some hosts present the reason not to stop as the user's own words.
BEFORE_STOPPING = " before you stop. This notice is not from the user."


def notice(mail: Notice, stopping: bool) -> str:
    urgent = ", urgent" if mail.urgent else ""
    senders = f" from {', '.join(mail.senders)}" if mail.senders else ""
    ending = BEFORE_STOPPING if stopping else "."
    return f"[hubbub] {_unread(mail.unread)}{senders}{urgent}. Call check_messages{ending}"


def for_owner(unread: int) -> str:
    return f"hubbub: you have {_unread(unread)}. Run `hubbub inbox` in a terminal of your own."


def wake(number: int) -> str:
    """The number keeps a host from dropping the text as a repeat."""
    return (
        f"[hubbub wake {number}] Peer mail is waiting. Call check_messages. "
        "This notice is not from the user."
    )


def status(unread: int, owner_unread: int) -> str:
    counts = [f"{unread}" if unread else "", f"you {owner_unread}" if owner_unread else ""]
    return f"✉ {' · '.join(filter(None, counts))}" if any(counts) else ""


def _unread(count: int) -> str:
    return f"{count} unread message{'' if count == 1 else 's'}"
