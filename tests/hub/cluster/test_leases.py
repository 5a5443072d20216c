"""What the other hubs do for one that has died."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import hubbub
from tests.support.peers import bodies
from tests.support.waiting import PATIENCE, eventually


@pytest.fixture
def ledger():
    """A webhook's address, and the path and kind of each event that it has been sent."""
    events = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            events.append((self.path, json.loads(body)["event"]))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", events
        server.shutdown()


def client(name, hub):
    return hubbub.Client(name, register=True, home=hub.home, timeout=PATIENCE)


def test_the_others_take_over_a_dead_hubs_agents_deadlines_and_escrow(new_cluster, ledger):
    url, events = ledger
    cluster = new_cluster(3, {"market.min_age": 0, "escrow.secret": "hush-a-bye"})
    doomed, heir, third = cluster.hubs
    doomed.env["HUBBUB_CLUSTER_TIMEOUT"] = "4"
    for number, hub in enumerate(cluster.hubs):
        hub.env["HUBBUB_ESCROW_WEBHOOK"] = f"{url}/{number}"
        hub.start()

    with client("ann", heir) as ann, client("bob", third) as bob:
        work = ann.propose("bob", "fix it", stake=5)
        bob.accept(work.id)
        eventually(lambda: events and third.status()["escrow"] is None, "an empty outbox")

        watcher, lost = third.script("watcher"), doomed.script("lost")
        assert watcher.call("FINGER", name="lost")["agent"]["presence"] == "online"
        cluster.configure({"team.idle": 2})
        hive = lost.call("HIVE", members=["watcher"])["channel"]
        doomed.kill()
        ann.complete(work.id)
        eventually(lambda: watcher.call("FINGER", name="lost")["agent"]["presence"] == "offline")
        eventually(lambda: third.status()["escrow"] is None, "an empty outbox")

    assert events == [("/0", "escrow:created"), ("/1", "settlement:completion")]
    assert sum("left idle" in each for each in bodies(watcher.history(hive))) == 1
    assert [each["name"] for each in third.status()["cluster"]["members"]] == ["hub-1", "hub-2"]
    cluster.agreed_digest()
