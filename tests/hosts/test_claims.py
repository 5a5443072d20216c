"""Each host's model is warned of a claimed file, and can still edit it."""

import pytest

from hubbub import Client
from tests.hosts.checks import hook_complaints
from tests.hosts.rig.steps import Delegate, Say, Write

WARNING = '"*.lock", held by releaser for another'


@pytest.fixture
def claimed(machine, monkeypatch):
    """A file that a script in the other worktree has claimed."""
    monkeypatch.chdir(machine.web)
    with Client("releaser", register=True) as releaser:
        releaser.claim("*.lock", reason="Pinning versions.")
        yield machine.api / "deps.lock"


def test_the_model_is_warned_once_and_the_edit_can_be_made(host, claimed):
    free = Write(host.folder / "free.txt", "free")
    process = host.start("Edit.", free, Write(claimed, "first"), Write(claimed, "second"))
    assert not hook_complaints(host.finish(process))
    _, unclaimed, warned, repeated = host.model.requests
    assert "[hubbub]" not in unclaimed.text
    assert WARNING in warned.news
    assert "Pinning versions." not in warned.text
    assert "[hubbub]" not in repeated.news
    assert claimed.read_text() == "second\n"


@pytest.mark.parametrize("host", ["claude", "opencode"], indirect=True)
def test_a_subagent_is_warned(host, claimed):
    steps = Delegate("A chore."), Write(claimed, "theirs"), Say("Did.")
    *_, subagent, parent = host.run("Hand it on.", *steps)
    assert WARNING in subagent.news
    assert WARNING not in parent.text
    assert claimed.read_text() == "theirs\n"
