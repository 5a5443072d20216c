"""Waiting for something that no frame announces."""

import time

# Only a failing test waits this long, so it can be generous to a crowded machine.
PATIENCE = 30


def eventually(condition, what="the condition", timeout=PATIENCE):
    """Return the first true result of `condition()`, or fail naming `what`."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return result
