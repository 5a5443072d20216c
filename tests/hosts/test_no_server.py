"""A session without hubbub's server shows no sign of hubbub's hooks."""

import shutil

from tests.hosts.checks import coding_agents, hook_complaints, is_wake, wait_until
from tests.hosts.rig.steps import HOST_PATIENCE, Say, Shell, Write
from tests.support.waiting import eventually


def work_unaware(claude):
    claude.open()
    claude.prompt("Work.", Shell("true"), Write(claude.folder / "a.py", "a"), Say("All over."))
    claude.terminal.wait_for("All over.")
    claude.prompt("Again.", Say("Over again."))
    claude.terminal.wait_for("Over again.")
    assert not hook_complaints(claude.terminal.screen)
    assert "[hubbub" not in claude.model.requests[-1].text


def take_a_name_and_close(claude, peer):
    claude.open().prompt("Take a name.")
    wait_until(peer, claude.name, "idle")
    claude.quit()
    wait_until(peer, claude.name, "offline")


def test_with_its_server_a_resumed_session_is_back_before_its_first_prompt(claude, ci):
    take_a_name_and_close(claude, ci)
    claude.more_options = ["--continue"]
    claude.open()
    eventually(lambda: coding_agents(ci)[claude.name] != "offline", "its return", HOST_PATIENCE)
    index = len(claude.model.requests)
    ci.send(claude.name, "Welcome back.")
    assert is_wake(claude.model.request(index))


def test_scenario_no_server(claude, ci):
    take_a_name_and_close(claude, ci)
    message = ci.send(claude.name, "For a session that can read it.")
    claude.more_options = ["--strict-mcp-config", "--continue"]
    work_unaware(claude)
    assert coding_agents(ci) == {claude.name: "offline"}
    assert ci.state(message) != "read"


def test_scenario_no_server_in_a_second_account(machine, claude, ci):
    second = machine.home / ".claude-work"
    second.mkdir()
    (second / "settings.json").symlink_to(machine.home / ".claude/settings.json")
    machine.run("hubbub", "setup", "--remove")
    shutil.copy(machine.home / ".claude.json", second)
    machine.run("hubbub", "setup", "--host", "claude")
    machine.environment["CLAUDE_CONFIG_DIR"] = str(second)
    work_unaware(claude)
    assert coding_agents(ci) == {}

    machine.run("hubbub", "setup", "--host", "claude")
    assert "stay" in machine.run("hubbub", "setup", "--host", "claude", "--remove")
    del machine.environment["CLAUDE_CONFIG_DIR"]
    assert "in mid-turn" in machine.run("hubbub", "doctor", "--host", "claude")


def test_codex_shows_failed_hooks_without_the_server_until_set_up_takes_them_out(machine):
    """The manual states this limit. Once Codex can hide such a failure, set-up should ask it to."""
    codex = machine.host("codex")
    machine.run("codex", "mcp", "remove", "hubbub")
    output = codex.finish(codex.start("Work.", Shell("true"), Say("All over.")))
    assert "All over." in output
    assert hook_complaints(output)

    machine.run("hubbub", "setup", "--remove", "--host", "codex")
    assert not hook_complaints(codex.finish(codex.start("Work.", Shell("true"))))
