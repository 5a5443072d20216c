"""Having an outdated local hub replaced. A client goes on with one that is not."""

from __future__ import annotations

import time

from hubbub.client import control
from hubbub.local import launch, succession
from hubbub.protocol.errors import HubbubError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub.local.home import Home


def replace_if_outdated(home: Home, seconds: float = control.TIMEOUT_SECONDS) -> bool:
    """Return whether a new hub took over within `seconds`. One that is late still does."""
    deadline = time.monotonic() + seconds
    try:
        hub = control.status(home, timeout=seconds)
        if not (hub and succession.is_due(hub)):
            return False
        succession.begin(home)
        while succession.is_under_way(home) and time.monotonic() < deadline:
            time.sleep(launch.POLL_SECONDS)
        return succession.failure(home) is None
    except (HubbubError, OSError):
        return False
