"""The MCP server's side of the side door: acting on what hooks in other processes tell it."""

from __future__ import annotations

import asyncio
import os
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress

from hubbub.client.results import Notice
from hubbub.hosts.hook_pipe import SideDoor
from hubbub.hosts.hooks import Hooks
from hubbub.presence.quiet import Quiet

MOST_WAITING_TURNS = 100

# Is given the host's session, the hook's turn and what to tell the hub.
Report = Callable[[str | None, str, str], Awaitable[Notice | None]]


class DoorKeeper:
    """Opens `door`, or raises OSError or HubbubError. `on_turn` is to have `report_turns` run."""

    def __init__(
        self,
        door: SideDoor,
        hooks: Hooks,
        actor: str | None,
        on_subagent: Callable[[str], None],
        on_turn: Callable[[str], None],
        on_move: Callable[[str], None],
    ) -> None:
        self._door, self._hooks = door, hooks
        self._on_subagent, self._on_turn, self._on_move = on_subagent, on_turn, on_move
        self._turns: deque[tuple[str, str, str | None]] = deque(maxlen=MOST_WAITING_TURNS)
        self._pipe = door.open(actor)
        asyncio.get_running_loop().add_reader(self._pipe, self.read)

    def close(self) -> None:
        asyncio.get_running_loop().remove_reader(self._pipe)
        self._door.close()

    def read(self) -> None:
        for words in self._door.lines():
            match words:
                case ["subagent", tool_use]:
                    self._on_subagent(tool_use)
                case ["at", path]:
                    with suppress(ValueError):
                        self._on_move(os.fsdecode(bytes.fromhex(path)))
                case ["event", turn, head]:
                    event = self._hooks.read_head(head)
                    if event.folder:
                        self._on_move(event.folder)
                    self._turns.append(("relay", turn, event.conversation))
                    self._on_turn(turn)
                case [("relay" | "did") as verb, turn, *session]:
                    self._turns.append((verb, turn, session[0] if session else None))
                    self._on_turn(turn)

    async def report_turns(self, report: Report, quiet: Quiet | None) -> None:
        while self._turns:
            verb, turn, session = self._turns.popleft()
            if turn == "end":
                continue
            # The hook has let the agent stop, so it is too late for the hub to object.
            told = "look" if verb == "did" else "idle" if turn == "stop" else turn
            notice = await report(session, turn, told)
            if notice and notice.announce:
                self._door.owe("mail")
            if notice and notice.owner_announce:
                self._door.owe("owner")
            if quiet and verb == "did":
                quiet.recount()
