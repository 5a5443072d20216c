"""What the clients of both servers share: numbered messages, their checks, and the stopwatch."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

import psutil

from bench.wsload import (
    BODY_BYTES,
    PATIENCE_S,
    PROSE,
    SETTLE_S,
    WARM_UP_S,
    LoadError,
    Report,
)


@dataclass
class Run:
    servers: list[psutil.Process]
    seconds: float
    failure: asyncio.Future[Report]
    # In every name, so that a server can be measured twice.
    tag: str = field(default_factory=lambda: f"{time.time_ns() // 1000 % 16**8:x}")
    pairs: list["Pair"] = field(default_factory=list)
    sending: bool = True
    # The NATS servers behind a cluster of hubs.
    backing: list[psutil.Process] = field(default_factory=list)

    def fail(self, reason: str) -> None:
        if not self.failure.done():
            self.failure.set_exception(LoadError(reason))

    def usage(self) -> tuple[float, int, float, float, float]:
        """Return the time, the deliveries so far, and CPU seconds: servers', backing, our own."""
        deliveries = sum(pair.received for pair in self.pairs)
        cpu = cpu_seconds(self.servers), cpu_seconds(self.backing), time.process_time()
        return time.perf_counter(), deliveries, *cpu


def cpu_seconds(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


class Pair:
    """One sender's numbered messages, each owed once and in order to one recipient."""

    def __init__(self, run: Run, window: int) -> None:
        serial = len(run.pairs)
        self.run, self.window, self.offset = run, window, serial * 97
        self.sender, self.recipient = f"from-{run.tag}-{serial}", f"to-{run.tag}-{serial}"
        self.sent = self.acknowledged = self.received = 0
        # Set by the sender's connection.
        self.send: Callable[[range], None]
        run.pairs.append(self)

    def body(self, number: int) -> str:
        return f"{number} {PROSE[(number + self.offset) % len(PROSE)]}"[:BODY_BYTES]

    def fill_window(self) -> None:
        if self.run.sending and (due := range(self.sent, self.acknowledged + self.window)):
            self.sent = due.stop
            self.send(due)

    def receive(self, body: str) -> None:
        if body != self.body(self.received):
            self.run.fail(f"{self.recipient} expected message {self.received}, got {body[:40]!r}")
        self.received += 1


async def measure(run: Run) -> Report:
    """Fill every window, time the steady state, then wait for everything still owed."""
    for pair in run.pairs:
        pair.fill_window()
    await asyncio.sleep(WARM_UP_S)
    before = run.usage()
    await asyncio.sleep(run.seconds)
    elapsed, deliveries, cpu, backing_cpu, own_cpu = (
        now - then for now, then in zip(run.usage(), before, strict=True)
    )
    await drain(run)
    if deliveries < 10:
        raise LoadError(f"only {deliveries} deliveries in the measured interval")
    return {
        "deliveries_per_s": deliveries / elapsed,
        "server_cpu_us_per_delivery": cpu / deliveries * 1e6,
        "generator_cpu_us_per_delivery": own_cpu / deliveries * 1e6,
        "server_cpu": cpu / elapsed,
        "generator_cpu": own_cpu / elapsed,
    } | ({"nats_cpu_us_per_delivery": backing_cpu / deliveries * 1e6} if run.backing else {})


async def drain(run: Run) -> None:
    run.sending = False
    deadline = time.monotonic() + PATIENCE_S
    while owed := sum(pair.sent - min(pair.acknowledged, pair.received) for pair in run.pairs):
        if time.monotonic() > deadline:
            raise LoadError(f"loss: {owed} messages were not both acknowledged and received")
        await asyncio.sleep(0.01)
    await asyncio.sleep(SETTLE_S)  # A late repeat still fails the run.


async def watched(work: Callable[[Run], Awaitable[Report]], seconds: float) -> Report:
    """Do some work with a new run, and stop at the first thing that a client finds wrong."""
    run = Run([], seconds, asyncio.get_running_loop().create_future())
    task = asyncio.ensure_future(work(run))
    await asyncio.wait([task, run.failure], return_when=asyncio.FIRST_COMPLETED)
    run.failure.cancel()  # From here on, disconnections are our own.
    return task.result() if run.failure.cancelled() else run.failure.result()
