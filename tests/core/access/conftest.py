import pytest

from hubbub.core.commands import LOCAL, Boot, Command
from tests.core.access.clients import Client
from tests.support.peers import key_of


@pytest.fixture(autouse=True)
def _booted(core):
    core.run([Command(0, Boot())])


@pytest.fixture
def admin(core):
    return Client(core, LOCAL)


@pytest.fixture
def new(core):
    """Make a connection over the network."""
    return lambda **how: Client(core, **how)


@pytest.fixture
def ann(new):
    return new().login(key_of("ann"))


@pytest.fixture
def bob(new):
    return new().login(key_of("bob"))
