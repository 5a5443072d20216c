"""Who talks to whom, and how much over time, among the latest messages that a person may see."""

from collections import Counter

from hubbub.core import directory
from hubbub.core.oversight import sight
from hubbub.core.state import Agent, State
from hubbub.protocol.codec import Frame

DAY_MS = 24 * 3_600_000
STEPS_MS = [seconds * 1000 for seconds in (1, 5, 15, 60, 300, 900, 1800)]
MOST_STEPS = 48
MOST_EDGES = 1000


def summary(state: State, me: Agent) -> Frame:
    floor, since = sight.newest(state) - sight.WINDOW, state.now - DAY_MS
    rows = state.db.execute(
        "SELECT sent_at, sender, recipient, channel FROM messages"
        f" WHERE number > :floor AND sent_at BETWEEN :since AND :now AND {sight.SEEN}",
        {"me": me.number, "floor": floor, "since": since, "now": state.now},
    ).fetchall()
    times = [row[0] for row in rows]
    if state.value("SELECT sent_at >= ? FROM messages WHERE number = ?", since, floor):
        # Not the time of the window's first message, which may be someone else's.
        since = min(times, default=state.now)
    edges = [
        {
            "from": directory.agent(state, sender).address,
            "from_name": directory.agent(state, sender).name,
            "from_kind": directory.agent(state, sender).kind,
            **sight.addressed(state, recipient, channel),
            "to_kind": directory.agent(state, recipient).kind if recipient else "channel",
            "count": count,
        }
        for (sender, recipient, channel), count in Counter(row[1:] for row in rows).most_common(
            MOST_EDGES
        )
    ]
    return {
        "edges": edges,
        "activity": _activity(times, since, state.now),
        "window": {"since": since, "messages": len(rows)},
    }


def _activity(times: list[int], since: int, now: int) -> Frame:
    step = next(each for each in STEPS_MS if each * MOST_STEPS >= now - since)
    counts = Counter(time // step for time in times)
    steps = range(since // step, now // step + 1)
    return {"start": steps[0] * step, "step": step, "counts": [counts[each] for each in steps]}
