import os

import pytest

from hubbub import HubbubError
from hubbub.apps.talk.pane import open_pane
from tests.support.hubs import Hub
from tests.support.waiting import eventually


@pytest.fixture
def hub(scratch):
    """On a home whose path a shell, or tmux, would act on."""
    with Hub(scratch / "#{pid} $(x);") as hub:
        yield hub.start()


@pytest.fixture
def host(hub, tmux, monkeypatch):
    """The pane of a coding agent, in a server that has that agent's variables."""
    monkeypatch.setenv("CODEX_THREAD_ID", "a-thread")
    monkeypatch.setenv("HUBBUB_AS", "bob")
    pane = tmux.start("sleep", "600", rows=31)
    monkeypatch.setenv("PATH", os.path.dirname(tmux.program), prepend=os.pathsep)
    monkeypatch.setenv("HUBBUB_HOME", str(hub.home))
    monkeypatch.setenv("TMUX", f"{tmux.socket},0,0")
    monkeypatch.setenv("TMUX_PANE", pane.id)
    return pane


def test_one_pane_opens_as_the_person_and_closes_with_the_app(hub, tmux, host):
    bob = hub.script("bob")
    assert open_pane("bob", None)
    _, talk = tmux.panes()
    tmux("select-pane", "-t", host.id)
    assert open_pane("@Bob", None)
    assert (len(tmux.panes()), talk.value("pane_active")) == (2, "1")

    talk.shows("No messages yet")
    talk.say("hello")
    (message,) = eventually(bob.inbox)
    assert (message["from_name"], message["from_kind"]) == ("alice", "person")
    bob.call("TALK_START", **{"with": "alice"})
    talk.press("C-d")
    eventually(lambda: len(tmux.panes()) == 1)
    assert bob.call("TALK")["status"] == "left"


def test_a_failure_stays_until_it_has_been_read(tmux, host):
    assert open_pane("bob", "nobody")
    _, talk = tmux.panes()
    talk.shows("nobody", "Press Enter")
    talk.press("Enter")
    eventually(lambda: len(tmux.panes()) == 1)


def test_false_when_the_hosts_pane_is_gone(tmux, host, monkeypatch):
    monkeypatch.setenv("TMUX_PANE", "%99")
    assert not open_pane("bob", None)
    assert len(tmux.panes()) == 1


def test_false_outside_tmux():
    assert not open_pane("bob", None)


@pytest.mark.parametrize("name", ["", "bob;", "#{pid}", "$(x)", "a b", "bob\n"])
def test_what_is_no_name_is_refused(name):
    for partner, actor in (name, None), ("bob", name):
        with pytest.raises(HubbubError, match="cannot be a name"):
            open_pane(partner, actor)
