"""The wall time of whole commands, each run in turn with a Python that does nothing."""

import statistics
import sys

from bench.figures import Reading, timed
from bench.rig import HUBBUB, Rig, User, new_user

SENDS_A_ROUND, COLD_STARTS_A_ROUND = 20, 4


def measure_send(rig: Rig) -> dict[str, Reading]:
    with new_user() as user:
        user.run(HUBBUB, "register", "reader")
        runs = range(SENDS_A_ROUND * rig.rounds)
        return medians([beside_python(user, "send", "reader", "The tests pass.") for _ in runs])


def measure_cold_start(rig: Rig) -> dict[str, Reading]:
    """The command makes the home and the store, starts the hub and has a write acknowledged."""
    timings = []
    for _ in range(COLD_STARTS_A_ROUND * rig.rounds):
        with new_user() as user:
            timings.append(beside_python(user, "register", "reader"))
    return medians(timings)


def beside_python(user: User, *arguments: str) -> tuple[float, float]:
    bare, _ = timed(user.run, sys.executable, "-c", "pass")
    ours, _ = timed(user.run, HUBBUB, *arguments)
    return ours, bare


def medians(timings: list[tuple[float, float]]) -> dict[str, Reading]:
    ours, bare = zip(*timings, strict=True)
    return {"ms": Reading(statistics.median(ours), statistics.median(bare))}
