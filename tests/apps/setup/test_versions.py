"""Set-up and doctor, for each answer that a host may give to `--version`."""

import json

import pytest
import tomlkit

from hubbub.hosts.settings_hooks import server_hook
from tests.apps.setup.files import edit, write


@pytest.fixture
def answers(user, scratch):
    def answers(program, script):
        write(scratch / "bin" / program, f"#!/bin/sh\n{script}\n").chmod(0o755)

    return answers


@pytest.fixture
def checks(cli):
    def checks():
        report = cli("doctor", "--json").json
        return {each["check"]: each for each in report.get("details", report)["hosts"][0]["checks"]}

    return checks


@pytest.mark.parametrize(
    ("script", "types"),
    [
        ("echo codex-cli 0.177.3", {"mcp_tool"}),
        ("echo Using node 20.1.0; echo codex-cli 0.147.0-alpha.2", {"command"}),
        ("echo codex-cli 0.0.0", {"command"}),
        ("echo codex-cli 0.177.3; exit 1", {"command"}),
        ("echo codex-cli 0.100.0", set()),
    ],
)
def test_codex_gets_only_hooks_that_it_is_known_to_run(ok, user, answers, script, types):
    answers("codex", script)
    ok("setup")
    path = user / ".codex/hooks.json"
    hooks = json.loads(path.read_text())["hooks"] if path.exists() else {}
    assert {entries[0]["hooks"][0]["type"] for entries in hooks.values()} == types


def test_a_host_older_than_the_oldest_gets_tools_alone(ok, user, answers, checks):
    answers("claude", "echo '2.0.9 (Claude Code)'")
    assert "hubbub supports 2.1.117 and later" in ok("setup").stdout
    assert "hooks" not in json.loads((user / ".claude/settings.json").read_text())
    found = checks()
    assert (found["tools"]["state"], found["notices"]["fix"]) == ("ok", "Update Claude Code.")


@pytest.mark.parametrize(("version", "state"), [("2.1.358", "note"), ("2.1.117", "failed")])
def test_hooks_that_call_the_server_are_judged_by_the_version_and_replaced(
    ok, user, answers, checks, version, state
):
    answers("claude", f"echo {version}")
    ok("setup")
    path = user / ".claude/settings.json"
    wanted = json.loads(path.read_text())
    events = ("UserPromptSubmit", "PostToolBatch", "Stop")
    earlier = {event: server_hook("hubbub", event, "agent_id") for event in events}
    edit(path, lambda settings: settings.update(hooks=earlier))
    found = checks()
    assert found["notices"]["state"] == state
    assert ("may ignore all of" in found["version"]["detail"]) == (state == "failed")
    ok("setup")
    assert json.loads(path.read_text()) == wanted


@pytest.mark.parametrize(
    ("script", "state", "words"),
    [
        ("echo 2.1.224", "ok", "can be woken, through"),
        ("echo 2.1.160", "note", "cannot be woken: that needs version 2.1.224"),
        ("exit 1", "note", "only if it is version 2.1.224 or later"),
    ],
)
def test_only_a_version_known_to_be_wakeable_is_called_so(
    ok, answers, checks, script, state, words
):
    answers("claude", script)
    ok("setup")
    waking = checks()["waking"]
    assert waking["state"] == state
    assert words in waking["detail"]


@pytest.mark.parametrize(("version", "is_loud"), [("0.177.3", True), ("0.147.0", False)])
@pytest.mark.parametrize("loss", ["removed", "disabled", "uninstalled"])
def test_doctor_warns_of_hooks_that_fail_on_screen_without_the_server(
    ok, user, answers, checks, version, is_loud, loss
):
    answers("codex", f"echo codex-cli {version}")
    ok("setup")
    path = user / ".codex/config.toml"
    config = tomlkit.parse(path.read_text())
    if loss == "removed":
        del config["mcp_servers"]["hubbub"]
    elif loss == "disabled":
        config["mcp_servers"]["hubbub"]["enabled"] = False
    else:
        config["mcp_servers"]["hubbub"]["command"] = str(user / "gone/hubbub")
    path.write_text(tomlkit.dumps(config))
    found = checks()
    assert found["tools"]["state"] == "failed"
    assert ("a failed hook at every step" in str(found.get("notices"))) == is_loud

    ok("setup", "--remove", "--host", "codex")
    assert not (user / ".codex/hooks.json").exists()
