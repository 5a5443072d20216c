"""Doctor names each setting that turns a part of hubbub off, whichever scope makes it."""

import subprocess

import pytest
import tomlkit

from hubbub.apps.setup.choosing import choose
from hubbub.apps.setup.host_settings import HostSettings
from hubbub.apps.setup.switches import Switches
from hubbub.hosts.claude import waking
from tests.apps.setup.files import edit, write
from tests.support.environment import require_program

pytestmark = pytest.mark.usefixtures("user")

PARTS = ("tools", "entry", "notices", "waking", "permission")
ALLOWLIST = "CLAUDE_CODE_MCP_ALLOWLIST_ENV"


def turned_off(host):
    switches = Switches(HostSettings(choose([host])[0]))
    return {part: found for part in PARTS if (found := switches.turning_off(part))}


def checks(cli, **options):
    result = cli("doctor", "--json", **options)
    [host] = (result.json if result.code == 0 else result.json["details"])["hosts"]
    return {check["check"]: check for check in host["checks"]}


@pytest.mark.parametrize(
    "name",
    [
        "home/.claude/settings.json",
        "work/.claude/settings.json",
        "work/.claude/settings.local.json",
        "managed/managed-settings.json",
        "managed/managed-settings.d/10-team.json",
    ],
)
@pytest.mark.parametrize(
    ("part", "settings"),
    [
        ("waking", {"crossSessionInbound": "hold"}),
        ("waking", {"crossSessionInbound": "refuse"}),
        ("waking", {"env": {ALLOWLIST: "1"}}),
        ("notices", {"disableAllHooks": True}),
        ("tools", {"permissions": {"deny": ["mcp__hubbub__*"]}}),
        ("permission", {"permissions": {"ask": ["mcp__hubbub"]}}),
    ],
)
def test_every_scope_of_claude_code_is_read(scratch, monkeypatch, name, part, settings):
    monkeypatch.setattr(waking, "managed_folder", lambda *names: str(scratch / "managed"))
    write(scratch / name, settings)
    [(found, words)] = turned_off("claude").items()
    assert found == part
    assert next(iter(settings)) in words
    assert name.partition("/")[2] in words


@pytest.mark.parametrize(
    ("host", "name", "text", "part"),
    [
        (
            "claude",
            "home/.claude.json",
            '{"projects":{HERE:{"disabledMcpServers":["hubbub"]}}}',
            "tools",
        ),
        ("claude", "work/.mcp.json", '{"mcpServers":{"hubbub":{}}}', "entry"),
        ("codex", "work/.codex/config.toml", "features.hooks = false", "notices"),
        ("codex", "home/.codex/config.toml", "mcp_servers.hubbub.enabled_tools = []", "tools"),
        ("gemini", "work/.gemini/settings.json", '{"mcp":{"allowed":["db"]}} // a', "tools"),
        (
            "gemini",
            "home/.gemini/mcp-server-enablement.json",
            '{"hubbub":{"enabled":false}}',
            "tools",
        ),
        ("gemini", "home/.gemini/trustedFolders.json", '{HERE:"DO_NOT_TRUST"}', "tools"),
        ("gemini", "managed/system-defaults.json", '{"hooksConfig":{"enabled":false}}', "notices"),
    ],
)
def test_a_hosts_other_files_are_read(scratch, monkeypatch, host, name, text, part):
    monkeypatch.setenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH", str(scratch / "managed/settings.json"))
    write(scratch / name, text.replace("HERE", f'"{scratch / "work"}"'))
    assert list(turned_off(host)) == [part]


def test_settings_that_leave_hubbub_alone_are_not_named(scratch, user):
    deny = ["mcp__hubbub2", "mcp__hubbub__wall", "Bash(*)"]
    settings = {"crossSessionInbound": "accept", "env": {ALLOWLIST: "0"}}
    write(user / ".claude/settings.json", settings | {"permissions": {"deny": deny}})
    write(user / ".claude.json", {"projects": {"/other": {"disabledMcpServers": ["hubbub"]}}})
    write(scratch / "work/.claude/settings.json", "{ oops")
    write(scratch / "work/.claude/settings.local.json", {"permissions": 3})
    write(user / ".codex/config.toml", tomlkit.dumps({"mcp_servers": {"hubbub": {"command": "x"}}}))
    assert turned_off("claude") == turned_off("codex") == {}


def test_the_top_of_the_work_tree_counts_in_a_subfolder(scratch, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    subprocess.run([require_program("git"), "init", "--quiet"], check=True)
    write(scratch / "work/.claude/settings.json", {"disableAllHooks": True})
    monkeypatch.chdir(write(scratch / "work/src/a.py", "").parent)
    assert list(turned_off("claude")) == ["notices"]


@pytest.mark.parametrize(
    "cause", ["crossSessionInbound", ALLOWLIST, "wake.enabled", "disableAllHooks"]
)
def test_scenario_held_wake(ok, cli, user, cause):
    ok("setup", "--host", "claude")
    if cause == "wake.enabled":
        write(user / ".hubbub/config.toml", "[wake]\nenabled = false\n")
    elif cause != ALLOWLIST:
        value = "hold" if cause == "crossSessionInbound" else True
        edit(user / ".claude/settings.json", lambda it: it.update({cause: value}))
    found = checks(cli, env={ALLOWLIST: "1"} if cause == ALLOWLIST else {})
    assert found["waking"]["state"] == "note"
    assert cause in (found["waking"]["fix"] or found["notices"]["fix"])
