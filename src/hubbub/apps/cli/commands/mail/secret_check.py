"""Warning before a command sends what looks like a credential to another machine."""

from __future__ import annotations

import sys
from collections.abc import Iterable

from hubbub.apps import secrets
from hubbub.apps.cli.output import warn
from hubbub.protocol.errors import HubbubError


def check_for_secrets(url: str | None, body: str | bytes, paths: Iterable[str] = ()) -> None:
    """Ask a person at a terminal. A script cannot answer, so it is warned and carries on."""
    host = secrets.remote_host(url)
    if not (host and (found := secrets.in_text(body, "the text") or secrets.in_files(paths))):
        return
    warn(f"{found}, and the hub at {host} is on another machine.")
    if all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr)):
        print("Send it anyway? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise HubbubError("LOOKS_SECRET", "Nothing was sent. Take the credential out first.")
