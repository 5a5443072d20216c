import pytest

from tests.core.market.market import Market


@pytest.fixture
def market(core):
    return Market(core)
