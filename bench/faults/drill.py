"""Causes and mends each fault under load, and prints what the clients saw. `launch` runs it.

It judges only that mail flows again while the fault lasts, and after it is mended.
"""

import json
import sys
from pathlib import Path
from typing import Any

from bench.faults import nodes as cluster
from bench.faults.nodes import Node, wait_for
from bench.faults.traffic import Load, log_in
from hubbub import Client, HubbubError

Record = dict[str, Any]


def kill_hub(nodes: list[Node]) -> Record:
    load = Load("hub", nodes)
    [name] = [member["name"] for member in nodes[0].view()["members"] if member["leader"]]
    victim = nodes[int(name) - 1]
    victim.hub.kill()
    victim.hub.wait()
    load.await_progress("without the hub")
    victim.start_hub()
    victim.await_health()
    load.await_progress("after its restart")
    return {"pairs": load.finish()}


def kill_leader(nodes: list[Node]) -> Record:
    load = Load("leader", nodes)
    victim = cluster.stream_leader(nodes)
    victim.nats.kill()
    victim.nats.wait()
    load.await_progress("without the stream's leader")
    victim.start_nats()
    cluster.stream_leader(nodes)
    load.await_progress("after its restart")
    return {"pairs": load.finish()}


def cut_off(nodes: list[Node]) -> Record:
    """The worst node to lose is the one that leads the stream."""
    load = Load("cut", nodes)
    victim = cluster.stream_leader(nodes)
    others = [node for node in nodes if node is not victim]
    stranded, witness = log_in("stranded", [victim]), log_in("witness", others)
    victim.lose(*others)
    for other in others:
        other.lose(victim)
    outcome = wait_for(lambda: send_once(stranded, witness, timeout=1), "the lone hub's answer")
    minority = {"send": outcome, "health": victim.health()}
    load.await_progress("without the node")
    victim.find(*others)
    for other in others:
        other.find(victim)
    victim.await_health()
    load.await_progress("after the cut has healed")
    minority["retries"] = [send_once(stranded, witness) for _ in range(2)]
    minority["received"] = [message.body for message in witness.inbox()]
    stranded.close()
    witness.close()
    return {"pairs": load.finish(), "minority": minority}


def send_once(sender: Client, reader: Client, timeout: float | None = None) -> str | None:
    """Return "sent" or an error's code, or nothing if the hub has not said yet."""
    try:
        sender.send(reader.me, "once", key="the-same-key", timeout=timeout)
    except HubbubError as error:
        return None if error.code in ("SEND_TIMEOUT", "CONNECTION_TIMEOUT") else error.code
    return "sent"


def main(folder: Path) -> None:
    nodes = cluster.start(folder)
    faults = {}
    for fault in (kill_hub, kill_leader, cut_off):
        for node in nodes:
            node.await_health()
        faults[fault.__name__] = fault(nodes)
    print(json.dumps({"faults": faults, "digests": cluster.digests(nodes)}), flush=True)
    for node in nodes:
        node.hub.terminate()
    for node in nodes:
        node.hub.wait(cluster.PATIENCE_S)
    for node in nodes:
        node.nats.kill()
        node.nats.wait()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
