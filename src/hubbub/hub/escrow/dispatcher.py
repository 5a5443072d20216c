"""Hands the queue's events to the handlers, oldest first, until each has taken each."""

import asyncio
import contextlib
import json
import logging
import sqlite3
from typing import Any

from hubbub.core.market import escrow_queue
from hubbub.core.market.escrow_queue import EventHandled, EventProgress, Pending
from hubbub.hub.commit_loop import CommitLoop
from hubbub.hub.settings import Escrow
from hubbub.hub.waiting import within
from hubbub.local.python import python_module
from hubbub.protocol.errors import HubbubError

log = logging.getLogger(__name__)

LONGEST_PAUSE = 300
WEBHOOK = ""


def pause_after(attempts: int) -> float:
    return min(1 << min(attempts - 1, 20), LONGEST_PAUSE)


class Dispatcher:
    """Between `start` and `stop`, it has a task and a process only while events wait."""

    def __init__(self, commits: CommitLoop) -> None:
        self._commits = commits
        self._started = False
        self._task: asyncio.Task[None] | None = None
        # The settings that the task runs with.
        self._settings: Escrow | None = None
        self._ending: set[asyncio.Task[None]] = set()
        commits.on_outgoing = commits.leadership_changed = self.wake

    def start(self) -> None:
        self._started = True
        self.wake()

    async def stop(self) -> None:
        self._started = False
        self._cancel()
        await asyncio.gather(*self._ending, return_exceptions=True)

    def wake(self) -> None:
        """Look at the queue, the settings and which hub leads, since one of them has changed."""
        settings = self._commits.settings.escrow if self._commits.leads else None
        if settings != self._settings:
            self._cancel()
        if self._started and settings and (not self._task or self._task.done()):
            self._settings = settings
            self._task = self._commits.loop.create_task(self._drain(settings))

    def _cancel(self) -> None:
        if self._task and self._task.cancel():
            self._ending.add(self._task)
            self._task.add_done_callback(self._ending.discard)
        self._task = None

    async def _drain(self, settings: Escrow) -> None:
        runner = _Runner(settings)
        store_failures = 0
        try:
            while True:
                try:
                    if event := escrow_queue.oldest(self._commits.transactions.state):
                        pause = await self._attempt(event, runner)
                    elif runner.process:
                        # An event may come while it ends, so the queue is looked at again.
                        pause = 0
                        await runner.end()
                    else:
                        return
                    store_failures = 0
                except (HubbubError, sqlite3.Error) as error:
                    log.error("the escrow queue cannot be updated: %s", error)
                    store_failures += 1
                    pause = pause_after(store_failures)
                if pause:
                    await runner.end()
                    await asyncio.sleep(pause)
        finally:
            await runner.end()

    async def _attempt(self, event: Pending, runner: "_Runner") -> float:
        """Give an event to those who lack it. Return the seconds until the next attempt."""
        settings, done = runner.settings, list(event.done)
        errors: list[str] = []
        for source in [*settings.handlers, WEBHOOK] if settings.webhook else settings.handlers:
            request = {"source": source, "payload": event.payload}
            name = f"the handler {source}" if source else "the webhook"
            if errors and not settings.continue_on_error:
                break
            counted = await runner.ask(request)
            errors += [f"{name}: {counted['error']}"] if "error" in counted else []
            for place in range(counted.get("count", 0)):
                if f"{source}#{place}" in done or (errors and not settings.continue_on_error):
                    continue
                if error := (await runner.ask(request | {"place": place})).get("error"):
                    errors.append(f"{name}: {error}")
                else:
                    done.append(f"{source}#{place}")
                    progress = EventProgress(event.number, done, event.attempts, event.error)
                    await self._commits.store(progress)
        if not errors:
            await self._commits.store(EventHandled(event.number))
            return 0
        log.warning("escrow event %s failed: %r", event.payload["event_id"], errors)
        await self._commits.store(EventProgress(event.number, done, event.attempts + 1, errors[0]))
        return pause_after(event.attempts + 1)


class _Runner:
    """The hub's end of runner.py, which is started when it is first needed."""

    def __init__(self, settings: Escrow) -> None:
        self.settings = settings
        self.process: asyncio.subprocess.Process | None = None

    async def ask(self, request: dict[str, Any]) -> dict[str, Any]:
        try:
            return await within(self.settings.timeout, self._exchange(request))
        except TimeoutError:
            problem = f"it took over {self.settings.timeout} seconds"
        except (OSError, ValueError):
            problem = "its process ended, or did not start"
        await self.end()
        return {"error": problem}

    async def _exchange(self, request: dict[str, Any]) -> dict[str, Any]:
        lines = [request]
        if not self.process:
            pipe = asyncio.subprocess.PIPE
            self.process = await asyncio.create_subprocess_exec(
                *python_module("hubbub.hub.escrow.runner"), stdin=pipe, stdout=pipe
            )
            # By the pipe, since others can read a command line.
            lines.insert(0, {"webhook": self.settings.webhook, "secret": self.settings.secret})
        assert self.process.stdin
        assert self.process.stdout
        self.process.stdin.write("".join(json.dumps(each) + "\n" for each in lines).encode())
        answer: dict[str, Any] = json.loads(await self.process.stdout.readline())
        return answer

    async def end(self) -> None:
        process, self.process = self.process, None
        if process:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            # `wait` also waits for the pipes, which a handler's forked child may keep open.
            with contextlib.suppress(TimeoutError):
                await within(1, process.wait())
