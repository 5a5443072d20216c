"""Three hubs on three NATS servers beside one hub: what a delivery and a connection cost each."""

import asyncio
import secrets
import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psutil
import uvloop

from bench import nats
from bench.figures import Reading
from bench.load import median, run_generator
from bench.native import traffic
from bench.native.hub import Client
from bench.rig import BenchError, Rig, Server, new_user
from bench.wsload import LoadError, Report
from hubbub.hub.doors.websocket import PING_SECONDS
from hubbub.local.platform.lifetime import raise_descriptor_limit
from hubbub.local.variables import variable_of

CONNECTIONS, AT_ONCE = 1000, 50
EMPTY_S, SETTLE_S = 5, 0.5
UNLIMITED = ("limits.address_connections=0", "limits.address_logins=0")


@dataclass(frozen=True)
class Hubs:
    homes: list[str]
    servers: list[Server]
    nats_pids: list[int]


@dataclass(frozen=True)
class Usage:
    time: float
    cpu: float
    memory: float


def measure(rig: Rig) -> dict[str, Reading]:
    raise_descriptor_limit()
    with running(clustered=True) as three, running(clustered=False) as one:
        # First, because load leaves a hub holding memory.
        held, held_alone = connection_costs(three, one)
        ours, theirs = [], []
        for _ in range(rig.rounds):
            ours.append(held | delivery_costs(three, rig.seconds))
            theirs.append(held_alone | delivery_costs(one, rig.seconds))
    return {
        key: Reading(median(ours, key), median(theirs, key) if key in theirs[0] else None)
        for key in ours[0]
    }


@contextmanager
def running(clustered: bool) -> Iterator[Hubs]:
    # Loopback addresses of its own, so that the ports can be the manual's.
    network = f"127.{1 + secrets.randbelow(254)}.{secrets.randbelow(256)}."
    hubs = Hubs([], [], [])
    with ExitStack() as stack:
        if clustered:
            folder = stack.enter_context(new_user()).environment["HOME"]
            for number in nats.NUMBERS:
                server = stack.enter_context(nats.start(Path(folder, str(number)), network, number))
                stack.callback(server.kill)
                hubs.nats_pids.append(server.pid)
        for number in nats.NUMBERS if clustered else [1]:
            user = stack.enter_context(new_user())
            if clustered:
                user.environment[variable_of("cluster.url")] = nats.urls(network, number)
            hubs.servers.append(user.start_hub(*UNLIMITED))
            hubs.homes.append(user.home.path)
        yield hubs


def delivery_costs(hubs: Hubs, seconds: float) -> Report:
    backing = [f"--nats-pid={pid}" for pid in hubs.nats_pids]
    report = run_generator("nativeload", *hubs.homes, *backing, f"--seconds={seconds}")
    report["hub_cpu_us_per_delivery"] = report["server_cpu_us_per_delivery"] / len(hubs.homes)
    if backing:
        report["nats_cpu_us_per_delivery"] /= len(backing)
    return report


def connection_costs(*sides: Hubs) -> list[Report]:
    async def side_by_side() -> list[Report]:
        holding = [traffic.watched(partial(hold_connections, hubs), 0) for hubs in sides]
        return await asyncio.gather(*holding)

    try:
        return uvloop.run(side_by_side())
    except LoadError as error:
        raise BenchError(str(error)) from None


async def hold_connections(hubs: Hubs, run: traffic.Run) -> Report:
    """Connect everyone to the first hub, so that the others show the cost of merely knowing."""
    here, *elsewhere = [server.pid for server in hubs.servers]
    roles = {"here": [here], "elsewhere": elsewhere, "nats": hubs.nats_pids}
    groups = {role: list(map(psutil.Process, pids)) for role, pids in roles.items() if pids}
    clients = [Client(run) for _ in range(CONNECTIONS)]

    async def log_in(first: int) -> None:
        for number in range(first, CONNECTIONS, AT_ONCE):
            await clients[number].log_in(hubs.servers[0].url, f"idle-{number}")

    started = usage(groups)
    await asyncio.sleep(EMPTY_S)
    empty = usage(groups)
    await asyncio.gather(*map(log_in, range(AT_ONCE)))
    await asyncio.sleep(SETTLE_S)
    full = usage(groups)
    await asyncio.sleep(PING_SECONDS)  # In which the hub pings each connection once.
    rested = usage(groups)
    for client in clients:
        client.leave()
    report = {}
    for role in groups:
        report |= costs(role, *(mark[role] for mark in (started, empty, full, rested)))
    return report


def costs(role: str, started: Usage, empty: Usage, full: Usage, rested: Usage) -> Report:
    return {
        f"empty_{role}": (empty.cpu - started.cpu) / (empty.time - started.time) * 100,
        f"login_us_{role}": (full.cpu - empty.cpu) / CONNECTIONS * 1e6,
        f"idle_{role}": (rested.cpu - full.cpu) / (rested.time - full.time) * 100,
        f"kib_{role}": (rested.memory - empty.memory) / CONNECTIONS / 1024,
    }


def usage(groups: dict[str, list[psutil.Process]]) -> dict[str, Usage]:
    """Return what each group's average process has used."""
    return {
        role: Usage(
            time.monotonic(),
            traffic.cpu_seconds(group) / len(group),
            statistics.mean(process.memory_info().rss for process in group),
        )
        for role, group in groups.items()
    }
