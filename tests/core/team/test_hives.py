from hubbub.protocol import frames


def hive(opener, *members, **fields):
    return opener.call(frames.Hive(tuple(each.name for each in members), **fields))["channel"]


def listed(party):
    return [each["name"] for each in party.call(frames.ListChannels())["list"] if each["hive"]]


def test_a_hive_is_private_wakes_its_members_and_is_not_opened_twice(alice, idle, party):
    bob, outsider = party("bob"), party("eve")
    name = hive(alice, idle, bob, topic="the outage")
    assert (idle.ring(), "the outage" in bob.read()[0]) == (1, True)
    assert (hive(bob, alice, idle, topic="again"), alice.read()) == (name, ["again"])
    assert (listed(bob), listed(outsider)) == ([name], [])
    for request in (frames.Join(name), frames.ListAgents(name), frames.History(name)):
        assert outsider.refused(request).code == "NOT_INVITED"


def test_ending_a_hive_closes_it_but_loses_nothing(alice, party):
    bob = party("bob")
    name = hive(alice, bob)
    alice.send(name, "last word")
    assert alice.call(frames.HiveEnd())["channel"] == name
    assert bob.refused(frames.Send("hi", name)).code == "CHANNEL_NOT_FOUND"
    assert (bob.read()[1:], listed(bob)) == (["last word", "alice has ended this hive."], [])
    assert len(bob.call(frames.Search("last"))["messages"]) == 1
    assert hive(alice, bob) != name


def test_a_hive_ends_when_left_idle(core, alice, party):
    name = hive(alice, party("bob"))
    core.wait(3599)
    alice.send(name)
    core.wait(3599)
    assert listed(alice) == [name]
    core.wait(1)
    assert (listed(alice), "idle" in alice.read()[0]) == ([], True)


def test_what_makes_no_sense_is_refused(alice, party):
    guest, bob, cy = party("gus", "guest"), party("bob"), party("cy")
    requests = [
        frames.Hive(("alice",)),
        frames.Hive(("bob", guest.id)),
        frames.Hive(("bob", "nobody")),
        frames.HiveEnd(),
        frames.CreateChannel("#hive-7"),
    ]
    assert [alice.refused(each).code for each in requests] == [
        "INVALID_MSG",
        "NOT_ALLOWED",
        "RECIPIENT_NOT_FOUND",
        "CHANNEL_NOT_FOUND",
        "INVALID_NAME",
    ]
    hive(alice, bob), hive(alice, cy)
    assert "#hive-1, #hive-2" in alice.refused(frames.HiveEnd()).message
