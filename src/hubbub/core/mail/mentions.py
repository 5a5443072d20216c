"""Whom a post in a channel addresses, and whom it fails to reach."""

import re

from hubbub.core import directory
from hubbub.core.mail import (
    mailbox,
)
from hubbub.core.state import Agent, Channel, State
from hubbub.core.team import hives
from hubbub.protocol import limits, names
from hubbub.protocol.frames import Send

# Not inside a word or a path, so that an e-mail address mentions nobody.
_MENTION = re.compile(rf"(?<![\w@/.-])@({names.NAME})(?![\w-])")


def find(state: State, me: Agent, place: Channel, request: Send) -> tuple[str, str | None]:
    """Return the numbers of the members addressed, and any note for the sender."""
    if place.kind == "wall":
        return "", None
    found, note = "", None
    if request.content_type == "text" and "@" in request.content:
        found, note = _named(state, me, place, request.content)
    if place.kind == "hive":
        found = hives.everyone_else(place, me)
    return found, note or _unreached(state, place, request)


def _named(state: State, me: Agent, place: Channel, text: str) -> tuple[str, str | None]:
    """Return the members whom `text` names, and a note on those it names in vain."""
    spelt = list(dict.fromkeys(name.lower() for name in _MENTION.findall(text)))[: limits.MENTIONS]
    named = {each: None for name in spelt for each in directory.candidates_for(state, name, me)}
    members = " ".join(str(each.number) for each in named if each.number in place.members)
    absent = ", ".join(each.name for each in named if each.number not in place.members)
    return members, f"Not in {place.name}, so not reached: {absent}." if absent else None


def _unreached(state: State, place: Channel, request: Send) -> str | None:
    if len(place.members) == 1:
        return f"Nobody else is in {place.name}; those who join will see its latest messages."
    if request.attachments and any(mailbox.is_stock(state, each) for each in place.members):
        return "Members who use a stock agentchat client get the text without the attachments."
    return None
