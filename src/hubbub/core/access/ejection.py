"""Ending sessions against their will."""

from collections.abc import Callable, Iterable

from hubbub.core import departure
from hubbub.core.effects import Close
from hubbub.core.sessions import Session
from hubbub.core.state import State


def eject(state: State, sessions: Iterable[Session], notice: str, reason: str) -> int:
    """Tell the sessions why, end them at once, and count them."""
    doomed = list(sessions)
    numbers = [each.number for each in doomed]
    state.tell(numbers, {"type": notice, "reason": reason})
    state.effects.append(Close(numbers, notice.lower().replace("_", " ")))
    for each in doomed:
        departure.end(state, each)
    return len(doomed)


def where(state: State, test: Callable[[Session], object]) -> list[Session]:
    return [each for _, each in sorted(state.sessions.by_number.items()) if test(each)]
