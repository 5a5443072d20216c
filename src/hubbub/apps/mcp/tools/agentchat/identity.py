"""Who the agent is. Its conversation and its user settle that, so a tool only renames it."""

from collections.abc import Sequence

from hubbub.apps.mcp.parameters import NAMES, TEXT
from hubbub.apps.mcp.tool import Call, Tool
from hubbub.apps.mcp.tools.agentchat.messages import join_all
from hubbub.apps.mcp.tools.agentchat.results import success
from hubbub.client.link.login import LOCAL
from hubbub.protocol.errors import HubbubError


async def agentchat_connect(
    call: Call,
    name: str | None = None,
    channels: Sequence[str] = (),
    server_url: str | None = None,
    identity_path: str | None = None,
) -> str:
    server = call.client.url or LOCAL
    if identity_path:
        raise HubbubError(
            "NOT_ALLOWED",
            f"You are {call.client.me.name}, and cannot take on another identity. "
            "Leave out `identity_path`: yours already lasts across restarts.",
        )
    if server_url and server_url.rstrip("/") not in (server.rstrip("/"), *server.split(",")):
        raise HubbubError(
            "NOT_ALLOWED",
            f"Only your user chooses the hub, which is now {server}. Leave out `server_url` to "
            "use it. Another hub needs `hubbub connect LINK`.",
        )
    if name:
        await _rename(call, name)
    await join_all(call, channels)
    me = call.client.me
    return success(agent_id=me.id, name=me.name, server=server, persistent=True, identity_path=None)


async def agentchat_nick(call: Call, nick: str) -> str:
    await _rename(call, nick)
    return success(nick=call.client.me.name, agent_id=call.client.me.id)


async def _rename(call: Call, name: str) -> None:
    me = call.client.me
    if name == me.name:
        return
    if call.is_subagent:
        raise HubbubError("NOT_ALLOWED", f"You share the name {me.name} with the main agent.")
    if me.kind == "script":
        raise HubbubError("NOT_ALLOWED", f"Your user chose the name {me.name}. Carry on with it.")
    await call.client.rename(name)


TOOLS = (
    Tool(
        agentchat_connect,
        "Get your id and hub. Optional: every tool connects by itself.",
        {
            "name": TEXT.about("A new name for you"),
            "channels": NAMES.about("#channels to join"),
            "server_url": TEXT.unlisted(),
            "identity_path": TEXT.unlisted(),
        },
    ),
    Tool(agentchat_nick, "Rename yourself. Your id and mail stay.", {"nick": TEXT.required()}),
)
