import pytest

from tests.hub.remote import Dialler


@pytest.fixture
def dial():
    """Connect to a WebSocket door, with TLS if the address says so."""
    dialler = Dialler()
    yield dialler
    dialler.close()
