"""The ways to start a turn in an idle host. None of them says whether the model saw the text."""

from __future__ import annotations

import asyncio
import functools
import json
import os
import shutil
import time
from collections.abc import Awaitable, Callable
from subprocess import DEVNULL

from hubbub.apps.hosts import wording
from hubbub.apps.hosts.calls import Calls
from hubbub.client.async_hosted import AsyncHostedClient
from hubbub.local.platform import ipc, processes
from hubbub.local.seat import launching_process

RING_SECONDS = 20
# Mail is marked read only after its call has ended and the result is written.
MARKING_SECONDS = 1.0

# Hands a text to the host, and returns whether the host took it.
Bell = Callable[[str], Awaitable[bool]]


class Waker:
    def __init__(self, client: AsyncHostedClient, calls: Calls) -> None:
        self._client = client
        self._calls = calls
        self._seen_awake = False

    def saw_it_awake(self) -> None:
        """Drop a ring that is being held back: a hook has told the agent of its mail."""
        self._seen_awake = True

    async def ring_until_failure(self, bell: Bell) -> None:
        """Ring whenever the hub gives a reason to."""
        while True:
            number = await self._client.next_wake()
            self._seen_awake = False
            if await self._taken_by_a_call() or self._seen_awake:
                continue
            if not await bell(wording.wake(number)):
                await self._client.wake_failed()
                return

    async def _taken_by_a_call(self) -> bool:
        """A call that waits for mail hands it over itself. Only what it leaves needs a ring."""
        end = await self._calls.finished() + MARKING_SECONDS
        while time.monotonic() < end and not self._seen_awake:
            await asyncio.sleep(MARKING_SECONDS / 10)
            if not (await self._client.turn("look")).unread:
                return True
        return False


def find_bell(host: str, session: str | None) -> Bell | None:
    """Return the way to wake this conversation, if its host has one."""
    if host == "claude" and (inbox := os.environ.get("CLAUDE_CODE_MESSAGING_SOCKET")):
        return functools.partial(_post_to_claude, inbox)
    if host == "codex" and session and (program := _codex_program()):
        return functools.partial(_queue_for_codex, program, session)
    return None


async def _post_to_claude(inbox: str, text: str) -> bool:
    token = os.environ.get("CLAUDE_CODE_MESSAGING_TOKEN")
    frames: list[object] = [{"type": "auth", "token": token}] if token else []
    frames.append({"type": "user", "message": {"role": "user", "content": text}})
    data = "".join(f"{json.dumps(frame)}\n" for frame in frames).encode()
    try:
        await asyncio.to_thread(ipc.send_to_socket, inbox, data, RING_SECONDS)
    except OSError:
        return False
    return True


def _codex_program() -> str | None:
    """Prefer the very program that runs this server, which PATH need not lead to."""
    host = launching_process()
    path = processes.program_path(host.pid) if host else None
    if path and os.path.basename(path) == "codex":
        return path
    # Set-up notes where it found Codex.
    return shutil.which(os.environ.get("HUBBUB_CODEX", "codex")) or shutil.which("codex")


async def _queue_for_codex(program: str, thread: str, text: str) -> bool:
    command = [program, "queue", "--thread", thread, "--message", text]
    try:
        # The server's own standard streams carry the protocol.
        process = await asyncio.create_subprocess_exec(
            *command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL
        )
    except OSError:
        return False
    try:
        return await asyncio.wait_for(process.wait(), RING_SECONDS) == 0
    except asyncio.TimeoutError:
        return False
    finally:
        if process.returncode is None:
            process.kill()
