"""One end of a transfer: it holds its place at the hub, and hears the steps of the other end."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, TypeAlias

from hubbub.client.link.request import Request
from hubbub.client.link.session import UNREACHABLE, Session
from hubbub.client.operations import sending
from hubbub.client.operations.common import pause
from hubbub.client.transfer import bounds, steps
from hubbub.protocol.errors import HubbubError

if TYPE_CHECKING:
    from hubbub.client.link.request import Frame, Steps, T

# It is given the bytes done so far, and their total.
Progress: TypeAlias = Callable[[int, int], object]

# The hub lets an end lapse after 30 s. One that waits asks sooner, to learn that its peer has left.
RENEW_SECONDS, WAITING_RENEW_SECONDS = 5.0, 1.0
WORK_SECONDS = 0.01
# The hub's ways of saying that an agent is no longer there.
GONE = ("RECIPIENT_NOT_FOUND", "PARTNER_ABSENT")


def patiently(attempt: Callable[[], Steps[T]], deadline: float) -> Steps[T]:
    """Repeat what the hub refuses as too fast, until `deadline`."""
    while True:
        try:
            return (yield from attempt())
        except HubbubError as error:
            if error.code != "RATE_LIMITED" or time.monotonic() >= deadline:
                raise
            wait = float(str(error.details.get("retry_after", 1)))
        resume = min(time.monotonic() + wait, deadline)
        while time.monotonic() < resume:
            yield from pause(resume)


def call(session: Session, frame: Frame, deadline: float) -> Steps[Frame]:
    """Return the reply to `frame`, which has the client's usual time-out even after `deadline`."""

    def once() -> Steps[Frame]:
        return (yield Request(frame, max(deadline, session.deadline(None))))

    return patiently(once, deadline)


class End:
    def __init__(self, session: Session, side: str, peer: str, tid: str, seconds: float) -> None:
        self.session, self.side, self.tid = session, side, tid
        self.peer = self.peer_name = peer
        self.state = "offered"
        self.deadline = time.monotonic() + seconds
        self.peer_is_there = False
        self._arrived: deque[Frame] = deque()
        self._renewed = 0.0

    def hold(self, body: Callable[[], Steps[T]]) -> Steps[T]:
        """Carry out `body` with this end open."""
        yield from self.ask("open", self.session.deadline(None))
        key = self.side, self.peer, self.tid
        self.session.transfers[key] = self._arrived
        try:
            result = yield from body()
        except Exception as error:
            # Otherwise the caller would wait out a second time-out.
            if not (isinstance(error, HubbubError) and error.code in UNREACHABLE):
                yield from self.attempt(self.ask("close", self.session.deadline(None)))
            raise
        finally:
            if self.session.transfers.get(key) is self._arrived:
                del self.session.transfers[key]
        yield from self.attempt(self.ask("close", self.session.deadline(None)))
        return result

    def ask(self, action: str, deadline: float) -> Steps[Frame]:
        frame = {"type": "TRANSFER", "action": action, "side": self.side, "tid": self.tid}
        reply = yield from call(self.session, frame | {"peer": self.peer}, deadline)
        self.peer, self.peer_name = reply["peer"], reply["name"]
        self.peer_is_there, self._renewed = reply["peer_open"], time.monotonic()
        return reply

    def attempt(self, courtesy: Steps[object]) -> Steps[None]:
        """Do something whose failure must not hide the outcome of the transfer."""
        try:
            yield from courtesy
        except HubbubError:
            return

    def say(self, kind: str, **fields: object) -> Steps[None]:
        body = steps.spelt(kind, self.tid, **fields)
        deadline = max(self.deadline, self.session.deadline(None))
        yield from patiently(
            lambda: sending.send(self.session, self.peer, body, type="json"), deadline
        )
        self.state = steps.LIFECYCLE.get((self.state, kind), self.state)

    def heard(self) -> steps.Step | None:
        """Return the next step that has arrived and that the lifecycle allows, and follow it."""
        while self._arrived:
            frame = self._arrived.popleft()
            step = steps.parsed(frame["content"])
            if not step or (step["_ft"] == "chunk") != (frame["type"] == "FILE_CHUNK"):
                continue
            if step["tid"] == self.tid and (self.state, step["_ft"]) in steps.LIFECYCLE:
                self.state = steps.LIFECYCLE[self.state, step["_ft"]]
                return step
        return None

    def hear(self) -> Steps[steps.Step | None]:
        """Wait for the next step. Return None at the deadline."""
        while time.monotonic() < self.deadline:
            if step := self.heard():
                yield from self.keep_open()
                return step
            if self.state != "offered" and not self.peer_is_there:
                raise self.deserted()
            until = min(self._renewed + WAITING_RENEW_SECONDS, self.deadline)
            try:
                yield Request(None, until, until=lambda: bool(self._arrived))
            except HubbubError as error:
                if error.code not in UNREACHABLE:
                    raise
            if not self._arrived:
                yield from self.renew()
        return None

    def keep_open(self) -> Steps[None]:
        if time.monotonic() >= self._renewed + RENEW_SECONDS:
            yield from self.renew()

    def renew(self) -> Steps[None]:
        try:
            was_open = (yield from self.ask("renew", self.deadline))["was_open"]
        except HubbubError as error:
            if error.code not in GONE:
                raise
            self.peer_is_there, self._renewed = False, time.monotonic()
            if self.state == "offered" and not self._arrived:
                raise self.deserted() from error
            return
        if was_open or self.state in ("ended", "failed", "rejected") or self._arrived:
            return
        if self.state != "offered":
            raise HubbubError(
                "CONNECTION_LOST",
                f"The connection broke during transfer {self.tid}. "
                "Unless the receiver has the files, they must be offered again.",
            )
        yield from self.ask("open", self.deadline)

    def work(self, job: Generator[None, None, T]) -> Steps[T]:
        """Carry out a long job, and let other tasks run at its pauses."""
        try:
            while True:
                turn_ends = time.monotonic() + WORK_SECONDS
                while time.monotonic() < turn_ends:
                    next(job)
                yield from self.attempt(self._give_way())
        except StopIteration as done:
            result: T = done.value
            return result
        finally:
            job.close()

    def _give_way(self) -> Steps[None]:
        """The job needs no hub, so losing it must not stop the job or hold it up for long."""
        yield Request(None, time.monotonic() + WORK_SECONDS)
        if self.state != "offered" and time.monotonic() >= self._renewed + RENEW_SECONDS:
            yield from self.ask("renew", 0)

    def deserted(self) -> HubbubError:
        return bounds.failed(
            f"{self.peer_name} left before transfer {self.tid} was done. "
            "The files must be offered again."
        )
