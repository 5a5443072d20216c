import sqlite3

import pytest

from hubbub.core import deadlines, table
from hubbub.protocol import frames
from hubbub.protocol.errors import HubbubError


@pytest.fixture
def fail_with(core, party, monkeypatch):
    """Make the first of two deadlines raise. The second expires a wall."""

    def arrange(error):
        def broken(state, subject):
            state.change("UPDATE agents SET plan = 'half done'")
            raise error

        monkeypatch.setitem(table.DEADLINES, "broken", broken)
        party("ann").call(frames.Send("wall", wall="project", ttl=2))
        deadlines.set_for(core.state, "broken", 7, 1)

    return arrange


@pytest.mark.parametrize("error", [KeyError(), HubbubError("NOT_ALLOWED", "No.")])
def test_a_failing_deadline_is_put_off_and_holds_up_no_other(core, party, fail_with, error):
    fail_with(error)
    core.wait(3)
    assert party("late").read() == []
    assert core.dump()["deadlines"] == [("broken", 7, core.now + table.POSTPONED_SECONDS * 1000)]
    assert not core.state.value("SELECT count(plan) FROM agents")


def test_a_full_disk_puts_nothing_off(core, fail_with):
    fail_with(sqlite3.OperationalError("database or disk is full"))
    before = core.dump()
    with pytest.raises(HubbubError, match="is full"):
        core.wait(3)
    assert core.dump() == before
