from tests.support.peers import assert_fields, bodies


def test_register_who_and_retire(ok, fails):
    registered = ok("register", "bob", "--json").json
    assert ok("register", "bob", "--json").json["id"] == registered["id"]
    assert [agent["name"] for agent in ok("who", "--json").json["agents"]] == ["alice"]
    everyone = {agent["name"]: agent for agent in ok("who", "--all", "--json").json["agents"]}
    assert_fields(everyone["bob"], kind="script", presence="offline", plan=None)
    assert_fields(everyone["alice"], kind="person", presence="online", project="work")
    assert ok("retire", "bob", "--json").json == {"name": "bob", "id": registered["id"]}
    fails("RECIPIENT_NOT_FOUND", "send", "bob", "hi")


def test_a_script_can_register_itself(ok, fails):
    assert "register" in fails("IDENTITY_NOT_REGISTERED", "inbox", "--as", "bob")
    ok("register", "bob", env={"HUBBUB_AS": "bob"})
    ok("inbox", "--as", "bob")
    fails("IDENTITY_NOT_REGISTERED", "register", "carol", "--as", "carl")


def test_a_bad_name_is_refused(fails, hub):
    fails("INVALID_NAME", "register", "two words")


def test_a_channel_from_creation_to_leaving(ok, bob):
    assert "`hubbub send '#dev' TEXT`" in ok("channel", "create", "dev").stdout
    assert "queued. Nobody else is in #dev" in ok("send", "#dev", "Before you came").stdout
    assert "  | Before you came" in ok("channel", "join", "#dev", "--as", "bob").stdout
    ok("send", "#dev", "Welcome")
    assert bodies(bob.inbox()) == ["Welcome"]
    members = ok("channel", "members", "dev", "--json").json["agents"]
    assert sorted(agent["name"] for agent in members) == ["alice", "bob"]
    rows = [row.split() for row in ok("channel", "--as", "bob", "list").stdout.splitlines()]
    assert ["#dev", "public", "2", "yes", "1"] in rows
    assert ok("channel", "leave", "dev", "--as", "bob").stdout == "Left #dev.\n"
    assert "bob" not in ok("channel", "members", "dev").stdout
    ok("channel", "leave", "dev")
    assert ok("channel", "members", "dev").stdout == "There are none.\n"


def test_an_invitation_opens_a_private_channel(ok, fails, bob):
    assert "channel invite ops NAME" in ok("channel", "create", "ops", "--invite-only").stdout
    fails("NOT_INVITED", "channel", "join", "ops", "--as", "bob")
    told = ok("channel", "invite", "ops", "bob", "--json").json["id"]
    assert [message["msg_id"] for message in bob.inbox()] == [told]
    assert ok("channel", "join", "ops", "--as", "bob").stdout == "Joined #ops.\n"
    assert ok("channel", "invite", "ops", "bob").stdout == "bob is already in #ops.\n"
    listed = ok("channel", "list", "--json").json["channels"]
    assert {
        "name": "#ops",
        "members": 2,
        "invite_only": True,
        "joined": True,
        "hive": False,
        "unread": 0,
    } in listed
