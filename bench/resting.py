"""What a hub costs while nothing happens, after it has carried mail and with both doors open."""

import time

import psutil

from bench.figures import Reading
from bench.rig import HUBBUB, Rig, new_user

SETTLE_S, WATCH_S = 3, 10


def measure(rig: Rig) -> dict[str, Reading]:
    with new_user() as user:
        hub = psutil.Process(user.start_hub().pid)
        user.run(HUBBUB, "register", "reader")
        user.run(HUBBUB, "send", "reader", "The tests pass.")
        time.sleep(SETTLE_S)  # Indexing that message is work, not polling.
        before = times_scheduled(hub)
        time.sleep(WATCH_S)
        return {
            "mib": Reading(hub.memory_info().rss / 2**20),
            "wakes": Reading(times_scheduled(hub) - before),
        }


def times_scheduled(process: psutil.Process) -> int:
    # Linux counts for each thread apart, and lets a thread be looked up like a process.
    parts = [psutil.Process(each.id) for each in process.threads()] if psutil.LINUX else [process]
    return sum(sum(part.num_ctx_switches()) for part in parts)
