from contextlib import closing

import pytest

from hubbub.protocol import frames
from tests.core.driver import Core
from tests.core.parties import API, Party


@pytest.fixture
def core(tmp_path):
    with closing(Core(tmp_path / "hub.db")) as core:
        yield core


@pytest.fixture
def model(core):
    def log_in(session, process=None, *, owner="alice", resident=True, **seat):
        place = {"host": "claude", "machine": "m", "worktree": "/api", "label": "claude-api"}
        seat = frames.Seat(**place | seat, session=session, process=process)
        return Party(core, owner, "model", seat=seat, resident=resident, project=API)

    return log_in


@pytest.fixture
def party(core):
    return lambda name, kind="script", **fields: Party(
        core, name, kind, **{"project": API} | fields
    )


@pytest.fixture
def alice(party):
    return party("alice", "person")


@pytest.fixture
def idle(model):
    """A coding agent at its prompt, whose server has offered to wake it."""
    agent = model("s1")
    agent.turn("stop")
    assert agent.ring() is None
    return agent
