"""A row of the table of commands."""

from collections.abc import Callable
from typing import Any, NamedTuple

from hubbub.core.state import State
from hubbub.protocol.codec import Frame

# What a command needs of its sender, in rising order.
NOTHING, LOGIN, NAME = range(3)


class Rule(NamedTuple):
    """A handler checks first and writes second, then returns its reply or raises HubbubError."""

    handler: Callable[[State, Any, Any], Frame | None]
    needs: int = LOGIN
    # Its reply can be large, so a connection gets one of these at a time.
    bulky: bool = False
    # It is the agent's own doing, not its client's waiting, so it ends its idle time.
    active: bool = True
    # It changes nothing that replicas share, so in a cluster it stays out of the log.
    local: bool = False
    # Its work grows with the store, so a hub answers it beside the commit loop.
    is_survey: bool = False


def survey(
    handler: Callable[[State, Any, Any], Frame], needs: int = LOGIN, *, active: bool = True
) -> Rule:
    """Return the row of a query that never waits, and reads only the store and the sessions."""
    return Rule(handler, needs, bulky=True, active=active, local=True, is_survey=True)
