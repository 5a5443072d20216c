"""Real hubs in one cluster. A test can treat them as one hub, and its peers are spread out."""

import itertools
import secrets
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from hubbub.local.variables import variable_of
from tests.support.environment import bare_environment
from tests.support.hubs import Hub
from tests.support.links import LocalLink
from tests.support.peers import NativePeer
from tests.support.waiting import eventually


class Cluster(Hub):
    def __init__(self, folder, nats, stderr=None, settings=None, size=3):
        self._folder, self._nats = Path(folder), nats
        self._settings = {"cluster.name": f"c{secrets.token_hex(4)}", **(settings or {})}
        self._turns = itertools.count()
        self.stderr, self.hubs = stderr, []
        for _ in range(size):
            self.add_hub()

    def __exit__(self, *exception):
        self._each(lambda hub: hub.__exit__())

    def add_hub(self, home=None):
        """Return one more hub, not yet started, on a new home or on a stopped hub's."""
        number = len(self.hubs)
        home = Path(home or self._folder / f"hub-{number}")
        urls = " ".join(self._nats.urls(number))
        settings = {"cluster.url": urls, "cluster.label": f"hub-{number}"} | self._settings
        variables = {variable_of(key): str(value) for key, value in settings.items()}
        self.hubs.append(Hub(home, bare_environment(self._folder) | variables, self.stderr))
        return self.hubs[-1]

    def _each(self, action, hubs=None):
        with ThreadPoolExecutor() as threads:
            return list(threads.map(action, self.hubs if hubs is None else hubs))

    def _next(self):
        return self.hubs[next(self._turns) % len(self.hubs)]

    def start(self):
        first, *others = [hub for hub in self.hubs if not hub.running]
        first.start()
        self._each(Hub.start, others)
        return self

    def start_together(self):
        self._each(Hub.start)
        return self

    def kill(self):
        self._each(Hub.kill)

    def stop(self, **fields):
        return max(self._each(lambda hub: hub.stop(**fields)))

    @property
    def home(self):
        return self.hubs[0].home

    @property
    def name(self):
        return self._settings["cluster.name"]

    @property
    def process(self):
        return self.hubs[0].process

    @property
    def running(self):
        return all(hub.running for hub in self.hubs)

    @property
    def url(self):
        return self.hubs[0].url

    def manage(self, type, /, **fields):
        return self.hubs[0].manage(type, **fields)

    def configure(self, settings):
        replies = [hub.configure(settings) for hub in self.hubs]
        self.settle()
        return replies[0]

    def settle(self):
        """Wait until the log has what each hub owes it, such as that mail was delivered."""
        peers = [NativePeer(LocalLink(hub.home)) for hub in self.hubs if hub.running]
        # The first has a hub catch up and push mail, and the second has it report that.
        for _ in range(2):
            for peer, rid in [(peer, peer.begin("PING")) for peer in peers]:
                peer.reply(rid)
        for peer in peers:
            peer.close()

    def _spread(self, door, *arguments, **options):
        peer = getattr(self._next(), door)(*arguments, **options)
        peer.settle = self.settle
        return peer

    def local(self, *arguments):
        return self._spread("local", *arguments)

    def websocket(self, *arguments, **options):
        return self._spread("websocket", *arguments, **options)

    def zeromq(self, *arguments):
        return self._spread("zeromq", *arguments)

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
