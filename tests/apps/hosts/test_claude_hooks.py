"""Claude Code's lines of shell: who they leave alone, and when they start no Python."""

import json
import subprocess

import pytest

from hubbub.hosts.settings_hooks import server_hook
from hubbub.hosts.table import HOSTS
from tests.support.cli import PROGRAM
from tests.support.waiting import eventually

TELLTALE = ["sh", "-c", """echo '{"asked":true}'"""]
EDIT = {"tool_name": "Write", "tool_input": {"file_path": "a.py"}, "tool_use_id": "t"}
# Each editor's fields, and its names for the events under which it runs Claude Code's hooks.
EDITORS = {
    "vs-code": (
        {"timestamp": "2026-02-09T10:30:00.000Z", "session_id": "s", "transcript_path": "/t"},
        {},
    ),
    "cursor": (
        {"conversation_id": "s", "session_id": "s", "generation_id": "g", "cursor_version": "2.4"},
        {"UserPromptSubmit": "beforeSubmitPrompt", "PostToolUse": "postToolUse", "Stop": "stop"},
    ),
}


def lines_of(command):
    hooks = HOSTS["claude"].hooks().installed_hooks(command, None)
    return [(name, entry["hooks"][0]["command"]) for name in hooks for entry in hooks[name]]


@pytest.fixture
def claude(start, hub):
    claude = start("claude")
    claude.fire("prompt")
    claude.flag = hub.home / "hosts" / str(claude.process.pid) / "quiet"
    eventually(claude.flag.exists, "the flag to rise")
    return claude


@pytest.mark.parametrize("editor", EDITORS)
@pytest.mark.parametrize("started_by_claude", [False, True])
def test_an_editor_is_not_taken_for_claude_code(claude, start, bob, editor, started_by_claude):
    bob.send("claude-work")
    before = bob.agents()
    fields, names = EDITORS[editor]
    # Any process that is not Claude Code and has no server will do for the editor's.
    process = start("codex", server=False)
    inherited = {"CLAUDE_PID": str(claude.process.pid)} if started_by_claude else {}
    # Every hook is run, since VS Code ignores matchers.
    for name, line in lines_of([PROGRAM] if started_by_claude else TELLTALE):
        event = {"hook_event_name": names.get(name, name), **fields, **EDIT}
        result = process.run(line, json.dumps(event), inherited)
        assert (result.code, result.stdout, result.stderr) == (0, "", ""), name
    assert bob.agents().keys() == before.keys()
    assert "1 unread message" in claude.told("tool")


def test_the_hooks_are_silent_once_hubbub_is_uninstalled_under_a_session(claude, bob):
    bob.send("claude-work")
    for name, line in lines_of(["/gone/hubbub"]):
        result = claude.run(line, json.dumps({"hook_event_name": name, "long": "x" * 200_000}), {})
        assert (result.code, result.stdout, result.stderr) == (0, "", ""), name


def test_without_mail_only_a_subagent_starts_python(claude, bob):
    claude.hooks = HOSTS["claude"].hooks().installed_hooks(TELLTALE, None)
    for step, presence in [("stop", "idle"), ("prompt", "busy"), ("stop", "idle")]:
        assert claude.fire(step, prompt='"agent_id": ' + "é" * 5000) == {}
        bob.sees("claude-work", presence)
    assert claude.fire("tool", agent_id="a1") == {"asked": True}


@pytest.mark.parametrize(
    ("variables", "field"),
    [
        ({}, "decision"),
        ({"AI_AGENT": "claude-code_2-1-162_harness"}, "decision"),
        ({"AI_AGENT": "claude-code_2-1-163_harness"}, "hookSpecificOutput"),
        # An old version that was started in a newer one's shell.
        ({"AI_AGENT": "claude-code_2-1-358_agent"}, "decision"),
    ],
)
def test_a_host_not_known_to_take_context_is_stopped_by_a_decision(claude, bob, variables, field):
    bob.send("claude-work")
    eventually(lambda: not claude.flag.exists(), "the flag to fall")
    event = {"hook_event_name": "Stop", "session_id": claude.session}
    assert claude.run(dict(lines_of([PROGRAM]))["Stop"], json.dumps(event), variables).json[field]


def test_hooks_that_call_the_server_still_bring_notices(claude, bob):
    claude.hooks = {"PostToolBatch": server_hook("hubbub", "PostToolBatch", "agent_id")}
    bob.send("claude-work")
    assert "1 unread message" in claude.told("PostToolBatch")


def test_a_session_without_a_server_needs_no_program_but_the_shell():
    for _, line in lines_of(TELLTALE):
        done = subprocess.run(["/bin/sh", "-c", line], env={}, capture_output=True, check=True)
        assert done.stdout + done.stderr == b""


def test_an_event_may_be_cut_anywhere():
    text = json.dumps({"session_id": "one", "cwd": 'a "é"\\', "tool_input": {"cwd": "other"}})
    heads = [HOSTS["claude"].hooks().read_head(text[:end]) for end in range(len(text))]
    assert {(each.conversation, each.folder) for each in heads} == {
        (None, None),
        ("one", None),
        ("one", 'a "é"\\'),
    }
