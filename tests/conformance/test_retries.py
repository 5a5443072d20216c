import pytest

from tests.support.peers import assert_fields, bodies, ids
from tests.support.samples import attachment


def test_a_retry_gets_the_first_ack_and_stores_nothing(alpha, beta, channel):
    for to in (beta.id, channel):
        frame = {"to": to, "content": "once", "key": to, "attachments": [attachment()]}
        first, retry = alpha.call("MSG", **frame), alpha.call("MSG", **frame)
        assert first["duplicate"] is False
        assert_fields(retry, msg_id=first["msg_id"], to=first["to"], duplicate=True)
    assert bodies(beta.events("MSG")) == bodies(beta.inbox()) == ["once", "once"]


def test_retries_that_arrive_together_store_one_message(alpha, beta):
    frame = {"type": "MSG", "to": beta.id, "content": "once", "key": "k"}
    alpha.write(*({**frame, "rid": rid} for rid in "abc"))
    acks = [alpha.reply(rid) for rid in "abc"]
    assert [ack["duplicate"] for ack in acks] == [False, True, True]
    assert ids(acks) == ids(beta.inbox()) * 3


def test_a_retry_does_not_make_read_mail_unread(alpha, beta):
    beta.read(alpha.send(beta, "once", key="k"))
    assert alpha.call("MSG", to=beta.id, content="once", key="k")["duplicate"] is True
    assert beta.inbox() == []


def test_a_retry_does_not_bring_back_deleted_mail(alpha, beta):
    msg_id = alpha.send(beta, "once", key="k")
    beta.call("DELETE", msg_id=msg_id)
    assert alpha.send(beta, "once", key="k") == msg_id
    assert beta.inbox() == []


def test_a_retried_replacement_takes_effect_once(alpha, beta):
    old = alpha.send(beta, "old")
    assert len({alpha.send(beta, "new", replaces=old, key="k") for _ in range(2)}) == 1
    assert bodies(beta.inbox()) == ["new"]


@pytest.mark.parametrize(
    "change",
    [{"content": "other"}, {"content_type": "json"}, {"attachments": [attachment(data=b"other")]}],
    ids=lambda change: next(iter(change)),
)
def test_a_key_on_a_different_message_is_refused(alpha, beta, change):
    frame = {"to": beta.id, "content": "1", "key": "k", "attachments": [attachment()]}
    alpha.call("MSG", **frame)
    alpha.refused("KEY_REUSED", "MSG", **frame | change)
    assert len(beta.inbox()) == 1


def test_a_key_on_a_message_to_someone_else_is_refused(alpha, beta, gamma):
    alpha.send(beta, "once", key="k")
    alpha.refused("KEY_REUSED", "MSG", to=gamma.id, content="once", key="k")


def test_keys_belong_to_their_sender(alpha, beta, gamma):
    assert alpha.send(gamma, "same", key="k") != beta.send(gamma, "same", key="k")


def test_without_a_key_equal_messages_are_all_stored(alpha, beta):
    assert [alpha.send(beta, "same") for _ in range(2)] == ids(beta.inbox())


def test_a_key_has_at_most_200_characters(alpha, beta):
    alpha.refused("INVALID_MSG", "MSG", to=beta.id, content="", key="k" * 201)
    assert [alpha.send(beta, "", key="k" * 200)] == ids(beta.inbox())


@pytest.mark.needs("names")
def test_a_key_holds_across_sessions_and_renames(door, alpha, beta):
    msg_id = alpha.send(beta.name, "once", key="k")
    beta.call("SET_NICK", nick=f"{beta.name}-new")
    assert door.login(alpha.name).send(beta.name, "once", key="k") == msg_id
