from hubbub.protocol import frames
from tests.core.parties import WEB


def wall(sender, text, reach="project", **fields):
    return sender.call(frames.Send(text, wall=reach, **fields))


def test_a_wall_is_seen_once_in_its_project_by_the_present_and_by_latecomers(alice, party, idle):
    elsewhere, guest = party("web", project=WEB), party("gus", "guest")
    assert wall(alice, "freeze, @claude-api")["to"] == "#wall:api"
    wall(alice, "reboot", "hub")
    late = party("late")
    assert idle.ring() is None
    assert [idle.read(), late.read(), late.read()] == [["freeze, @claude-api", "reboot"]] * 2 + [[]]
    assert (elsewhere.read(), guest.read(), alice.read()) == (["reboot"], [], [])


def test_a_stale_wall_is_never_shown(core, alice, party):
    early = party("early")
    stale = wall(alice, "lunch", ttl=60)["msg_id"]
    wall(alice, "freeze", ttl=600)
    core.wait(60)
    assert (early.read(), party("late").read()) == (["freeze"], ["freeze"])
    assert [each.content for each in early.call(frames.History())["messages"]] == ["freeze"]
    assert early.call(frames.Search("lunch"))["messages"] == []
    assert alice.call(frames.Show(stale))["message"].content == "lunch"


def test_a_project_s_wall_waits_while_its_reader_is_in_another(alice, party):
    wall(alice, "freeze")
    party("rover").leave()
    away = party("rover", project=WEB)
    assert alice.sees(away)["unread"] == 0
    away.leave()
    assert party("rover").read() == ["freeze"]


def test_a_reply_goes_to_the_sender_and_a_replacement_to_everyone(alice, party):
    bob, cy = party("bob"), party("cy")
    sent = wall(alice, "freeze")["msg_id"]
    bob.call(frames.Send("until when?", in_reply_to=sent))
    alice.call(frames.Send("thaw", replaces=sent))
    assert (alice.read(), cy.read()) == (["until when?"], ["freeze", "thaw"])


def test_a_wall_s_channel_cannot_be_listed_or_posted_to(alice):
    wall(alice, "freeze")
    assert len(alice.call(frames.ListChannels())["list"]) == 8
    assert alice.refused(frames.Send("hi", "#wall:api")).code == "CHANNEL_NOT_FOUND"


def test_a_guest_or_a_session_with_no_project_cannot_broadcast_to_one(party):
    senders = party("gus", "guest"), party("nomad", project=None)
    codes = [each.refused(frames.Send("hi", wall="project")).code for each in senders]
    assert codes == ["NOT_ALLOWED", "INVALID_MSG"]


def test_a_wall_counts_in_the_backlog_of_those_who_are_away(alice, party):
    here, elsewhere = party("here").leave(), party("elsewhere", project=WEB).leave()
    wall(alice, "freeze"), wall(alice, "reboot", "hub")
    assert [alice.sees(each)["unread"] for each in (here, elsewhere)] == [2, 1]
