"""How a list of agents looks without `--json`."""

from __future__ import annotations

from hubbub.apps import text
from hubbub.apps.cli.layout import Line, as_written, table
from hubbub.client.results import Agent

HEADINGS = ["NAME", "KIND", "PRESENCE", "UNREAD", "PROJECT", "STATUS"]
STYLES = {
    "online": "green",
    "listening": "green",
    "idle": "green",
    "busy": "yellow",
    "offline": "dim",
}
PROJECT_COLUMNS = 20


def agent_table(agents: list[Agent]) -> list[Line]:
    rows = [
        [
            text.speaker(agent.name, agent.kind, agent.id),
            agent.kind,
            agent.presence,
            str(agent.unread or ""),
            text.clipped(as_written(text.harmless(agent.project or "")), PROJECT_COLUMNS),
            agent.status_text or "",
        ]
        for agent in agents
    ]
    return table(HEADINGS, rows, STYLES)
