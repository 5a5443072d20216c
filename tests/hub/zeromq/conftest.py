import itertools
import json

import pytest

from tests.conformance.conftest import module_hub, nats, open_hub, shared_cluster  # noqa: F401
from tests.conformance.doors import unique
from tests.support.links import Dealer


class Bare(Dealer):
    """A client written from the description of the four frames."""

    def register(self, name, payload="", destination="hub"):
        self.name = name
        self.write(destination, name, "register", payload)
        assert self.json("ack")["status"] == "registered"
        return self

    def json(self, expected):
        _, _, kind, payload = self.read()
        assert kind.decode() == expected, payload
        return json.loads(payload)

    def call(self, to, kind, payload="", answer="ack"):
        self.write(to, self.name, kind, json.dumps(payload) if type(payload) is dict else payload)
        return self.json(answer)

    def assert_quiet(self):
        """Mail that was on its way would come before the second of these answers."""
        for _ in range(2):
            self.call("#general", "receipt", {"msg_ids": []})


@pytest.fixture
def clustered():
    return False


@pytest.fixture
def dial():
    dealers = []

    def connect(endpoint, **options):
        dealers.append(Bare(endpoint, **options))
        return dealers[-1]

    yield connect
    for dealer in dealers:
        dealer.close()


@pytest.fixture
def bare(open_hub, dial):  # noqa: F811
    hubs = itertools.cycle(getattr(open_hub, "hubs", [open_hub]))

    def registered(name=None, payload="", **options):
        return dial(next(hubs).endpoint, **options).register(name or unique("bare"), payload)

    return registered
