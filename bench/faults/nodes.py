"""Three nodes on one switch. Each is a network namespace with a hub and a NATS server in it."""

import asyncio
import http.client
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from nats import NATS, errors

from bench import nats
from bench.rig import HUBBUB, BenchError
from hubbub.client.link import control
from hubbub.local.home import Home

T = TypeVar("T")

NETWORK = nats.DOCUMENTED_NETWORK
# The clients are at the switch, so they still reach a node that is cut off from the others.
SWITCH = f"{NETWORK}254"
NOBODY = "02:00:00:00:00:ff"
PORT = 6667
# An election of several rounds can take a minute.
PATIENCE_S = 120
# Trusting the switch as a proxy spares the clients TLS.
SETTINGS = ("limits.rate=off", "allowlist.mode=off", f"proxy.trusted={SWITCH}")


def wait_for(condition: Callable[[], T], what: str) -> T:
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise BenchError(f"gave up waiting for {what}")
        time.sleep(0.1)
    return result


def ip(lines: str, prefix: tuple[str, ...] = ()) -> None:
    subprocess.run([*prefix, "ip", "-batch", "-"], input=f"{lines}\n", text=True, check=True)


class Node:
    def __init__(self, folder: Path, number: int) -> None:
        self.number, self.address = number, f"{NETWORK}{number}"
        self.url = f"ws://{self.address}:{PORT}"
        self._folder = folder / f"node-{number}"
        self._home = Home(self._folder / "hub")
        holding = ["unshare", "--net", "sh", "-c", "echo; exec cat"]
        self._holder = subprocess.Popen(holding, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._holder.stdout.readline()  # Until it speaks, it may still be outside.
        self._inside = ("nsenter", f"--target={self._holder.pid}", "--net")
        ip(f"link add name port{number} type veth peer name cable netns {self._holder.pid}")
        ip(f"link set dev port{number} master switch up")
        ip(f"address add {self.address}/24 dev cable", self._inside)
        ip("link set dev cable up", self._inside)
        ip("link set dev lo up", self._inside)

    def start_nats(self) -> None:
        self.nats = nats.start(self._folder, NETWORK, self.number, self._inside)

    def start_hub(self) -> None:
        cluster = f"cluster.url={nats.urls(NETWORK, self.number)}", f"cluster.label={self.number}"
        options = [f"--set={setting}" for setting in (*SETTINGS, *cluster)]
        self.hub = subprocess.Popen(
            [
                *self._inside,
                HUBBUB,
                "hub",
                "run",
                "--bind",
                self.address,
                f"--port={PORT}",
                *options,
            ],
            env=os.environ | {"HUBBUB_HOME": self._home.path},
            stdout=subprocess.DEVNULL,
        )

    def health(self) -> int | None:
        """Return the status of `GET /health`, if anything answers."""
        if self.hub.poll() is not None:
            raise BenchError(f"hub {self.number} ended with {self.hub.returncode}")
        connection = http.client.HTTPConnection(self.address, PORT, timeout=PATIENCE_S)
        try:
            connection.request("GET", "/health")
            return connection.getresponse().status
        except OSError:
            return None
        finally:
            connection.close()

    def await_health(self) -> None:
        wait_for(lambda: self.health() == 200, f"hub {self.number} to serve")

    def view(self) -> dict[str, Any]:
        return control.status(self._home, timeout=PATIENCE_S)["cluster"]

    def configure(self, key: str, value: str) -> None:
        control.ask(self._home, {"type": "HUB_CONFIGURE", "set": {key: value}}, timeout=PATIENCE_S)

    def lose(self, *others: "Node") -> None:
        """Address their packets to a card that is not there, so that they vanish with no error."""
        lines = [f"neighbour replace {each.address} lladdr {NOBODY} dev cable" for each in others]
        # In one go, as when a cable is pulled. Otherwise one of them gets entries the other lacks.
        ip("\n".join(lines), self._inside)

    def find(self, *others: "Node") -> None:
        ip("\n".join(f"neighbour delete {each.address} dev cable" for each in others), self._inside)


def start(folder: Path) -> list[Node]:
    ip("link add name switch type bridge")
    ip(f"address add {SWITCH}/24 dev switch")
    ip("link set dev switch up")
    nodes = [Node(folder, number) for number in nats.NUMBERS]
    for node in nodes:
        node.start_nats()
    for node in nodes:
        node.start_hub()
    for node in nodes:
        node.await_health()
    return nodes


def stream_leader(nodes: list[Node]) -> Node:
    """Wait until every copy of the stream is up to date, so that any one can be spared."""

    async def pass_over(error: Exception) -> None:
        """A server that is just restarting refuses, and the client goes on to the next."""

    async def ask() -> Node | None:
        client = NATS()
        await client.connect(nats.urls(NETWORK, 1).split(), error_cb=pass_over)
        try:
            group = (await client.jetstream(timeout=1).stream_info("hubbub")).cluster
        except (TimeoutError, errors.Error):
            return None
        finally:
            await client.close()
        is_whole = group.leader and all(copy.current for copy in group.replicas)
        return nodes[int(group.leader) - 1] if is_whole else None

    return wait_for(lambda: asyncio.run(ask()), "three current copies of the stream")


def digests(nodes: list[Node]) -> list[str]:
    """Have the hubs compare their stores as they are now. Return each member's digest."""
    since = max(node.view()["applied"] for node in nodes)
    for node in nodes:
        node.configure("cluster.check_seconds", "0.001")

    def finished_check() -> list[str] | None:
        view = nodes[0].view()
        found = [member["digest"] for member in view["members"]]
        return found if view["checked"] > since and all(found) else None

    return wait_for(finished_check, "a comparison of the stores")
