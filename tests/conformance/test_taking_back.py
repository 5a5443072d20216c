"""Withdraw, replace and delete."""

import pytest

from tests.support.peers import assert_fields, bodies, ids
from tests.support.samples import NO_SUCH_MESSAGE, attachment


@pytest.fixture(params=["direct", "channel"])
def to(request, beta, channel):
    """Either way of reaching beta."""
    return beta.id if request.param == "direct" else channel


@pytest.mark.parametrize("delivered", [False, True], ids=["queued", "delivered"])
def test_unread_mail_can_be_withdrawn(alpha, beta, to, delivered):
    msg_id = alpha.send(to, "mistake")
    if delivered:
        beta.inbox()
    assert_fields(alpha.call("WITHDRAW", msg_id=msg_id), msg_id=msg_id, state="withdrawn")
    assert_fields(beta.call("INBOX"), messages=[], unread=0)
    [receipt] = beta.events("RECEIPT")
    assert_fields(receipt, msg_ids=[msg_id], state="withdrawn", by=alpha.name)
    beta.read(msg_id)
    assert alpha.state(msg_id) == "withdrawn"


def test_the_recipient_cannot_dig_up_withdrawn_mail(alpha, beta, to):
    msg_id = alpha.send(to, "mistake", attachments=[attachment()])
    alpha.call("WITHDRAW", msg_id=msg_id)
    assert beta.history() == beta.search("mistake") == []
    for reply in (
        beta.request("SHOW", msg_id=msg_id),
        beta.request("ATTACHMENT", msg_id=msg_id, index=0),
    ):
        assert reply.get("code") in ("MESSAGE_WITHDRAWN", "MESSAGE_NOT_FOUND"), reply


def test_withdrawing_twice_is_harmless(alpha, beta, to):
    msg_id, kept = alpha.send(to, "mistake"), alpha.send(to, "kept")
    assert [alpha.call("WITHDRAW", msg_id=msg_id)["state"] for _ in range(2)] == ["withdrawn"] * 2
    assert (ids(beta.inbox()), beta.call("INBOX")["unread"]) == ([kept], 1)


def test_read_or_answered_mail_cannot_be_withdrawn(alpha, beta, to):
    read, answered = alpha.send(to, "one"), alpha.send(to, "two")
    beta.read(read)
    beta.call("MSG", in_reply_to=answered, content="got it")
    for msg_id, state in ((read, "read"), (answered, "answered")):
        alpha.refused("ALREADY_READ", "WITHDRAW", msg_id=msg_id)
        assert alpha.state(msg_id) == state


def test_only_the_sender_withdraws_or_replaces(alpha, beta, to):
    msg_id = alpha.send(to, "mine")
    beta.refused("NOT_ALLOWED", "WITHDRAW", msg_id=msg_id)
    beta.refused("NOT_ALLOWED", "MSG", to=to, replaces=msg_id, content="theirs")
    assert bodies(beta.inbox()) == ["mine"]


def test_the_recipient_sees_only_the_replacement(alpha, beta, to):
    old = alpha.send(to, "turn left")
    ack = alpha.call("MSG", to=to, content="turn right", replaces=old)
    [message] = beta.inbox()
    assert_fields(message, msg_id=ack["msg_id"], content="turn right", replaces=old)
    assert (alpha.state(old), ack["note"]) == ("withdrawn", None)


def test_a_replacement_for_read_mail_still_goes_with_a_note(alpha, beta, to):
    old = alpha.send(to, "turn left")
    beta.read(old)
    ack = alpha.call("MSG", to=to, content="turn right", replaces=old)
    assert "read" in ack["note"]
    assert (alpha.state(old), bodies(beta.inbox())) == ("read", ["turn right"])


def test_a_refused_replacement_withdraws_nothing(alpha, beta):
    old = alpha.send(beta, "turn left")
    alpha.refused("RECIPIENT_NOT_FOUND", "MSG", to="nobody-at-all", content="", replaces=old)
    alpha.refused("MESSAGE_NOT_FOUND", "MSG", to=beta.id, content="", replaces=NO_SUCH_MESSAGE)
    assert (ids(beta.inbox()), beta.events("RECEIPT")) == ([old], [])


@pytest.mark.parametrize("first", ["sender", "recipient"])
def test_deleting_direct_mail_removes_it_for_the_caller_alone(alpha, beta, first):
    msg_id = alpha.send(beta, "keepsake")
    beta.read(msg_id)
    deleter, keeper = (alpha, beta) if first == "sender" else (beta, alpha)
    assert deleter.call("DELETE", msg_id=msg_id)["msg_id"] == msg_id
    deleter.refused("MESSAGE_NOT_FOUND", "SHOW", msg_id=msg_id)
    assert deleter.history() == deleter.search("keepsake") == deleter.inbox() == []
    assert ids(keeper.history()) == ids(keeper.search("keepsake")) == [msg_id]
    keeper.call("DELETE", msg_id=msg_id)
    keeper.refused("MESSAGE_NOT_FOUND", "SHOW", msg_id=msg_id)


def test_deleting_unread_mail_leaves_it_in_a_final_state(alpha, beta):
    seen = alpha.send(beta, "seen")
    beta.inbox()
    unseen, regretted = alpha.send(beta, "unseen"), alpha.send(beta, "regretted")
    for deleter, msg_id in ((beta, seen), (beta, unseen), (alpha, regretted)):
        deleter.call("DELETE", msg_id=msg_id)
    assert [alpha.state(seen), alpha.state(unseen), beta.inbox()] == ["read", "withdrawn", []]


def test_withdrawing_delivered_mail_warns_the_sender_and_a_reply_still_goes(alpha, beta):
    msg_id = alpha.send(beta, "deploy")
    beta.inbox()
    assert "may have shown" in alpha.call("WITHDRAW", msg_id=msg_id)["note"]
    assert "withdrawn" in beta.call("MSG", in_reply_to=msg_id, content="done")["note"]
    assert (bodies(alpha.inbox()), alpha.state(msg_id)) == (["done"], "withdrawn")


def test_the_id_of_a_deleted_message_is_never_used_again(alpha, beta):
    msg_id = alpha.send(beta, "vanishing")
    assert ids(beta.search("vanishing")) == [msg_id]
    beta.call("DELETE", msg_id=msg_id)
    alpha.call("DELETE", msg_id=msg_id)
    assert int(alpha.send(beta, "next")[1:]) > int(msg_id[1:])
    assert beta.search("vanishing") == []


def test_only_its_author_deletes_a_channel_message_and_then_for_all(alpha, beta, gamma, channel):
    msg_id = alpha.send(channel, "regret")
    beta.refused("NOT_ALLOWED", "DELETE", msg_id=msg_id)
    alpha.call("DELETE", msg_id=msg_id)
    assert_fields(beta.call("INBOX"), messages=[], unread=0)
    assert beta.history() == beta.search("regret") == alpha.history() == []
    assert gamma.call("JOIN", channel=channel)["replay"] == []


def test_a_reply_outlives_its_deleted_parent(alpha, beta):
    parent = alpha.send(beta, "parent")
    child = beta.send(alpha, "child", in_reply_to=parent)
    alpha.call("DELETE", msg_id=parent)
    beta.call("DELETE", msg_id=parent)
    assert ids(alpha.history(thread=child)) == [child]
