"""Where a starting hub takes its settings from."""

import pytest

from tests.support.hubs import Hub
from tests.support.peers import assert_fields


@pytest.fixture
def config(home):
    home.mkdir()
    return home / "config.toml"


def test_the_environment_overrides_the_file_and_set_overrides_both(home, config, monkeypatch):
    config.write_text("[limits]\nmailbox = 1\nrate = 1\n[channels]\nreplay = 1\n")
    monkeypatch.setenv("HUBBUB_LIMITS_MAILBOX", "2")
    monkeypatch.setenv("HUBBUB_LIMITS_RATE", "2")
    with Hub(home) as hub:
        settings = hub.start().configure({"limits.rate": 3})["settings"]
    assert_fields(settings, **{"channels.replay": 1, "limits.mailbox": 2, "limits.rate": 3})


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[limits]\nmailbx = 5", "limits.mailbx"),
        ('[limits]\nmailbox = "many"', "limits.mailbox"),
        ("[limits]\nmailbox = true", "limits.mailbox"),
        ("[channels]\nreplay = -1", "channels.replay"),
        ("[limits]\nmailbox = = 5", "line 2"),
    ],
)
def test_a_mistake_in_the_file_is_named(home, config, text, named):
    config.write_text(text)
    with Hub(home) as hub:
        report = hub.launch()
    assert_fields(report, status="error", error_code="INVALID_SETTING")
    assert named in report["error_message"]
    assert "config.toml" in report["error_message"]
