"""Which of a name's sessions gets its mail, given that a bare ZeroMQ client consumes it unasked."""

from collections.abc import Callable
from typing import Literal

from hubbub.core.state import State

# How a session takes mail: it has asked for its inbox, listens as a bare client, or does neither.
Reading = Literal["asks", "listens", "none"]


def has_the_turn(state: State, listener: int, reading: Callable[[int], Reading]) -> bool:
    """Tell whether a bare session gets its name's mail: no native reader has it, nor an older one.

    `reading` is given a session's number.
    """
    for other in state.sessions.of(state.sessions.by_number[listener].agent):
        way = "asks" if other.resident else reading(other.number)
        if way == "asks" or (way == "listens" and other.number < listener):
            return False
    return True
