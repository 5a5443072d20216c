import contextlib

import pytest

from hubbub import Client
from tests.client.awaited import Awaited
from tests.client.relay import Relay


@pytest.fixture(params=[Client, Awaited], ids=["blocking", "async"])
def client(request):
    """Makes clients of either kind, and closes them after the test."""
    with contextlib.ExitStack() as stack:

        def make(*arguments, **options):
            made = request.param(*arguments, **options)
            stack.callback(getattr(made, "dispose", made.close))
            return made

        yield make


@pytest.fixture
def script(client, hub):
    """Makes connected scripts on a running hub."""

    def make(name, **options):
        made = client(name, register=True, **options)
        made.connect()
        return made

    return make


@pytest.fixture
def alpha(script):
    return script("alpha")


@pytest.fixture
def beta(script):
    return script("beta")


@pytest.fixture
def relay(hub, scratch):
    with Relay(scratch / "relay", hub.home) as relay:
        yield relay
