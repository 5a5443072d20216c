import contextlib
import itertools

import pytest

from tests.hub.cluster.lone import PASSWORD, LoneNats
from tests.support.clusters import Cluster


@pytest.fixture(scope="package")
def nats(tmp_path_factory):
    with LoneNats(tmp_path_factory.mktemp("lone") / "nats", PASSWORD) as server:
        yield server


@pytest.fixture
def new_cluster(request, scratch):
    """Make hubs that are not yet started. None of them may log a fault."""
    log, numbers = scratch / "stderr", itertools.count()
    with log.open("a") as writing, contextlib.ExitStack() as clusters:

        def make(size, settings=None, server=None):
            folder = scratch / f"c{next(numbers)}"
            settings = {"cluster.replicas": 1, **(settings or {})}
            server = server or request.getfixturevalue("nats")
            return clusters.enter_context(Cluster(folder, server, writing, settings, size))

        yield make
    logged = log.read_text(errors="replace")
    assert "Traceback" not in logged, logged
