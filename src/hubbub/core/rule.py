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
