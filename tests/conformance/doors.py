"""The table of doors. A new way into the hub is one more row, and the whole suite runs on it."""

import dataclasses
import itertools
import weakref
from collections.abc import Callable
from operator import methodcaller

from tests.support.peers import KeyedPeer


@dataclasses.dataclass(frozen=True)
class Row:
    name: str
    # Takes a hub and returns a native peer that has not logged in.
    connect: Callable
    # What IDENTIFY carries besides the name.
    login: dict
    # A test marked `needs(feature)` is generated only for the rows that have the feature:
    #   names       its agents have a name that routes, and outlive their sessions
    #   guests      its agents have neither
    #   owners      people log in here, and own scripts
    #   logins      a person is a login name, whatever that is
    #   keyless     IDENTIFY alone logs in
    #   management  it takes the HUB frames
    #   network     it does not take them, and holds no name without a key
    #   skipping    it skips an oversized frame and goes on
    #   lines       a frame is a line
    #   visitors    a guest can log in
    #   sweeps      it runs the long tables of requests, which test code that all doors share
    features: frozenset
    # The refusal of a name that is not legal.
    bad_name: str = "INVALID_NAME"
    # If another row has the same door: the modules from which it also runs tests that need nothing.
    modules: frozenset | None = None

    def runs(self, module, needed):
        wanted = needed or self.modules is None or module in self.modules
        return wanted and needed <= self.features


def keyed(hub):
    # A key that a hub does not know would become a script's own, so its person comes first.
    if hub not in _knows_person:
        _knows_person.add(hub)
        with hub.websocket(KeyedPeer) as peer:
            peer.identify("remote", kind="person")
    return hub.websocket(KeyedPeer)


_knows_person = weakref.WeakSet()

DOORS = [
    Row(
        "local",
        methodcaller("local"),
        {"kind": "script", "register": True, "login": "alice"},
        frozenset(
            {"names", "owners", "logins", "keyless", "management"}
            | {"skipping", "lines", "visitors", "sweeps"}
        ),
    ),
    Row(
        "websocket",
        keyed,
        # Not the local row's person, who may have that name on the same hub.
        {"kind": "script", "register": True, "login": "remote"},
        frozenset({"names", "owners", "sweeps"}),
    ),
    Row(
        "websocket-guest",
        methodcaller("websocket"),
        {"kind": "guest"},
        frozenset({"guests", "network", "visitors", "keyless"}),
        modules=frozenset({"test_login", "test_messages", "test_request_ids"}),
    ),
    Row(
        "zeromq",
        methodcaller("zeromq"),
        {"kind": "script", "register": True},
        frozenset({"names", "skipping", "keyless"}),
        "INVALID_IDENTITY",
    ),
]

_numbers = itertools.count(1)


def unique(stem):
    """Return a name that no other test uses, so that tests can share a hub."""
    return f"{stem}-{next(_numbers)}"


class Door:
    """One row of the table, on a running hub."""

    def __init__(self, row, hub):
        self.row = row
        self.hub = hub
        self.kind = row.login["kind"]

    def connect(self):
        return self.row.connect(self.hub)

    def login(self, name, **fields):
        return self.connect().identify(name, **{**self.row.login, "events": True, **fields})

    def agent(self, stem="agent", **fields):
        """Log in as a new agent."""
        return self.login(unique(stem), **fields)

    def person(self):
        return self.login(unique("person"), kind="person")

    def channel(self, creator, *members, **fields):
        """Make a new channel with these members, and drop the events that this caused."""
        channel = unique("#room")
        creator.call("CREATE_CHANNEL", channel=channel, **fields)
        for member in members:
            if fields.get("invite_only"):
                member.read(creator.call("INVITE", channel=channel, agent=member.id)["msg_id"])
            member.call("JOIN", channel=channel)
        for member in (creator, *members):
            member.events("AGENT_JOINED")
        return channel
