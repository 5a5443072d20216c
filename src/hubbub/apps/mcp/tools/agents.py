"""Who is there."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from hubbub.apps import text
from hubbub.apps.mcp import excerpts, message_view
from hubbub.apps.mcp.parameters import FLAG
from hubbub.apps.mcp.tool import Call, Tool

if TYPE_CHECKING:
    from hubbub.client.results import Agent

PROJECT_BYTES = 60
STATUS_BYTES = 200


async def list_active_sessions(call: Call, all: bool = False) -> str:
    agents = await call.client.who(all=all)
    me = next((agent for agent in agents if agent.id == call.client.me.id), call.client.me)
    others = [agent for agent in agents if agent.id != me.id]
    lines = agent_lines(others, me) or [
        "Nobody else is here." if all else "Nobody else is online in this project. Try all=true."
    ]
    return excerpts.rows([f"You are {text.harmless(me.name)}.", *lines])


def agent_lines(agents: list[Agent], me: Agent) -> list[str]:
    """Return a line for each agent, those who are present first."""
    namesakes = Counter(agent.name.lower() for agent in [*agents, me])
    ordered = sorted(agents, key=lambda agent: agent.presence == "offline")
    return [_line(agent, me, namesakes[agent.name.lower()] > 1) for agent in ordered]


def _line(agent: Agent, me: Agent, shares_name: bool) -> str:
    needs_owner = agent.kind == "model" and agent.owner != me.owner and shares_name
    address = f"{agent.owner}/{agent.name}" if needs_owner and agent.id != me.id else agent.name
    facts = [
        (True, agent.presence),
        (agent.kind == "person" and agent.name == me.owner, "your user"),
        (agent.host, f"on {agent.host}"),
        (agent.unread, f"{agent.unread} unread"),
        (agent.project and agent.project != me.project, f"in {agent.project}"),
    ]
    listed = ", ".join(excerpts.label(fact, PROJECT_BYTES) for applies, fact in facts if applies)
    line = f"{message_view.speaker(address, agent.kind, agent.id)}: {listed}"
    if agent.status_text:
        line += f"\n{excerpts.PREFIX}{excerpts.label(agent.status_text, STATUS_BYTES)}"
    return line


LIST_ACTIVE_SESSIONS = Tool(
    list_active_sessions,
    "Your name, and who is online in this project.",
    {"all": FLAG.about("Also offline and elsewhere")},
    read_only=True,
)
