"""A hub that may open no more files serves those it has, stays calm, and recovers."""

import contextlib
import resource

import pytest

from tests.e2e.sockets import tcp
from tests.support.environment import require_program
from tests.support.hubs import Hub
from tests.support.peers import bodies
from tests.support.waiting import PATIENCE, eventually

FILES = 128


def lets_in(door):
    with contextlib.suppress(ConnectionError):
        return door().call("PING")


@pytest.mark.parametrize("door", ["url", "endpoint"])
def test_a_crowd_is_turned_away_and_leaves_room_for_the_owner(home, door):
    with Hub(home) as hub, contextlib.ExitStack() as crowd:
        hub.launch(require_program("prlimit"), f"--nofile={FILES}")
        alpha, address = hub.script("alpha"), getattr(hub, door)
        *_, last = [crowd.enter_context(tcp(address)) for _ in range(3 * FILES)]
        assert last.recv(1) == b""

        alpha.send(hub.script("beta"), "among the crowd")
        assert (home / "hub.log").read_text().count("turned away") == 1
        crowd.close()
        eventually(lambda: lets_in(hub.websocket if door == "url" else hub.zeromq), "room")
        assert bodies(hub.script("beta").inbox()) == ["among the crowd"]


def test_with_no_descriptor_at_all_mail_flows_and_a_newcomer_waits(home, tmp_path):
    if not hasattr(resource, "prlimit"):
        pytest.skip("this system cannot limit another process's files")
    errors = tmp_path / "errors"
    with errors.open("w") as stderr, Hub(home, stderr=stderr) as hub:
        alpha = hub.start().script("alpha")
        alpha.send(alpha, "before")
        usual = resource.prlimit(hub.pid, resource.RLIMIT_NOFILE)
        resource.prlimit(hub.pid, resource.RLIMIT_NOFILE, (3, usual[1]))
        try:
            newcomer = hub.local()
            eventually(lambda: "Too many open files" in errors.read_text(), "a failed accept")
            alpha.send(alpha, "meanwhile")
            # One line a second, where asyncio alone makes 1,024 tries and logs each.
            assert errors.read_text().count("Too many open files") < 2 * PATIENCE
        finally:
            resource.prlimit(hub.pid, resource.RLIMIT_NOFILE, usual)
        newcomer.identify("alpha", kind="script", login="alice")
        assert bodies(newcomer.inbox()) == ["before", "meanwhile"]
