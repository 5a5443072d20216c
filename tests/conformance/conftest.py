"""Runs each test that uses `door` once for every door that can take it."""

import contextlib

import pytest

from tests.conformance.doors import DOORS, Door
from tests.support.clusters import Cluster
from tests.support.environment import bare_environment
from tests.support.hubs import Hub
from tests.support.nats import Nats

UNLIMITED = {"limits.rate": "off", "limits.undelivered": 10_000}


def pytest_configure(config):
    config.addinivalue_line("markers", "needs(feature): only for the doors with this feature")
    config.addinivalue_line("markers", "own_hub: changes or ends its hub, so cannot share one")
    config.addinivalue_line("markers", "one_process: about one hub's process, so no more join it")


def pytest_generate_tests(metafunc):
    """A cluster runs each test through the first door that can take it, or else through all."""
    if "door_row" in metafunc.fixturenames:
        needed = {name for mark in metafunc.definition.iter_markers("needs") for name in mark.args}
        rows = [row for row in DOORS if row.runs(metafunc.definition.path.stem, needed)]
        assert rows, f"no door has {needed}"
        clustered = rows if metafunc.config.getoption("--every-door") else rows[:1]
        cases = [pytest.param(row, False, id=row.name) for row in rows]
        cases += [pytest.param(row, True, id=f"cluster-{row.name}") for row in clustered]
        metafunc.parametrize("door_row, clustered", cases)
    elif "clustered" in metafunc.fixturenames:
        metafunc.parametrize("clustered", [False, True], ids=["single", "cluster"])


@contextlib.contextmanager
def watched_hub(folder, nats=None, size=3):
    """Yield a hub, or a cluster, with no rate limit, and a file from which to read what it logs."""
    log = folder / "stderr"
    with log.open("a") as writing, log.open(errors="replace") as reading:
        single = Hub(folder / "hub", bare_environment(folder), writing)
        with Cluster(folder, nats, writing, size=size) if nats else single as hub:
            hub.start().configure(UNLIMITED)
            yield hub, reading
        assert_no_fault(reading)


def assert_no_fault(log):
    # A fault outside a request, such as in a timer or a disconnection, reaches no peer.
    text = log.read()
    assert "Traceback" not in text, text


@pytest.fixture(scope="module")
def module_hub(tmp_path_factory):
    with watched_hub(tmp_path_factory.mktemp("module")) as watched:
        yield watched


@pytest.fixture(scope="package")
def nats(tmp_path_factory):
    with Nats(tmp_path_factory.mktemp("nats")) as servers:
        yield servers.start()


@pytest.fixture(scope="package")
def shared_cluster(tmp_path_factory, nats):
    with watched_hub(tmp_path_factory.mktemp("cluster"), nats) as (cluster, log):
        yield cluster, log
        cluster.agreed_digest()


@pytest.fixture
def open_hub(request, scratch, clustered):
    """A hub with no rate limit: a shared one, unless the test is marked `own_hub`."""
    if request.node.get_closest_marker("own_hub"):
        nats = request.getfixturevalue("nats") if clustered else None
        size = 1 if request.node.get_closest_marker("one_process") else 3
        with watched_hub(scratch, nats, size) as (hub, _):
            yield hub
    else:
        hub, log = request.getfixturevalue("shared_cluster" if clustered else "module_hub")
        yield hub
        hub.disconnect_peers()
        if not hub.running:
            hub.start().configure(UNLIMITED)
            pytest.fail(f"this test ended the hub\n{log.read()}")
        assert_no_fault(log)


@pytest.fixture
def door(door_row, open_hub):
    return Door(door_row, open_hub)


@pytest.fixture
def alpha(door):
    return door.agent("alpha")


@pytest.fixture
def beta(door):
    return door.agent("beta")


@pytest.fixture
def gamma(door):
    return door.agent("gamma")


@pytest.fixture
def channel(door, alpha, beta):
    """A new public channel whose members are alpha and beta."""
    return door.channel(alpha, beta)
