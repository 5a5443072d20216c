"""Load generator for acknowledged mail between named clients, on hubbub or on NATS JetStream.

Prints one JSON object, or exits 1 on any lost, repeated, reordered or altered message, refusal
or dropped connection. A delivery is a message arriving at its recipient. With several places,
each sender and its recipient connect to different ones. When `generator_cpu` nears 1.0 this
program is the limit, and `server_cpu_us_per_delivery` is the figure to compare.
"""

import argparse
import sys
from functools import partial

import psutil
import uvloop
from picows import WSError

from bench.native import hub, jetstream, traffic
from bench.native.traffic import Pair, Run
from bench.wsload import PAIR_WINDOW, PAIRS, LoadError, Report, encode


async def load(given: argparse.Namespace, run: Run) -> Report:
    places = given.places
    pids = set(given.pid)
    for place in places:
        if "://" not in place:
            pids.add((await hub.process_of(run, place)).pid)
    run.servers += map(psutil.Process, pids)
    run.backing += map(psutil.Process, given.nats_pid)
    clients = jetstream if places[0].startswith("nats://") else hub
    for serial in range(given.pairs):
        ends = (places[(serial + step) % len(places)] for step in (0, 1))
        await clients.connect(Pair(run, given.window), *ends)
    return await traffic.measure(run)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.nativeload", description=__doc__)
    add = parser.add_argument
    add(
        "places", nargs="+", metavar="PLACE", help="a running hub's home, or a ws:// or nats:// URL"
    )
    add("--pid", type=int, action="append", default=[], help="a server behind a URL; repeatable")
    add("--nats-pid", type=int, action="append", default=[], help="a cluster's NATS; repeatable")
    add("--seconds", type=float, default=5.0, help="time to measure for (default: 5)")
    add("--pairs", type=int, default=PAIRS, help=f"senders (default: {PAIRS})")
    add("--window", type=int, default=PAIR_WINDOW, help=f"in flight (default: {PAIR_WINDOW})")
    given = parser.parse_args()
    if not given.pid and any("://" in place for place in given.places):
        parser.error("give the server behind each URL with --pid, so that its CPU is counted")
    try:
        report = uvloop.run(traffic.watched(partial(load, given), given.seconds))
    except (LoadError, OSError, WSError, psutil.Error) as error:
        sys.exit(f"nativeload: FAILED: {error}")
    print(encode({key: round(value, 2) for key, value in report.items()}).decode())


if __name__ == "__main__":
    main()
