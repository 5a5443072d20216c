import pytest

from hubbub import Client
from tests.support.environment import bare_environment
from tests.support.hubs import Hub


@pytest.fixture(scope="module")
def common_hub(tmp_path_factory):
    home = tmp_path_factory.mktemp("t")
    with Hub(home / ".hubbub", env=bare_environment(home)) as hub:
        hub.start().configure({"limits.rate": "off"})
        yield hub


@pytest.fixture
def agent(common_hub, scratch):
    """Makes clients on the module's hub, whose names belong to this test alone."""
    made = []

    def make(name, kind=Client):
        made.append(kind(f"{name}-{scratch.name}", register=True, home=common_hub.home))
        made[-1].connect()
        return made[-1]

    yield make
    for client in made:
        getattr(client, "dispose", client.close)()
    common_hub.disconnect_peers()


@pytest.fixture
def ann(agent):
    return agent("ann")


@pytest.fixture
def ben(agent):
    return agent("ben")
