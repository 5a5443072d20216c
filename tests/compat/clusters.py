"""Making and opening a stopped cluster: three hubs' stores and the JetStream log that they share.

The hubs stop at different entries, as they do in life. `early` is stopped before the last mail is
sent, `killed` dies with sessions open, and `last` is stopped in good order after both.
"""

import contextlib
import json
import sqlite3
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from hubbub.protocol.version import VERSION
from tests.compat import homes
from tests.hub.cluster.lone import PASSWORD, LoneNats
from tests.support.clusters import Cluster
from tests.support.peers import key_of

FOLDER = Path(__file__).with_name("stored_clusters")
HUBS = ("early", "killed", "last")
PROJECT = {"id": "work", "name": "work"}
SETTINGS = {"cluster.name": "stored", "cluster.replicas": 1}
# Time goes on from the moment of packing, or every claim in the stores would be over.
_CLOCK_SET_BACK = (
    "import runpy, sys, time; real, back = time.time_ns, int(sys.argv[1]); "
    "time.time_ns = lambda: real() - back; "
    "sys.argv[1:] = sys.argv[-1:]; runpy.run_module('hubbub.hub', run_name='__main__')"
)


def archive_of_this_release():
    return FOLDER / f"{VERSION}.tar.xz"


def answers(hub):
    """Return what a hub says of all that `record` stores. This changes nothing."""
    ann, bob = hub.script("ann", project=PROJECT), hub.script("bob")
    found = {"ann": ann.history(), "bob": bob.history(), "claims": ann.call("CLAIMS")["claims"]}
    ann.close()
    bob.close()
    return found


def record(folder):
    """Return the files of a cluster that has done some work and stopped."""
    nats = LoneNats(folder / "nats", PASSWORD)
    with nats, Cluster(folder, nats, settings=SETTINGS, size=0) as cluster:
        early, killed, last = (cluster.add_hub(folder / name).start() for name in HUBS)
        ann, bob = early.script("ann", project=PROJECT), killed.script("bob")
        ann.send(bob, "café ☕ first", key="once")
        bob.read(ann.send(bob, "read"))
        ann.call("CLAIM", paths=["src"])
        ann.call("CREATE_CHANNEL", channel="#builds")
        bob.call("JOIN", channel="#builds")
        ann.send("#builds", "@bob look")
        seat = {"host": "codex", "machine": "box", "worktree": "/project", "label": "project"}
        model = killed.local().identify(
            "one", kind="model", login="alice", seat=seat | {"session": "s"}, resident=True
        )
        killed.stock("guest")
        killed.stock("keyed", key_of("keyed"))
        early.stop()
        bob.send("ann", "after the first hub stopped")
        model.send("bob", "from a coding agent")
        killed.kill()
        last.script("ann").send("bob", "after the second hub died")
        expected = answers(last)
        last.stop()
        nats.process.terminate()
        nats.process.wait()
    files = {"answers.json": json.dumps(expected).encode(), "clock": b"%d" % time.time_ns()}
    for name in HUBS:
        with contextlib.closing(sqlite3.connect(folder / name / "hub.db")) as db:
            db.execute("VACUUM")
    stores = [folder / name / each for name in HUBS for each in ("hub.db", "cluster-hub")]
    for path in [*stores, *sorted((folder / "nats/store").rglob("*"))]:
        if path.is_file():
            files[str(path.relative_to(folder))] = path.read_bytes()
    return files


@contextlib.contextmanager
def opened(folder, archive, settings, prelude=""):
    """Yield the cluster, a function that starts hubs together, and what each must answer.

    Each hub runs the Python code `prelude` first.
    """
    files = homes.unpack(archive)
    nats = LoneNats(folder / "nats", PASSWORD)
    for name, data in files.items():
        (folder / name).parent.mkdir(0o700, parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    back = str(time.time_ns() - int(files["clock"]))
    with nats, Cluster(folder, nats, settings=SETTINGS | settings, size=0) as cluster:

        def launch(hub):
            report = hub.launch(sys.executable, "-c", f"{prelude}\n{_CLOCK_SET_BACK}", back)
            assert report["status"] == "ready", report
            return hub

        def start(*names):
            with ThreadPoolExecutor() as threads:
                return list(threads.map(launch, [cluster.add_hub(folder / each) for each in names]))

        yield cluster, start, json.loads(files["answers.json"])
