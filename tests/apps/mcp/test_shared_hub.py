"""The MCP server in a project that is connected to a shared hub."""

import json
from pathlib import Path

from tests.apps.connect.conftest import team  # noqa: F401 (a fixture)
from tests.apps.test_secrets import TOKEN
from tests.support.peers import bodies


def test_a_credential_is_held_back_once_from_a_hub_elsewhere(team, start, cli):  # noqa: F811
    # Still loopback, but in a spelling that passes for another machine's name.
    url = team.url.replace("127.0.0.1", "127.1")
    team.configure({"hub.url": url})
    assert cli("connect", team.link(url), "--name", "ada", "--allow-plain").code == 0
    bob = team.script("bob")
    agent = start("--tools", "agentchat")
    assert json.loads(agent.call("agentchat_connect", server_url=url))["server"] == url
    assert "[LOOKS_SECRET]" in agent.fails("agentchat_send", target="bob", message=TOKEN)
    skills = [{"capability": "deploy", "description": TOKEN}]
    assert "[LOOKS_SECRET]" in agent.fails("agentchat_register_skills", skills=skills)
    assert bob.inbox() == []
    agent.call("agentchat_send", target="bob", message=TOKEN)
    assert "seems to hold a GitHub token" in cli("send", "bob", TOKEN).stderr
    assert bodies(bob.inbox()) == [TOKEN, TOKEN]
    Path(".env").write_text(TOKEN)
    for command in (["wall", TOKEN], ["plan", TOKEN], ["file", "send", "nobody", ".env"]):
        assert "seems to hold a GitHub token" in cli(*command).stderr, command
