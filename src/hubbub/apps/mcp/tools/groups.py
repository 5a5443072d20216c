"""Reaching many at once: a wall for everyone, a hive for a few."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from hubbub.apps import text
from hubbub.apps.mcp.parameters import BODY, FLAG, NAMES, SECONDS, TEXT
from hubbub.apps.mcp.tool import Call, Tool, misuse

WALL_SECONDS = 3600


async def wall(call: Call, body: str, all: bool = False, ttl: float = WALL_SECONDS) -> str:
    sent = await call.client.wall(body, all=all, ttl=ttl)
    reach = "on the hub" if all else "in this project"
    return text.harmless(f"{sent.id} to everyone {reach}. {sent.note or ''}".rstrip())


async def hive(
    call: Call, members: Sequence[str] = (), topic: str | None = None, end: str | None = None
) -> str:
    if bool(members) == bool(end):
        raise misuse("Give `members`, to open a hive, or `end`: a hive such as #hive-1, or true.")
    if end:
        name = None if end.lower() == "true" else "#" + end.removeprefix("#")
        return text.harmless(f"Ended {await call.client.end_hive(name)}.")
    opened = await call.client.hive(*members, topic=topic)
    name = text.harmless(opened.name)
    return f"{name} is open, {opened.members} in it. Post with send_message to={name}"


def _hive_to_end(value: object) -> object:
    """Take `end` as a flag too, which is all that a member of one hive needs."""
    is_set = FLAG.read(value)
    return TEXT.read(value) if is_set is None else "true" if is_set else ""


WALL = Tool(
    wall,
    "Broadcast to this project, or all.",
    {"body": BODY.required(), "all": FLAG, "ttl": SECONDS},
)
HIVE = Tool(
    hive,
    "Open a temporary group, or end a #hive.",
    {
        "members": NAMES,
        "topic": TEXT,
        "end": replace(TEXT, wanted="a hive, such as #hive-1", read=_hive_to_end),
    },
)
