"""WebSocket load from `wsload`, on our hub and on the original in turn."""

import json
import resource
import statistics
import subprocess
import sys
from dataclasses import replace

from bench.figures import Reading
from bench.rig import BenchError, Rig, Server, new_user


def measure_pairs(rig: Rig) -> dict[str, Reading]:
    return compare("pairs", rig)


def measure_fanout(rig: Rig) -> dict[str, Reading]:
    return compare("fanout", rig)


def measure_rtt(rig: Rig) -> dict[str, Reading]:
    return compare("rtt", rig)


def measure_idle(rig: Rig) -> dict[str, Reading]:
    # The generator and our hub inherit this limit, and each holds 2,000 sockets.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4096), hard))
    # We cannot restart the original, and in a second round it would reuse the first's memory.
    return compare("idle", replace(rig, rounds=1))


def compare(scenario: str, rig: Rig) -> dict[str, Reading]:
    """Alternate between the servers, so that a busy spell on the machine costs both alike."""
    ours, theirs = [], []
    for _ in range(rig.rounds):
        # Our hub ends before the original's turn: its deferred indexing would take CPU from it.
        with new_user() as user:
            ours.append(generate(scenario, user.start_hub(), rig.seconds))
        if rig.original:
            theirs.append(generate(scenario, rig.original, rig.seconds))
    return {key: Reading(median(ours, key), median(theirs, key)) for key in ours[0]}


def generate(scenario: str, server: Server, seconds: float) -> dict[str, float]:
    command = [sys.executable, "-m", "bench.wsload", f"--scenario={scenario}"]
    command += [f"--url={server.url}", f"--pid={server.pid}", f"--seconds={seconds}"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise BenchError(f"{scenario} on {server.url}: {done.stderr.strip()}")
    report = json.loads(done.stdout)
    del report["scenario"]
    return report


def median(reports: list[dict[str, float]], key: str) -> float | None:
    return statistics.median(report[key] for report in reports) if reports else None
