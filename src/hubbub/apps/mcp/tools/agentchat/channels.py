"""Listing, creating and joining channels."""

from collections.abc import Sequence

from hubbub.apps.mcp import excerpts
from hubbub.apps.mcp.parameters import FLAG, TEXT
from hubbub.apps.mcp.tool import Call, Tool, misuse
from hubbub.apps.mcp.tools.agentchat.results import encode, leading, not_shown, size, success

MOST_JOINS = 50


async def agentchat_channels(call: Call) -> str:
    visible = await call.client.channels()
    joined = leading((each.name for each in visible if each.joined), excerpts.CONTENT_BYTES // 2)
    rows = ({"name": each.name, "agents": each.members} for each in visible)
    shown = leading(rows, excerpts.CONTENT_BYTES - size(joined))
    return encode({"channels": shown, "joined": joined, **not_shown(len(visible) - len(shown))})


async def agentchat_create_channel(call: Call, channel: str, invite_only: bool = False) -> str:
    name, me = _with_hash(channel), call.client.me
    await call.client.create_channel(name, invite_only=invite_only)
    return success(channel=name, agents=[{"id": me.id, "name": me.name}])


async def join_all(call: Call, names: Sequence[str]) -> None:
    """Join those channels that the agent is not in. An @name stands for direct mail."""
    wanted = dict.fromkeys(_with_hash(name) for name in names if not name.startswith("@"))
    if len(wanted) > MOST_JOINS:
        raise misuse(f"`channels` names {len(wanted)}. Give at most {MOST_JOINS} in one call.")
    joined = {each.name for each in await call.client.channels() if each.joined} if wanted else ()
    for name in wanted:
        if name not in joined:
            await call.client.join(name)


def _with_hash(name: str) -> str:
    return "#" + name.removeprefix("#")


TOOLS = (
    Tool(agentchat_channels, "List the channels, and those you are in.", {}, read_only=True),
    Tool(
        agentchat_create_channel,
        "Create a #channel and join it.",
        {"channel": TEXT.required(), "invite_only": FLAG},
    ),
)
