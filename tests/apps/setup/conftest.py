import os

import pytest

from tests.support.environment import SCRIPTS


@pytest.fixture
def user(scratch):
    """The user's home folder, on a machine whose PATH has no host."""
    tools = scratch / "bin"
    tools.mkdir()
    (tools / "bash").symlink_to("/bin/bash")
    os.environ["PATH"] = os.pathsep.join([str(SCRIPTS), str(tools)])
    return scratch / "home"
