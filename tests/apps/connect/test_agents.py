"""Coding agents in a connected project."""

from tests.support.waiting import eventually


def test_two_people_whose_agents_share_a_name_get_the_right_mail(team, scratch, start, ok):
    agents, api = {}, scratch / "api"
    api.mkdir()
    for person in ("ada", "bob"):
        env = {"HUBBUB_HOME": str(scratch / person)}
        ok("connect", team.link(), "--name", person, cwd=api, env=env)
        agents[person] = agent = start("claude", cwd=api, env=env)
        agent.fire("prompt", cwd=str(api)), agent.fire("stop", cwd=str(api))
    ada, bob = agents.values()

    receipt = ada.call("send_message", to="bob/claude-api", body="for bob's agent")
    assert " to bob/claude-api" in receipt
    bob.woken()
    assert "1 unread message" in bob.told("prompt", cwd=str(api))
    assert ada.wakes() == []
    ok("send", "claude-api", "for ada's own", cwd=api, env={"HUBBUB_HOME": scratch / "ada"})
    ada.woken()
    theirs, hers = bob.call("check_messages"), ada.call("check_messages")
    assert "for bob's agent" in theirs
    assert "ada/claude-api" in theirs
    assert "for ada's own" in hers
    assert "for ada's own" not in theirs
    assert "for bob's agent" not in hers
    unsure = team.script("far").request("MSG", to="claude-api", content="which?")
    assert unsure["code"] == "AMBIGUOUS_NAME"

    assert team.local().request("ADMIN_BAN", agent_id="bob")["success"]
    assert bob.fire("prompt", cwd=str(api)) == {}
    assert "[BANNED]" in bob.mcp.fails("check_messages")


def test_a_running_server_follows_connect_and_disconnect(hub, team, start, ok):
    agent = start("claude", env={"HUBBUB_URL": team.url})
    near, far = hub.script("near"), team.script("far")
    agent.fire("prompt"), agent.fire("stop")
    near.call("MSG", to="claude-work", content="local news")
    agent.woken()

    ok("connect", team.link(), "--name", "ada")
    eventually(lambda: far.request("MSG", to="claude-work", content="team news")["type"] == "ACK")
    agent.woken(2)
    assert "from far." in agent.told("prompt")
    assert agent.shell("hubbub send far hello").code == 0
    assert far.call("INBOX")["messages"][0]["from_kind"] == "model"

    ok("disconnect")
    mail = agent.call("check_messages")
    assert "local news" in mail
    assert "team news" not in mail


def test_hooks_that_are_processes_need_no_local_hub(connected, start, home):
    agent = start("gemini")
    agent.fire("prompt")
    eventually(lambda: list(home.glob("hosts/*/quiet")), "the flag to rise")
    connected.script("far").call("MSG", to="gemini-work", content="news")
    assert "1 unread message from far" in eventually(lambda: agent.told("tool"))
    assert not (home / "hub.db").exists()


def test_shell_hooks_skip_a_team_hub_that_is_away_until_it_is_back(connected, start, home):
    agent = start("claude")
    agent.fire("prompt")
    connected.script("far").call("MSG", to="claude-work", content="news")
    assert "1 unread message from far" in eventually(lambda: agent.told("tool"))
    eventually(lambda: not any(home.glob("hosts/*/quiet")), "unread mail to lower the flag")

    port = int(connected.url.rpartition(":")[2])
    connected.stop()
    assert agent.fire("tool") == {}
    eventually(lambda: any(home.glob("hosts/*/quiet")), "the flag to rise")
    connected.start().manage("HUB_CONFIGURE", port=port)
    eventually(lambda: not any(home.glob("hosts/*/quiet")), "the flag to fall again")
