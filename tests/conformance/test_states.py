"""Status tells the truth: queued, delivered, read, answered."""

import pytest

from tests.support.peers import assert_fields, bodies
from tests.support.presence import disconnect
from tests.support.samples import NO_SUCH_MESSAGE


def receipts(peer):
    return [(event["msg_ids"], event["state"], event["by"]) for event in peer.events("RECEIPT")]


def test_a_message_moves_through_the_states_and_its_sender_is_told(alpha, beta):
    msg_id = alpha.send(beta, "hello")
    assert (alpha.state(msg_id), receipts(alpha)) == ("queued", [])
    steps = {
        "delivered": beta.inbox,
        "read": lambda: beta.read(msg_id),
        "answered": lambda: beta.send(alpha, "hi", in_reply_to=msg_id),
    }
    for state, step in steps.items():
        step()
        assert alpha.state(msg_id) == beta.state(msg_id) == state
        assert receipts(alpha) == [([msg_id], state, beta.name)]


def test_a_state_never_moves_back_and_no_receipt_repeats(alpha, beta):
    msg_id = alpha.send(beta, "hello")
    beta.inbox()
    beta.inbox()
    beta.send(alpha, "hi", in_reply_to=msg_id)
    beta.read(msg_id)
    beta.send(alpha, "hi again", in_reply_to=msg_id)
    assert alpha.state(msg_id) == "answered"
    assert [state for _, state, _ in receipts(alpha)] == ["delivered", "answered"]


def test_events_show_history_and_search_change_no_state(alpha, beta):
    msg_id = alpha.send(beta, "hello")
    seen = [*beta.events("MSG"), beta.show(msg_id), *beta.history(), *beta.search("hello")]
    assert bodies(seen) == ["hello"] * 4
    assert alpha.state(msg_id) == "queued"


def test_only_the_mail_in_the_page_is_delivered(alpha, beta):
    first, second = alpha.send(beta, "one"), alpha.send(beta, "two")
    beta.inbox(limit=1)
    assert (alpha.state(first), alpha.state(second)) == ("delivered", "queued")


def test_show_names_who_has_read(alpha, beta):
    msg_id = alpha.send(beta, "hello")
    beta.inbox()
    assert_fields(alpha.call("SHOW", msg_id=msg_id), state="delivered", read_by=[])
    beta.read(msg_id)
    assert_fields(alpha.call("SHOW", msg_id=msg_id), state="read", read_by=[beta.name])


def test_each_sender_hears_only_of_its_own_messages(alpha, beta, gamma):
    from_alpha, from_gamma = alpha.send(beta, "one"), gamma.send(beta, "two")
    beta.read(from_alpha, from_gamma)
    assert receipts(alpha) == [([from_alpha], "read", beta.name)]
    assert receipts(gamma) == [([from_gamma], "read", beta.name)]
    assert receipts(beta) == []


@pytest.mark.parametrize("type", ["SHOW", "ANSWER", "WITHDRAW", "DELETE"])
def test_other_peoples_mail_looks_like_no_mail(alpha, beta, gamma, type):
    msg_id = alpha.send(beta, "private")
    for wanted in (msg_id, NO_SUCH_MESSAGE):
        gamma.refused("MESSAGE_NOT_FOUND", type, msg_id=wanted)
    assert bodies(beta.inbox()) == ["private"]


@pytest.mark.needs("names")
def test_mail_waits_for_an_absent_recipient(door, alpha, beta):
    disconnect(beta, seen_by=alpha)
    ack = alpha.call("MSG", to=beta.name, content="for later")
    assert_fields(ack, state="queued", presence="offline")
    assert bodies(door.login(beta.name).inbox()) == ["for later"]


@pytest.mark.needs("names")
def test_delivered_mail_stays_until_it_is_read(door, alpha, beta):
    msg_id = alpha.send(beta, "hello")
    beta.inbox()
    disconnect(beta, seen_by=alpha)
    assert_fields(door.login(beta.name).inbox()[0], msg_id=msg_id, state="delivered")


@pytest.mark.needs("guests")
def test_unread_mail_is_returned_when_a_guest_leaves(alpha, beta):
    read, unread = alpha.send(beta, "read"), alpha.send(beta, "unread")
    beta.read(read)
    alpha.events()
    disconnect(beta, seen_by=alpha)
    assert (alpha.state(read), alpha.state(unread)) == ("read", "withdrawn")
    assert [receipt[:2] for receipt in receipts(alpha)] == [([unread], "withdrawn")]
    alpha.refused("RECIPIENT_NOT_FOUND", "MSG", to=beta.id, content="too late")


def test_mail_outlives_its_senders_session(alpha, beta):
    alpha.send(beta, "goodbye")
    disconnect(alpha, seen_by=beta)
    assert_fields(beta.inbox()[0], content="goodbye", from_name=alpha.name)
