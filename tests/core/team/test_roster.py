from hubbub.core.effects import Tell
from hubbub.protocol import frames


def heard(core, party):
    told = [each for each in core.effects if isinstance(each, Tell)]
    return [each.frame for each in told if party.session in each.sessions]


def test_finger_shows_a_person_with_their_agents_plans_branches_and_idle_times(core, idle, party):
    idle.call(frames.SetPlan("auth")), idle.call(frames.Turn("stop", branch="fix"))
    core.wait(90)
    idle.turn("look"), idle.ring()
    [agent] = party("bob", "person").call(frames.Finger("alice"))["agents"]
    assert [agent[key] for key in ("plan", "branch", "idle", "host")] == [
        "auth",
        "fix",
        90,
        "claude",
    ]
    assert idle.call(frames.SetPlan(" "))["agent"]["plan"] is None


def test_who_lists_the_team_s_members_wherever_they_are(party):
    party("bob").leave(), party("cy").leave()
    team = frames.Project("team:t", "t", members=("BOB", "zed"))
    reply = party("ann", project=team).call(frames.Who())
    assert ([each["name"] for each in reply["list"]], reply["unknown"]) == (["ann", "bob"], ["zed"])


def test_with_mesg_n_mail_queues_in_silence_until_mesg_y(idle, alice):
    idle.call(frames.Mesg(accepting=False))
    assert "not to be disturbed" in alice.send(idle)["note"]
    assert [idle.told("prompt"), idle.told("tool"), idle.told("stop"), idle.ring()] == [
        False
    ] * 3 + [None]
    idle.call(frames.Mesg(accepting=True))
    assert (idle.ring(), idle.read()) == (1, ["hi"])


def test_a_person_with_mesg_n_is_not_told_of_their_mail(idle, alice, party):
    alice.call(frames.Mesg(accepting=False)), party("ci").send(alice)
    assert not idle.turn("prompt")["owner_announce"]


def test_a_watcher_hears_of_an_agent_that_shares_no_channel(core, alice, idle):
    alice.call(frames.Watch(idle.name))
    idle.turn("prompt"), idle.call(frames.Typing(to="alice")), idle.call(frames.SetNick("al"))
    idle.leave()
    events = [(each["type"], each.get("presence")) for each in heard(core, alice)]
    assert events == [
        ("PRESENCE_CHANGED", "busy"),
        ("TYPING", None),
        ("NICK_CHANGED", None),
        ("PRESENCE_CHANGED", "offline"),
    ]
