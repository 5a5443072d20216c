"""What a host's tool calls and hooks mean for its agent. It lives in the MCP server."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple

from hubbub.client.async_app_client import AsyncAppClient
from hubbub.client.results import Claim, Notice
from hubbub.hosts.base import Host
from hubbub.hosts.codex.waking import window_port
from hubbub.hosts.detection import is_one_shot, launching_process
from hubbub.hosts.hook_pipe import SideDoor
from hubbub.hosts.hooks import NAMING_TURNS, HookEvent, Hooks
from hubbub.hosts.table import SIGNS, host_of_client
from hubbub.local.files import remove_if_present, write_atomically
from hubbub.local.home import Home
from hubbub.local.platform.processes import find_process
from hubbub.local.seat import Seat, conversation_seat, one_shot_note
from hubbub.presence.attendance import Attendance
from hubbub.presence.calls import Calls
from hubbub.presence.door_keeper import DoorKeeper
from hubbub.presence.edits import batches, edited_paths, warning
from hubbub.presence.hub_state import has_ever_run
from hubbub.presence.quiet import Quiet
from hubbub.protocol.errors import HubbubError

MOST_SUBAGENT_CALLS = 1000
CLAUDE_CALL_ID = "claudecode/toolUseId"

Meta = Mapping[str, object] | None


class Call(NamedTuple):
    """`is_subagent` says that a subagent acts in its parent's name, and must leave its mail alone.

    A Codex subagent is an agent of its own, with its own mail, so for it this is false.
    """

    client: AsyncAppClient
    is_subagent: bool


class Resident:
    """Acts as the script `actor` or $HUBBUB_AS, else as the coding agent of the host."""

    def __init__(self, actor: str | None = None) -> None:
        self._actor = actor or os.environ.get("HUBBUB_AS") or None
        self._home = Home()
        self._greeted = False
        self._host: Host | None = None
        self._calls = Calls()
        self._agent = Attendance(self._actor, self._home, self._calls)
        self._client = self._agent.client
        self._subagent_calls: deque[object] = deque(maxlen=MOST_SUBAGENT_CALLS)
        self._keeper: DoorKeeper | None = None
        self._by_window: dict[int, Attendance] = {}
        self._notes: set[str] = set()

    async def __aenter__(self) -> Resident:
        return self

    async def __aexit__(self, *exception: object) -> None:
        if self._keeper:
            self._keeper.close()
        for note in self._notes:
            with suppress(OSError):
                remove_if_present(note)
        for agent in dict.fromkeys([self._agent, *self._by_window.values()]):
            await agent.close()

    @property
    def hears_of_cancellation(self) -> bool:
        return self._host is None or self._host.cancels_calls

    async def greet(self, client_name: str | None) -> None:
        """Learn who the host is. It never waits for the hub, and only the first greeting counts."""
        if self._greeted:
            return
        self._greeted = True
        self._host = host = host_of_client(client_name)
        cwd = self._agent.seat.cwd
        process = launching_process(host.signs if host else SIGNS.get(client_name or ""))
        if host and host.name != "codex" and process:
            # A host passes on the variables of any other host that it runs under.
            session = os.environ.get("CLAUDE_CODE_SESSION_ID") if host.name == "claude" else None
            # A conversation that was resumed at start-up has another id than that one.
            session = SideDoor(self._home, process.pid).take_session(process) or session
            seat = Seat(host.name, cwd, session or None, process.key, take=False)
            if not is_one_shot(host.signs, process, self._actor):
                self._open_door(process.pid)
            known = has_ever_run(self._home) or self._client.is_shared
        else:
            # Where the host's shell commands can be told, they share the server's agent.
            server = process if not host and client_name in SIGNS else find_process(os.getpid())
            key = server.key if server else os.urandom(8).hex()
            seat = Seat(host.name if host else client_name or "", cwd, None, key, take=False)
            known = False
        seat.one_shot = is_one_shot(SIGNS.get(seat.host), process, self._actor)
        log_in = bool(self._actor or known) and not seat.one_shot
        self._agent.begin(seat, has_host=host is not None, log_in=log_in)

    @asynccontextmanager
    async def call(self, client_name: str | None, meta: Meta) -> AsyncIterator[Call]:
        """Run a tool's body as the agent. Raises INTERRUPTED if the host abandons the turn."""
        await self.greet(client_name)
        meta = meta or {}
        # What a hook said before this call was made must be known before it begins.
        if self._keeper:
            self._keeper.read()
        thread = self._codex_thread(meta)
        if thread:
            session = HookEvent(meta).identifier("sessionId")
            seat = conversation_seat("codex", self._agent.seat.cwd, thread, session)
        else:
            seat = self._agent.seat_for(None, take=True)
        agent = await self._agent_of(thread)
        with agent.calls.running():
            await agent.attach(seat)
            yield Call(agent.client, meta.get(CLAUDE_CALL_ID) in self._subagent_calls)

    async def hook(self, client_name: str | None, meta: Meta, arguments: Meta) -> str:
        """Return the output of a hook that the host runs as a tool call. It never fails."""
        await self.greet(client_name)
        host, meta, event = (
            self._host and self._host.hooks(),
            meta or {},
            HookEvent(arguments or {}),
        )
        # A model that called this itself could name another agent's session.
        if host is None or not host.hooks_call_server or CLAUDE_CALL_ID in meta:
            return ""
        if event.subagent and event.tool_use:
            self._subagent_calls.append(event.tool_use)
        thread, turn = self._codex_thread(meta), host.turn(event)
        if self._agent.seat.one_shot:
            self._note_one_shot(thread)
            return ""
        agent = await self._agent_of(thread)
        if not event.subagent and thread in (None, event.session):
            agent.follow(event.text("cwd"))
        if host.is_edit(event):
            return await self._before_edit(agent, host, event, thread)
        if turn is None or (thread and thread != event.session):
            return ""
        if host.host.shares_process and event.session:
            seat = host.seat(event, None, take=turn in NAMING_TURNS)
        else:
            seat = self._agent.seat_for(event.session, turn in NAMING_TURNS)
        if turn in NAMING_TURNS:
            agent.waker.saw_it_awake()
        notice = await agent.report(seat, turn)
        return host.answer(event, notice) if notice else ""

    async def _before_edit(
        self, agent: Attendance, host: Hooks, event: HookEvent, thread: str | None
    ) -> str:
        if not (paths := edited_paths(event)):
            return ""
        if thread:
            seat = conversation_seat("codex", self._agent.seat.cwd, thread, event.session)
        else:
            seat = self._agent.seat_for(event.session, take=True)

        async def look_up(seconds: float) -> list[Claim]:
            found = [await agent.client.claims(*batch, timeout=seconds) for batch in batches(paths)]
            return [claim for claims in found for claim in claims]

        claims = await agent.ask(seat, look_up)
        return warning(host, event, event.subagent or thread or self._actor, claims or [])

    def _note_one_shot(self, thread: str | None) -> None:
        """Codex's sandbox hides from a shell command how the host was started."""
        if thread and (note := one_shot_note(thread)) not in self._notes:
            with suppress(OSError, HubbubError):
                self._home.create()
                os.makedirs(os.path.dirname(note), mode=0o700, exist_ok=True)
                write_atomically(note, b"")
                self._notes.add(note)

    async def _agent_of(self, thread: str | None) -> Attendance:
        """Codex's windows in one folder share a server, and each of them is an agent."""
        for each in self._by_window.values():
            if each.seat.session == thread and not each.has_lost_window:
                return each
        if not (thread and (window := await window_port(thread))):
            return self._agent
        if not self._by_window:
            self._by_window[window] = self._agent
        elif window not in self._by_window:
            await self._add_window(window)
        return self._by_window[window]

    async def _add_window(self, window: int) -> None:
        gone = [
            self._by_window.pop(port)
            for port, each in list(self._by_window.items())
            if each.has_lost_window and each is not self._agent
        ]
        self._by_window[window] = agent = Attendance(self._actor, self._home, Calls())
        agent.begin(Seat("codex", agent.seat.cwd, take=False), has_host=True, log_in=False)
        for each in gone:
            await each.close()

    def _codex_thread(self, meta: Mapping[str, object]) -> str | None:
        is_codex = self._host is not None and self._host.name == "codex"
        return HookEvent(meta).identifier("threadId") if is_codex else None

    # Hooks that run outside this process

    def _open_door(self, host_pid: int) -> None:
        door = SideDoor(self._home, host_pid)
        try:
            self._keeper = DoorKeeper(
                door,
                self._actor,
                self._subagent_calls.append,
                self._hear_of_turn,
                self._agent.follow,
            )
        except (OSError, HubbubError):
            return  # Hooks then ask the hub themselves.
        self._agent.quiet = Quiet(self._client, door)
        # Asked for now, so that the first login brings them.
        self._client.events()

    def _hear_of_turn(self, turn: str) -> None:
        if turn != "tool" and not self.hears_of_cancellation:
            self._calls.abandon()
        # Not at a stop: a ring for later mail may overtake that line.
        if turn in ("prompt", "tool"):
            self._agent.waker.saw_it_awake()
        if keeper := self._keeper:
            self._agent.start(
                "door", lambda: keeper.report_turns(self._report_for_hook, self._agent.quiet)
            )

    async def _report_for_hook(self, session: str | None, turn: str, told: str) -> Notice | None:
        return await self._agent.report(self._agent.seat_for(session, turn in NAMING_TURNS), told)
