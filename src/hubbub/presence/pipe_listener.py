"""The MCP server's side of the hook pipe: acting on what hooks in other processes tell it."""

from __future__ import annotations

import asyncio
import os
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress

from hubbub.client.results import Notice
from hubbub.hosts.hook_pipe import HookPipe
from hubbub.hosts.hooks import Hooks
from hubbub.presence.quiet import NoMailFlag

MOST_WAITING_TURNS = 100

# Is given the host's conversation, the hook's turn and what to tell the hub.
Report = Callable[[str | None, str, str], Awaitable[Notice | None]]


class PipeListener:
    """Opens `pipe`, or raises OSError or HubbubError. `on_turn` is to have `report_turns` run."""

    def __init__(
        self,
        pipe: HookPipe,
        hooks: Hooks,
        actor: str | None,
        on_subagent: Callable[[str], None],
        on_turn: Callable[[str], None],
        on_move: Callable[[str], None],
    ) -> None:
        self._pipe, self._hooks = pipe, hooks
        self._on_subagent, self._on_turn, self._on_move = on_subagent, on_turn, on_move
        self._turns: deque[tuple[str, str, str | None]] = deque(maxlen=MOST_WAITING_TURNS)
        self._descriptor = pipe.open(actor)
        asyncio.get_running_loop().add_reader(self._descriptor, self.read)

    def close(self) -> None:
        asyncio.get_running_loop().remove_reader(self._descriptor)
        self._pipe.close()

    def read(self) -> None:
        for words in self._pipe.lines():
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
                case [("relay" | "did") as verb, turn, *conversation]:
                    self._turns.append((verb, turn, conversation[0] if conversation else None))
                    self._on_turn(turn)

    async def report_turns(self, report: Report, no_mail: NoMailFlag | None) -> None:
        while self._turns:
            verb, turn, conversation = self._turns.popleft()
            if turn == "end":
                continue
            # The hook has let the agent stop, so it is too late for the hub to object.
            told = "look" if verb == "did" else "idle" if turn == "stop" else turn
            notice = await report(conversation, turn, told)
            if notice and notice.announce:
                self._pipe.owe("mail")
            if notice and notice.owner_announce:
                self._pipe.owe("owner")
            if no_mail and verb == "did":
                no_mail.recount()
