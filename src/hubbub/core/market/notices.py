"""The hub's word to a party or an arbiter. It is mail, so it waits for them and wakes them."""

import json
from collections.abc import Iterable

from hubbub.core import deadlines, directory
from hubbub.core.mail import posting
from hubbub.core.state import State
from hubbub.protocol.codec import Frame
from hubbub.protocol.times import iso

QUOTED_LENGTH = 1000


def send(state: State, agents: Iterable[int], text: str, *frames: Frame) -> None:
    """A stock client is written the `frames`, if there are any, in the place of the text."""
    hub = directory.agent(state, directory.HUB_AGENT)
    for number in agents:
        if directory.is_present(state, who := directory.agent(state, number)):
            posting.notify(state, hub, who, text, frames=frames)


def name(state: State, agent: int) -> str:
    return directory.callable_name(state, directory.agent(state, agent))


def quoted(label: str, text: str | None) -> str:
    """Return an agent's words on one line and in quotes, so that they cannot pass for the hub's."""
    if not text:
        return ""
    cut = text if len(text) <= QUOTED_LENGTH else f"{text[:QUOTED_LENGTH]}…"
    return f" {label}, in their words: {json.dumps(cut, ensure_ascii=False)}."


def by(state: State, kind: str, subject: int) -> str:
    return f"by {iso(deadlines.of(state, kind, subject) or state.now)[:19]}Z"


def outcome(state: State, changes: Frame | None, agents: Iterable[int]) -> str:
    """Say what happened to the ratings of these agents."""
    if not changes:
        return " No rating has changed."
    entries = (
        (name(state, each), changes[directory.agent(state, each).address]) for each in agents
    )
    moves = (f"{who} {entry['oldRating']} to {entry['newRating']}" for who, entry in entries)
    return f" Ratings: {', '.join(moves)}."
