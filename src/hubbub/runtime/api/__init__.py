"""The `api` runtime: a tool loop on Anthropic's SDK, which offers the hub's tools."""

import sys
from typing import TextIO

CRASHED = 1
# EX_CONFIG. Running again would not help, so the supervisor does not.
MISCONFIGURED = 78


class RunError(Exception):
    def __init__(self, message: str, status: int = CRASHED) -> None:
        super().__init__(message)
        self.status = status


def say(text: str, prefix: str = "", stream: TextIO | None = None) -> None:
    """Write each line at once, so that a killed run loses none, and with no control character."""
    output = (stream or sys.stdout).buffer
    for line in text.splitlines():
        shown = "".join(c if c.isprintable() or c == "\t" else ascii(c)[1:-1] for c in line)
        output.write(f"{prefix}{shown}\n".encode())
        output.flush()
