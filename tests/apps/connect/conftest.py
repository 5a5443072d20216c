import hashlib
import os

import pytest

from tests.apps.hosts.conftest import start  # noqa: F401 (a fixture)
from tests.support.hubs import Hub


class TeamHub(Hub):
    """Someone else's hub, on loopback, which admits only those it has invited."""

    def link(self, url=None, **fields):
        token = os.urandom(16).hex()
        digest = hashlib.sha256(token.encode()).hexdigest()
        assert self.local().request("ADMIN_INVITE", digest=digest, **fields)["type"] == "ACK"
        return f"{url or self.url}/join/{token}"


@pytest.fixture
def team(scratch):
    with TeamHub(scratch / "team") as hub:
        hub.start().configure({"allowlist.mode": "strict"})
        yield hub


@pytest.fixture
def connected(team, ok):
    """The folder `work` is connected to `team`, where the person is called ada."""
    ok("connect", team.link(), "--name", "ada")
    return team
