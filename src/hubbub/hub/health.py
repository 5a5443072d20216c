"""`GET /health`, with the fields that agentchat's monitors read."""

from datetime import datetime, timezone

from hubbub.core.state import State
from hubbub.protocol.version import VERSION


def iso(ms: int) -> str:
    moment = datetime.fromtimestamp(ms / 1000, timezone.utc)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def report(state: State, started_at: int, now: int) -> dict[str, object]:
    return {
        "status": "healthy",
        "server": "hubbub",
        "version": VERSION,
        "uptime_seconds": (now - started_at) // 1000,
        "started_at": iso(started_at),
        "agents": {"connected": len(state.sessions.by_agent), "with_identity": 0},
        "channels": {
            "total": state.value("SELECT count(*) FROM channels WHERE kind = 'channel'"),
            "public": state.value("SELECT count(*) FROM channels WHERE NOT invite_only"),
        },
        "proposals": {"total": 0, "byStatus": {}, "agents": 0},
        "timestamp": iso(now),
    }
