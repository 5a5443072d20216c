import pytest

from tests.conformance.doors import unique


@pytest.fixture
def ann(open_hub):
    return open_hub.stock("ann")


@pytest.fixture
def ben(open_hub):
    return open_hub.stock("ben")


@pytest.fixture
def outsider(open_hub):
    return open_hub.stock("outsider")


@pytest.fixture
def script(open_hub):
    """A named native agent on the local socket."""
    return open_hub.script(unique("script"), events=True)


@pytest.fixture
def room(ann, ben):
    """A new public channel whose members are ann and ben, neither with a frame pending."""
    room = unique("#room")
    ann.exchange("CREATE_CHANNEL", channel=room)
    ben.exchange("JOIN", channel=room)
    ann.frames()
    return room
