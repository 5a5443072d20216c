import os

from tests.client.checks import bodies, fails, names


def test_who_a_client_is(client, hub, monkeypatch):
    person = client().connect()
    assert (person.name, person.kind) == ("alice", "person")
    with fails("IDENTITY_NOT_REGISTERED"):
        client("deploy").connect()
    registered = client().register("deploy")
    assert (registered.kind, registered.owner) == ("script", "alice")
    monkeypatch.setenv("HUBBUB_AS", "deploy")
    assert client().connect().id == registered.id
    assert client("deploy", guest=True).connect().kind == "guest"


def test_who_is_this_project_unless_all(script, scratch):
    here = script("here")
    script("gone").close()
    os.chdir(scratch / "home")
    script("elsewhere")
    assert "elsewhere" not in names(here.who())
    everyone = {agent.name: agent for agent in here.who(all=True)}
    assert {"here", "gone", "elsewhere"} <= set(everyone)
    assert everyone["elsewhere"].to_json()["project"] == "home"


def test_a_deleted_working_folder_is_no_project(script, scratch):
    (scratch / "work").rmdir()
    (agent,) = [agent for agent in script("adrift").who() if agent.name == "adrift"]
    assert agent.project is None


def test_rename_and_retire(client, alpha, beta):
    assert beta.rename("gamma").name == beta.me.name == "gamma"
    sent = alpha.send("beta", "still you?")
    assert sent.to == "gamma"
    beta.close()
    assert client().retire("gamma").id == beta.me.id
    assert alpha.show(sent.id).state == "withdrawn"


def test_a_channel_from_creation_to_leaving(alpha, beta):
    alpha.create_channel("#team", invite_only=True)
    alpha.send("#team", "before")
    with fails("NOT_INVITED"):
        beta.join("#team")
    told = alpha.invite("#team", "beta")
    beta.mark_read(told)
    assert bodies(beta.join("#team")) == ["before"]
    assert names(alpha.members("#team")) == {"alpha", "beta"}
    assert alpha.send("#team", "over to @beta").presence is None
    assert [message.mentions for message in beta.inbox().messages] == [("beta",)]
    (team,) = [channel for channel in beta.channels() if channel.name == "#team"]
    assert (team.members, team.invite_only, team.joined, team.unread) == (2, True, True, 1)
    with fails("CHANNEL_EXISTS"):
        beta.create_channel("#team")
    beta.leave("#team")
    assert names(alpha.members("#team")) == {"alpha"}


def test_a_broken_project_file_is_logged_and_blocks_nothing(client, hub, scratch, caplog):
    (scratch / "work" / ".hubbub.toml").write_text("[team]\nname = 100%s\n")
    assert [agent.project for agent in client().who()] == ["work"]
    (warning,) = caplog.messages
    assert "line 2" in warning
