"""How long clients wait when a cluster under load loses a hub, its stream's leader or a node."""

from pathlib import Path

from bench.faults.launch import has_namespaces, run_drill
from bench.figures import Reading
from bench.rig import BenchError, Rig, new_user


def measure(rig: Rig) -> dict[str, Reading]:
    if not has_namespaces():
        raise BenchError("cutting a node off needs Linux with user and network namespaces")
    with new_user() as user:
        record = run_drill(Path(user.environment["HOME"]), user.environment)
    if len(set(record["digests"])) != 1:
        raise BenchError(f"the stores differ: {record['digests']}")
    readings = {}
    for name, fault in record["faults"].items():
        if any(pair["received"] != pair["acknowledged"] for pair in fault["pairs"]):
            raise BenchError(f"{name}: a message was lost, repeated or out of order")
        readings[name] = Reading(max(pair["gap"] for pair in fault["pairs"]))
    return readings
