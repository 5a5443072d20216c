from contextlib import closing

import pytest

from tests.core.driver import Core


@pytest.fixture
def core(tmp_path):
    with closing(Core(tmp_path / "hub.db")) as core:
        yield core
