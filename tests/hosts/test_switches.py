"""Each setting that doctor names does take hubbub's tools or notices from the real host."""

import json
import re
import subprocess

import pytest

from tests.hosts.checks import coding_agents, notices
from tests.hosts.rig.host import write
from tests.hosts.rig.steps import Say, Shell

LOCAL = "api/.claude/settings.local.json"
CASES = [
    ("claude", LOCAL, '{"disableAllHooks": true}', "notices"),
    ("claude", LOCAL, '{"permissions": {"deny": ["mcp__hubbub__*"]}}', "tools"),
    ("claude", LOCAL, '{"deniedMcpServers": [{"serverName": "hubbub"}]}', "tools"),
    ("claude", LOCAL, '{"allowedMcpServers": [{"serverName": "db"}]}', "tools"),
    ("claude", None, "CLAUDE_CODE_SIMPLE", "tools"),
    ("claude", None, "CLAUDE_CODE_SAFE_MODE", "tools"),
    ("codex", "api/.codex/config.toml", "features.hooks = false", "notices"),
    ("codex", "api/.codex/config.toml", "mcp_servers.hubbub.enabled = false", "tools"),
    ("gemini", "api/.gemini/settings.json", '{"hooksConfig": {"enabled": false}}', "notices"),
    ("gemini", "home/.gemini/mcp-server-enablement.json", '{"hubbub":{"enabled":false}}', "tools"),
]


def doctor(machine, *words):
    command = [*machine.network.prefix, "hubbub", "doctor", "--json", *words]
    done = subprocess.run(
        command, env=machine.environment, cwd=machine.api, stdout=subprocess.PIPE, check=False
    )
    report = json.loads(done.stdout)
    hosts = report.get("details", report)["hosts"]
    return {
        (host["host"], check["check"]): check["fix"]
        for host in hosts
        for check in host["checks"]
        if check["state"] == "failed"
    }


def test_on_a_fresh_home_doctor_names_the_one_step_that_is_left(machine):
    [(check, fix)] = doctor(machine).items()
    assert check == ("codex", "notices")
    assert "accept its review" in fix


def has_tools(request):
    return bool(re.search(r"mcp_+hubbub|(?m:^hubbub_)", request.text))


def test_with_no_such_setting_the_host_has_the_tools(host):
    def work_until_they_come(request):
        # A host may begin before the server has loaded.
        return Say("Done.") if has_tools(request) else Shell("sleep 1")

    assert has_tools(host.run("hi", *[work_until_they_come] * 30)[-1])


@pytest.mark.parametrize(("program", "name", "text", "part"), CASES)
def test_doctor_and_the_host_agree(machine, scratch, ci, program, name, text, part):
    if name:
        write(scratch / name, text)
    else:
        machine.environment[text] = "1"
    assert (name or text).rpartition("/")[2] in doctor(machine, "--host", program)[program, part]
    host = machine.host(program)

    def send_and_work(request):
        if host.name in coding_agents(ci):
            ci.send(host.name, "hello")
        return Shell("true")

    requests = host.run("hi", send_and_work)
    if part == "tools":
        assert not has_tools(requests[-1])
    else:
        assert notices(requests[-1]) == []
