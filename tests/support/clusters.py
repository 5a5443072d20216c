"""Real hubs in one cluster. A test can treat them as one hub, and its peers are spread out."""

import itertools
import json
import secrets
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support.environment import bare_environment
from tests.support.hubs import Hub
from tests.support.waiting import eventually


class Cluster(Hub):
    def __init__(self, folder, nats, stderr=None, settings=None, size=3):
        self._folder, self._nats = Path(folder), nats
        self._settings = {"cluster.name": f"c{secrets.token_hex(4)}", **(settings or {})}
        self._turns = itertools.count()
        self.stderr, self.hubs = stderr, []
        for _ in range(size):
            self.add_hub()
        self.home = self.hubs[0].home

    def __exit__(self, *exception):
        self._each(lambda hub: hub.__exit__())

    def add_hub(self, home=None):
        """Return one more hub, not yet started, on a new home or on a stopped hub's."""
        number = len(self.hubs)
        home = Path(home or self._folder / f"hub-{number}")
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        settings = {"cluster.url": self._nats.urls(number), "cluster.label": f"hub-{number}"}
        lines = (f"{key} = {json.dumps(v)}\n" for key, v in (settings | self._settings).items())
        (home / "config.toml").write_text("".join(lines))
        self.hubs.append(Hub(home, bare_environment(self._folder), self.stderr))
        return self.hubs[-1]

    def _each(self, action, hubs=None):
        with ThreadPoolExecutor() as threads:
            return list(threads.map(action, self.hubs if hubs is None else hubs))

    def _next(self):
        return self.hubs[next(self._turns) % len(self.hubs)]

    def start(self):
        self._each(Hub.start, [hub for hub in self.hubs if not hub.running])
        return self

    def kill(self):
        self._each(Hub.kill)

    def stop(self, **fields):
        return max(self._each(lambda hub: hub.stop(**fields)))

    @property
    def process(self):
        return self.hubs[0].process

    @property
    def running(self):
        return all(hub.running for hub in self.hubs)

    @property
    def url(self):
        return self._next().url

    def manage(self, type, /, **fields):
        return self.hubs[0].manage(type, **fields)

    def configure(self, settings):
        replies = [hub.configure(settings) for hub in self.hubs]
        # A hub answers before its new rules are in the log, and takes a PING after that.
        for hub in self.hubs:
            with hub.local() as peer:
                peer.call("PING")
        return replies[0]

    def local(self, *arguments):
        return self._next().local(*arguments)

    def websocket(self, *arguments, **options):
        return self._next().websocket(*arguments, **options)

    def zeromq(self, *arguments):
        return self._next().zeromq(*arguments)

    def disconnect_peers(self):
        for hub in self.hubs:
            hub.disconnect_peers()

    def agreed_digest(self):
        """Have the running hubs compare their stores as they are now. Return the one digest."""
        hubs = [hub for hub in self.hubs if hub.running]
        since = max(hub.status()["cluster"]["applied"] for hub in hubs)
        for hub in hubs:
            hub.configure({"cluster.check_seconds": 0.001})

        def finished_check():
            view = hubs[0].status()["cluster"]
            digests = [each["digest"] for each in view["members"]]
            return (
                view["checked"] > since and len(digests) == len(hubs) and all(digests) and digests
            )

        digests = eventually(finished_check)
        for hub in hubs:
            hub.configure({"cluster.check_seconds": 60})
        assert len(set(digests)) == 1, digests
        return digests[0]
