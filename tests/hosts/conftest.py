"""Every test here starts from a real `hubbub setup` on a scratch machine."""

import contextlib

import pytest

from tests.hosts.rig.machine import DRIVERS, Machine, require_hosts


@pytest.fixture(scope="session", autouse=True)
def pinned_hosts():
    require_hosts()


@pytest.fixture
def machine(scratch, hub):
    with contextlib.closing(Machine(scratch)) as machine:
        print(machine.run("hubbub", "setup"))
        yield machine


@pytest.fixture(params=DRIVERS)
def host(request, machine):
    return machine.host(request.param)


@pytest.fixture
def claude(machine):
    return machine.host("claude")


@pytest.fixture
def ci(hub):
    """A script that sends the mail."""
    return hub.script("nightly-ci")
