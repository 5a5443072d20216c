import pytest

from tests.support.peers import assert_fields, bodies, ids
from tests.support.presence import disconnect
from tests.support.samples import NO_SUCH_MESSAGE


def test_an_empty_inbox(alpha):
    assert_fields(alpha.call("INBOX"), messages=[], more=False, unread=0)


def test_the_inbox_holds_direct_and_channel_mail_in_order_until_it_is_read(alpha, beta, channel):
    sent = [alpha.send(to, "hello") for to in (beta, channel, beta, channel)]
    assert ids(beta.inbox()) == ids(beta.inbox()) == sent
    assert alpha.inbox() == []
    assert beta.read(*sent) == 0
    assert beta.inbox() == []


def test_pages_follow_one_another(alpha, beta, channel):
    sent = [alpha.send(to, "hello") for to in (beta, channel, channel, beta)]
    first = beta.call("INBOX", limit=2)
    second = beta.call("INBOX", limit=2, after=sent[1])
    assert (ids(first["messages"]), first["more"], first["unread"]) == (sent[:2], True, 4)
    assert (ids(second["messages"]), second["more"], second["unread"]) == (sent[2:], False, 4)


def test_urgent_first_moves_urgent_direct_mail_to_the_front(alpha, beta, channel):
    alpha.send(beta, "plain")
    alpha.send(channel, "loud", urgent=True)
    alpha.send(beta, "urgent 1", urgent=True)
    alpha.send(beta, "urgent 2", urgent=True)
    assert bodies(beta.inbox()) == ["plain", "loud", "urgent 1", "urgent 2"]
    assert bodies(beta.inbox(urgent_first=True)) == ["urgent 1", "urgent 2", "plain", "loud"]
    assert bodies(beta.inbox(urgent_first=True, limit=1)) == ["urgent 1"]


def test_reading_one_direct_message_leaves_the_others(alpha, beta):
    first, second, third = (alpha.send(beta, "hello") for _ in range(3))
    assert beta.read(second) == 2
    assert ids(beta.inbox()) == [first, third]


def test_read_ignores_ids_that_are_not_in_the_inbox(alpha, beta, gamma):
    msg_id = alpha.send(beta, "hello")
    assert alpha.read(msg_id) == gamma.read(msg_id) == 0
    assert beta.read(NO_SUCH_MESSAGE) == beta.read() == 1
    assert alpha.state(msg_id) == "queued"
    assert beta.read(msg_id, msg_id) == beta.read(msg_id) == 0


def test_a_wait_ends_when_mail_comes(alpha, beta, channel):
    for to in (beta, channel):
        waiting = beta.begin("INBOX", wait=20)
        assert beta.is_waiting(waiting)
        msg_id = alpha.send(to, "hello")
        assert ids(beta.reply(waiting)["messages"]) == [msg_id]
        assert alpha.state(msg_id) == "delivered"
        beta.read(msg_id)


def test_a_wait_does_not_hold_back_mail_that_is_there(alpha, beta):
    msg_id = alpha.send(beta, "hello")
    assert ids(beta.inbox(wait=3600)) == [msg_id]


def test_a_wait_runs_out_with_an_empty_page(alpha):
    assert_fields(alpha.call("INBOX", wait=0.02), messages=[], more=False, unread=0)


def test_a_wait_after_an_id_is_for_newer_mail(alpha, beta):
    waiting = beta.begin("INBOX", wait=20, after=alpha.send(beta, "old"))
    assert beta.is_waiting(waiting)
    alpha.send(beta, "new")
    assert bodies(beta.reply(waiting)["messages"]) == ["new"]


def test_only_mail_ends_a_wait(alpha, beta, gamma, channel):
    sent = beta.send(alpha, "hello")
    waiting = beta.begin("INBOX", wait=20)
    alpha.read(sent)
    alpha.call("SET_PRESENCE", status="busy")
    alpha.call("TYPING", channel=channel)
    alpha.call("SET_NICK", nick=f"{alpha.name}-new")
    gamma.call("JOIN", channel=channel)
    alpha.send(gamma, "not for beta")
    beta.send(channel, "its own")
    assert beta.is_waiting(waiting)


def test_a_wait_needs_no_events(door, alpha):
    quiet = door.agent(events=False)
    waiting = quiet.begin("INBOX", wait=20)
    assert quiet.is_waiting(waiting)
    alpha.send(quiet, "hello")
    assert bodies(quiet.reply(waiting)["messages"]) == ["hello"]


@pytest.mark.needs("names")
def test_mail_ends_the_wait_of_every_session(door, alpha, beta):
    waits = {peer: peer.begin("INBOX", wait=20) for peer in (beta, door.login(beta.name))}
    assert all(peer.is_waiting(rid) for peer, rid in waits.items())
    alpha.send(beta, "hello")
    assert [bodies(peer.reply(rid)["messages"]) for peer, rid in waits.items()] == [["hello"]] * 2


@pytest.mark.needs("names")
def test_an_abandoned_wait_delivers_nothing(alpha, beta):
    assert beta.is_waiting(beta.begin("INBOX", wait=20))
    disconnect(beta, seen_by=alpha)
    assert alpha.state(alpha.send(beta, "hello")) == "queued"
