"""The life of a message, as a table. A move that is not in it does not happen.

    queued ──► delivered ──► read ◄──► answered
       └───────────┴──► withdrawn

A message may skip forward. It goes back from answered only when its one answer is withdrawn.
The store keeps the first letter of each state.
"""

from collections.abc import Iterable

from hubbub.core import directory
from hubbub.core.state import State
from hubbub.protocol.names import message_id

STATES = {name[0]: name for name in ("queued", "delivered", "read", "answered", "withdrawn")}

# event: (the states it applies to, the state it leads to)
TRANSITIONS: dict[str, tuple[tuple[str, ...], str]] = {
    "deliver": (("queued",), "delivered"),
    "read": (("queued", "delivered"), "read"),
    "answer": (("queued", "delivered", "read"), "answered"),
    "lose_answer": (("answered",), "read"),
    "withdraw": (("queued", "delivered"), "withdrawn"),
}


def allows(event: str, current: str) -> bool:
    return current in TRANSITIONS[event][0]


def move(state: State, event: str, by: int, which: str, *arguments: object) -> None:
    """Apply `event` to those messages in the SQL condition `which` that it applies to."""
    sources, target = TRANSITIONS[event]
    letters = ", ".join(f"'{name[0]}'" for name in sources)
    movable = f"{which} AND state IN ({letters})"
    moved = state.db.execute(f"SELECT sender, number FROM messages WHERE {movable}", arguments)
    if rows := moved.fetchall():
        state.change(f"UPDATE messages SET state = '{target[0]}' WHERE {movable}", *arguments)
        _send_receipts(state, rows, target, by)


def receipt(state: State, numbers: Iterable[int], reached: str, by: int) -> dict[str, object]:
    return {
        "type": "RECEIPT",
        "msg_ids": [message_id(number) for number in numbers],
        "state": reached,
        "by": directory.agent(state, by).name,
    }


def _send_receipts(state: State, rows: list[tuple[int, int]], reached: str, by: int) -> None:
    by_sender: dict[int, list[int]] = {}
    for sender, number in rows:
        by_sender.setdefault(sender, []).append(number)
    for sender, numbers in by_sender.items():
        if sessions := [each.number for each in state.sessions.of(sender) if not each.stock]:
            state.tell(sessions, receipt(state, sorted(numbers), reached, by))
