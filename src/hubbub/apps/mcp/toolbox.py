"""Warning a model before it sends what looks like a credential to another machine.

A warning in a result would come too late, so the call is refused once, and a repeat goes through.
"""

from __future__ import annotations

import asyncio
import os
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any

from hubbub.apps import secrets
from hubbub.apps.mcp.tool import Tool
from hubbub.protocol.errors import HubbubError

MOST_REMEMBERED = 200


class SecretGuard:
    def __init__(self) -> None:
        # By hash, so that no credential is kept.
        self._warned: deque[int] = deque(maxlen=MOST_REMEMBERED)

    async def check(self, url: str | None, tool: Tool, arguments: Mapping[str, Any]) -> None:
        """Raise LOOKS_SECRET, unless this very call has had that answer before."""
        if not (host := secrets.remote_host(url)):
            return
        if not (found := await asyncio.to_thread(_find, tool, arguments)):
            return
        call = hash((host, tool.name, repr(sorted(arguments.items())), found))
        if call not in self._warned:
            self._warned.append(call)
            raise HubbubError(
                "LOOKS_SECRET",
                f"Nothing was sent: {found}, and the hub at {host} is on another machine. "
                "Take it out. If it is no secret, or your user told you to share it, "
                "repeat this very call.",
            )


def _find(tool: Tool, arguments: Mapping[str, Any]) -> secrets.Finding | None:
    for name, value in arguments.items():
        if tool.parameters[name].is_uploaded:
            found = secrets.in_files(map(os.path.expanduser, value))
        else:
            found = secrets.in_text("\n".join(_texts(value)), f"`{name}`")
        if found:
            return found
    return None


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (list, dict)):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)
