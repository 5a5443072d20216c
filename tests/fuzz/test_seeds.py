"""The fuzz targets on their seeds alone, which needs no atheris."""

import pytest

from tests.fuzz import doors
from tests.fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_a_target_holds_on_its_seeds(name):
    target, seeds = TARGETS[name]
    assert seeds
    for seed in seeds:
        target(seed)


def test_a_rule_that_crashes_fails_a_door_target(monkeypatch):
    monkeypatch.setattr("hubbub.core.team.claims.globs", None)
    with pytest.raises(AssertionError, match="a command failed"):
        doors.native(b'{"type":"CLAIM","paths":["a"]}\n{"type":"RELEASE","paths":["a"]}')
