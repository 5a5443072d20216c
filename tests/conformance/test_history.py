from tests.support.peers import bodies, ids
from tests.support.samples import NO_SUCH_MESSAGE


def test_history_covers_own_mail_and_own_channels_oldest_first(door, alpha, beta, gamma, channel):
    mine = [alpha.send(beta, "out"), gamma.send(alpha, "in"), beta.send(channel, "post")]
    beta.send(gamma, "between others")
    gamma.send(door.channel(gamma), "elsewhere")
    alpha.read(*mine)
    assert ids(alpha.history()) == mine


def test_history_with_one_agent_or_one_channel(alpha, beta, gamma, channel):
    alpha.send(beta, "out")
    beta.send(channel, "post")
    alpha.send(gamma, "to another")
    beta.send(alpha, "in")
    beta.send(gamma, "between others")
    assert bodies(alpha.history(beta)) == ["out", "in"]
    assert bodies(alpha.history(channel)) == ["post"]


def test_history_pages_back_from_the_newest(alpha, beta, channel):
    sent = [alpha.send(to, "hello") for to in (beta, channel, beta, channel)]
    newest = beta.call("HISTORY", limit=2)
    older = beta.call("HISTORY", limit=2, before=sent[2])
    assert (ids(newest["messages"]), newest["more"]) == (sent[2:], True)
    assert (ids(older["messages"]), older["more"]) == (sent[:2], False)


def test_a_member_sees_a_channels_whole_past_and_an_outsider_none(alpha, gamma, channel):
    msg_id = alpha.send(channel, "before gamma")
    gamma.refused("NOT_INVITED", "HISTORY", **{"with": channel})
    gamma.refused("MESSAGE_NOT_FOUND", "HISTORY", thread=msg_id)
    gamma.call("JOIN", channel=channel)
    assert ids(gamma.history(channel)) == [msg_id]
    gamma.call("LEAVE", channel=channel)
    assert gamma.history() == []


def test_history_of_something_unknown_is_refused(alpha):
    alpha.refused("RECIPIENT_NOT_FOUND", "HISTORY", **{"with": "nobody-at-all"})
    alpha.refused("CHANNEL_NOT_FOUND", "HISTORY", **{"with": "#nowhere"})
    alpha.refused("MESSAGE_NOT_FOUND", "HISTORY", thread=NO_SUCH_MESSAGE)
