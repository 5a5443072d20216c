"""An agent stays itself when its machine is renamed, and a second machine's agents are others."""

import _socket
import os
import shutil

import pytest

from hubbub.client.app_client import AppClient
from hubbub.client.link.session import Session
from hubbub.local.seat import Seat
from tests.apps.connect.conftest import connected, team  # noqa: F401 (fixtures)


@pytest.fixture
def work(monkeypatch):
    """Hold a conversation on a machine of that name, and return the name of its agent."""

    def work(host_name, conversation):
        monkeypatch.setattr(_socket, "gethostname", lambda: host_name)
        with AppClient(
            Session.for_host(seat=Seat("claude", os.getcwd(), conversation)), brief=True
        ) as agent:
            agent.turn("end")
            return agent.me.name

    return work


@pytest.mark.parametrize("place", ["hub", "connected"])
def test_new_hostname(request, work, ok, place):
    request.getfixturevalue(place)
    assert work("laptop", "first") == "claude-work"
    ok("send", "claude-work", "Waiting for you.")
    assert [work("dhcp-7", "first"), work("dhcp-8", "second")] == ["claude-work"] * 2
    with AppClient(
        Session.for_host(seat=Seat("claude", os.getcwd(), "second")), brief=True
    ) as agent:
        assert [each.body for each in agent.inbox()] == ["Waiting for you."]


@pytest.mark.usefixtures("connected")
def test_a_home_copied_to_another_machine_takes_no_agent_of_the_first(work, home, monkeypatch):
    assert work("laptop", "first") == "claude-work"
    copy = shutil.copytree(home, home.with_name("copy"))
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("HUBBUB_HOME", str(copy))
        assert [work("desktop", "second"), work("renamed", "third")] == ["claude-work-2"] * 2
    assert work("laptop", "fourth") == "claude-work"


@pytest.mark.parametrize("damage", [b"", b"\xff\n\xfe\n\n\n", b"x" * 9999 + b"\na\nb\nc\n"])
def test_a_damaged_machine_file_costs_no_agent_its_name(hub, work, home, damage):
    assert work("laptop", "first") == "claude-work"
    (home / "machine").write_bytes(damage)
    assert work("laptop", "second") == "claude-work"
