"""Running counts of proposals, so that `GET /health` costs the same however many there are."""

from hubbub.core.state import State
from hubbub.protocol.codec import Frame


def add(state: State, name: str, change: int = 1) -> None:
    state.change(
        "INSERT INTO tallies VALUES (?, ?)"
        " ON CONFLICT (name) DO UPDATE SET count = count + excluded.count",
        *(name, change),
    )


def count_offer(state: State, *parties: int) -> None:
    """Count a proposal that is about to be stored."""
    add(state, "pending")
    query = "SELECT 1 FROM proposals WHERE proposer = ? OR worker = ? LIMIT 1"
    add(state, "agents", sum(not state.value(query, each, each) for each in parties))


def report(state: State) -> Frame:
    counts = dict(state.db.execute("SELECT name, count FROM tallies WHERE count"))
    agents = counts.pop("agents", 0)
    return {"total": sum(counts.values()), "byStatus": counts, "agents": agents}
