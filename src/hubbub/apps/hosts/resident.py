"""A coding agent's presence for as long as its host runs. It lives in the MCP server."""

from __future__ import annotations

import asyncio
import os
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Mapping
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple, TypeVar

from hubbub.apps.hosts.adapter import HOOK_SECONDS, NAMING_TURNS, HookEvent, Host
from hubbub.apps.hosts.calls import Calls
from hubbub.apps.hosts.door_keeper import DoorKeeper
from hubbub.apps.hosts.edits import batches, edited_paths, warning
from hubbub.apps.hosts.hub_state import has_ever_run, is_stopped
from hubbub.apps.hosts.outage import Outage
from hubbub.apps.hosts.quiet import Quiet
from hubbub.apps.hosts.side_door import SideDoor
from hubbub.apps.hosts.table import host_of_client
from hubbub.apps.hosts.waking import Waker, find_bell
from hubbub.client.async_hosted import AsyncHostedClient
from hubbub.client.results import Claim, Notice
from hubbub.client.session import UNREACHABLE
from hubbub.local.home import Home
from hubbub.local.platform.processes import find_process
from hubbub.local.seat import Seat, codex_seat, launching_process, working_folder
from hubbub.protocol.errors import HubbubError

MOST_SUBAGENT_CALLS = 1000
# How often an idle server looks whether its project was connected or disconnected.
FOLLOW_SECONDS = 2
CLAUDE_CALL_ID = "claudecode/toolUseId"

Meta = Mapping[str, object] | None
Answer = TypeVar("Answer")


class Call(NamedTuple):
    """`is_subagent` says that a subagent acts in its parent's name, and must leave its mail alone.

    A Codex subagent is an agent of its own, with its own mail, so for it this is false.
    """

    client: AsyncHostedClient
    is_subagent: bool


class Resident:
    """Acts as the script `actor` or $HUBBUB_AS, else as the coding agent of the host."""

    def __init__(self, actor: str | None = None) -> None:
        self._actor = actor or os.environ.get("HUBBUB_AS") or None
        self._client = AsyncHostedClient(self._actor, resident=True)
        self._home = Home()
        self._greeted = False
        self._host: Host | None = None
        self._seat = Seat("agent", working_folder(), take=False)
        self._seated = False
        # A login that is refused fails every request that waits for it, so one is made at a time.
        self._logging_in = asyncio.Lock()
        self._calls = Calls()
        self._waker = Waker(self._client, self._calls)
        self._subagent_calls: deque[object] = deque(maxlen=MOST_SUBAGENT_CALLS)
        self._keeper: DoorKeeper | None = None
        self._quiet: Quiet | None = None
        self._outage = Outage(self._report_late)
        self._jobs: dict[str, asyncio.Task[None]] = {}

    async def __aenter__(self) -> Resident:
        return self

    async def __aexit__(self, *exception: object) -> None:
        if self._keeper:
            self._keeper.close()
        for job in self._jobs.values():
            job.cancel()
        await asyncio.gather(*self._jobs.values(), return_exceptions=True)
        await self._client.close()

    @property
    def hears_of_cancellation(self) -> bool:
        return self._host is None or self._host.cancels_calls

    async def greet(self, client_name: str | None) -> None:
        """Learn who the host is. It never waits for the hub, and only the first greeting counts."""
        if self._greeted:
            return
        self._greeted = True
        self._host = host = host_of_client(client_name)
        cwd = self._seat.cwd
        if host and host.name != "codex" and (process := launching_process()):
            # A host passes on the variables of any other host that it runs under.
            session = os.environ.get("CLAUDE_CODE_SESSION_ID") if host.name == "claude" else None
            self._seat = Seat(host.name, cwd, session or None, process.key, take=False)
            self._open_door(host, process.pid)
            known = has_ever_run(self._home) or self._client.is_shared
        else:
            server = find_process(os.getpid())
            key = server.key if server else os.urandom(8).hex()
            self._seat = Seat(host.name if host else client_name or "", cwd, None, key, take=False)
            known = False
        self._start("following", self._follow_project)
        if self._actor or known:
            self._start("greeting", lambda: self._attach(self._seat))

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
            seat = codex_seat(self._seat.cwd, thread, session)
        else:
            seat = self._seat_for(None, take=True)
        with self._calls.running():
            await self._attach(seat)
            yield Call(self._client, meta.get(CLAUDE_CALL_ID) in self._subagent_calls)

    async def hook(self, client_name: str | None, meta: Meta, arguments: Meta) -> str:
        """Return the output of a hook that the host runs as a tool call. It never fails."""
        await self.greet(client_name)
        host, meta, event = self._host, meta or {}, HookEvent(arguments or {})
        # A model that called this itself could name another agent's session.
        if host is None or not host.hooks_call_server or CLAUDE_CALL_ID in meta:
            return ""
        if event.subagent and event.tool_use:
            self._subagent_calls.append(event.tool_use)
        thread, turn = self._codex_thread(meta), host.turn(event)
        if host.is_edit(event):
            return await self._before_edit(host, event, thread)
        if turn is None or (thread and thread != event.session):
            return ""
        if host.name == "codex" and event.session:
            seat = host.seat(event, None, take=turn in NAMING_TURNS)
        else:
            seat = self._seat_for(event.session, turn in NAMING_TURNS)
        if turn in NAMING_TURNS:
            self._waker.saw_it_awake()
        notice = await self._report(seat, turn)
        return host.answer(event, notice) if notice else ""

    async def _before_edit(self, host: Host, event: HookEvent, thread: str | None) -> str:
        if not (paths := edited_paths(event)):
            return ""
        if thread:
            seat = codex_seat(self._seat.cwd, thread, event.session)
        else:
            seat = self._seat_for(event.session, take=True)

        async def look_up(seconds: float) -> list[Claim]:
            found = [await self._client.claims(*batch, timeout=seconds) for batch in batches(paths)]
            return [claim for claims in found for claim in claims]

        claims = await self._ask(seat, look_up)
        return warning(host, event, event.subagent or thread or self._actor, claims or [])

    # The agent and the hub

    def _codex_thread(self, meta: Mapping[str, object]) -> str | None:
        is_codex = self._host is not None and self._host.name == "codex"
        return HookEvent(meta).identifier("threadId") if is_codex else None

    def _seat_for(self, session: str | None, take: bool) -> Seat:
        seat = self._seat
        return Seat(seat.host, seat.cwd, session or seat.session, seat.process, take or seat.take)

    async def _attach(self, seat: Seat) -> None:
        """Be logged in with `seat`, and from then on listen for reasons to wake the agent."""
        async with self._logging_in:
            if self._client.has_moved:
                await self._leave_hub()
            moved = seat.session != self._seat.session or seat.take > self._seat.take
            if moved:
                self._seat = seat
            stays = self._actor or (self._seated and not moved)
            if not (stays and await self._reconnect()):
                self._seated = True
                if self._quiet:
                    self._quiet.doubt()
                await self._client.move_to(self._seat)
        self._start("waking", self._wake)
        if self._quiet:
            self._start("quiet", self._quiet.keep)

    async def _leave_hub(self) -> None:
        ended = [self._jobs.pop(name) for name in ("waking", "quiet") if name in self._jobs]
        for job in ended:
            job.cancel()
        await asyncio.gather(*ended, return_exceptions=True)
        self._seated = False
        await self._client.leave_hub()
        if self._quiet:
            self._client.events()

    async def _follow_project(self) -> None:
        while True:
            await asyncio.sleep(FOLLOW_SECONDS)
            with suppress(HubbubError):
                if (self._actor or self._seat.take) and self._client.has_moved:
                    await self._report(self._seat, "look")

    async def _reconnect(self) -> bool:
        """Return False if the agent has been retired, or has passed to another conversation."""
        try:
            await self._client.connect()
        except HubbubError as error:
            if self._actor or error.code != "IDENTITY_NOT_REGISTERED":
                raise
            return False
        return True

    async def _report(self, seat: Seat, turn: str) -> Notice | None:
        return await self._ask(seat, lambda left: self._client.turn(turn, timeout=left), turn)

    async def _report_late(self, seat: Seat, turn: str) -> None:
        await self._attach(seat)
        await self._client.turn(turn)

    async def _ask(
        self, seat: Seat, request: Callable[[float], Awaitable[Answer]], turn: str = "look"
    ) -> Answer | None:
        """Make a request, which is given the seconds left, or give up in the time of a hook."""
        end = time.monotonic() + HOOK_SECONDS

        async def ask() -> Answer:
            await self._attach(seat)
            return await request(max(end - time.monotonic(), 0.001))

        if is_stopped(self._home) and not self._client.is_shared:
            return None
        if not self._outage.is_on:
            try:
                return await asyncio.wait_for(ask(), HOOK_SECONDS)
            except (HubbubError, asyncio.TimeoutError) as error:
                is_refusal = isinstance(error, HubbubError) and error.code not in UNREACHABLE
                if is_refusal or not self._client.is_shared:
                    return None
        self._outage.miss(seat, turn)
        self._start("outage", self._outage.ride_out)
        return None

    async def _wake(self) -> None:
        if self._host and (bell := find_bell(self._seat.host, self._seat.session)):
            await self._waker.ring_until_failure(bell)

    def _start(self, name: str, work: Callable[[], Coroutine[object, object, None]]) -> None:
        """Run a job unless it is running. One that fails starts again at the next sign of life."""

        async def job() -> None:
            with suppress(HubbubError):
                await work()

        if name not in self._jobs or self._jobs[name].done():
            self._jobs[name] = asyncio.create_task(job(), name=f"hubbub-{name}")

    # Hooks that run outside this process

    def _open_door(self, host: Host, host_pid: int) -> None:
        door = SideDoor(self._home, host_pid)
        try:
            self._keeper = DoorKeeper(door, self._subagent_calls.append, self._hear_of_turn)
        except (OSError, HubbubError):
            return  # Hooks then ask the hub themselves.
        if not host.hooks_call_server:
            self._quiet = Quiet(self._client, door)
            # Asked for now, so that the first login brings them.
            self._client.events()

    def _hear_of_turn(self, turn: str) -> None:
        if turn != "tool" and not self.hears_of_cancellation:
            self._calls.abandon()
        # Not at a stop: a ring for later mail may overtake that line.
        if turn in ("prompt", "tool"):
            self._waker.saw_it_awake()
        if keeper := self._keeper:
            self._start("door", lambda: keeper.report_turns(self._report_for_hook, self._quiet))

    async def _report_for_hook(self, session: str | None, turn: str, told: str) -> Notice | None:
        return await self._report(self._seat_for(session, turn in NAMING_TURNS), told)
