"""What a supervisor costs while its agent sleeps."""

import json
import time
from pathlib import Path

import psutil

from bench.figures import Reading
from bench.rig import HUBBUB, Rig, new_user

SETTLE_S, WATCH_S = 2, 10


def measure(rig: Rig) -> dict[str, Reading]:
    with new_user() as user:
        user.start_hub()
        start = (HUBBUB, "agent", "start", "sleeper", "--command", "true", "--json")
        # A path with no file, so that a token mounted on this machine is left alone.
        started = user.run(*start, AGENT_TOKEN_FILE="/dev/null/token")
        try:
            supervisor = psutil.Process(json.loads(started)["pid"])
            time.sleep(SETTLE_S)
            before = cpu_seconds(supervisor)
            time.sleep(WATCH_S)
            return {
                "mb": Reading(supervisor.memory_info().rss / 1e6),
                "cpu": Reading((cpu_seconds(supervisor) - before) / WATCH_S * 100),
            }
        finally:
            user.run(HUBBUB, "agent", "stop", "sleeper")


def cpu_seconds(process: psutil.Process) -> float:
    # cpu_times() counts in steps of 10 ms, which is the whole allowance.
    exact = Path(f"/proc/{process.pid}/schedstat")
    if exact.exists():
        return int(exact.read_text().split()[0]) / 1e9
    return sum(process.cpu_times()[:2])
