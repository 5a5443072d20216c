"""`GET /health`, with the fields that agentchat's monitors read."""

from hubbub.core.market import tallies
from hubbub.core.state import State
from hubbub.protocol.times import iso
from hubbub.protocol.version import VERSION


def report(state: State, started_at: int, now: int) -> dict[str, object]:
    keyed = {each.agent for each in state.sessions.by_number.values() if each.key}
    return {
        "status": "healthy",
        "server": "hubbub",
        "version": VERSION,
        "uptime_seconds": (now - started_at) // 1000,
        "started_at": iso(started_at),
        "agents": {"connected": len(state.sessions.by_agent), "with_identity": len(keyed)},
        "channels": {
            "total": state.value("SELECT count(*) FROM channels WHERE kind = 'channel'"),
            "public": state.value("SELECT count(*) FROM channels WHERE NOT invite_only"),
        },
        "proposals": tallies.report(state),
        "timestamp": iso(now),
    }
