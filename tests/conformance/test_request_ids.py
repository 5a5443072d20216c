import pytest

from tests.conformance.doors import unique
from tests.support.peers import assert_fields, bodies, ids


@pytest.mark.parametrize("rid", [0, 7, -1, 2**53, "", "7", "r" * 64, "\U0001f680"])
def test_a_reply_repeats_the_rid(alpha, rid):
    alpha.write({"type": "PING", "rid": rid}, {"type": "JOIN", "rid": rid, "channel": "#nowhere"})
    assert_fields(alpha.receive(), type="PONG", rid=rid)
    assert_fields(alpha.receive(), type="ERROR", rid=rid, code="CHANNEL_NOT_FOUND")


@pytest.mark.parametrize("rid", ["r" * 65, 1.5, True, [], {}])
def test_an_illegal_rid_is_refused(alpha, rid):
    alpha.write({"type": "PING", "rid": rid})
    assert_fields(alpha.receive(), type="ERROR", code="INVALID_MSG")


def test_a_request_without_a_rid_still_takes_effect(alpha, beta):
    alpha.write({"type": "MSG", "to": beta.id, "content": "unnumbered"})
    assert bodies(beta.inbox(wait=20)) == ["unnumbered"]


def test_unknown_fields_are_ignored(alpha, beta):
    msg_id = alpha.send(beta, "hello", colour="red", extra={"deep": [1, None]})
    assert "colour" not in beta.show(msg_id)


def test_pipelined_requests_take_effect_in_order_with_one_reply_each(door, beta):
    sender, texts = door.agent(events=False), [f"number {n}" for n in range(300)]
    sender.write(*({"type": "MSG", "rid": text, "to": beta.id, "content": text} for text in texts))
    acks = [sender.receive() for _ in texts]
    assert [ack["rid"] for ack in acks] == texts
    assert sender.events() == []
    numbers = [int(msg_id.removeprefix("m")) for msg_id in ids(acks)]
    assert numbers == sorted(set(numbers))
    assert bodies(beta.whole_inbox()) == texts


@pytest.mark.needs("keyless")
def test_requests_may_follow_identify_without_waiting_for_welcome(door, beta):
    peer = door.connect()
    peer.write(
        {"type": "IDENTIFY", "rid": "in", "native": 1, "name": unique("eager"), **door.row.login},
        {"type": "MSG", "rid": "out", "to": beta.id, "content": "at once"},
    )
    assert [peer.reply(rid)["type"] for rid in ("in", "out")] == ["WELCOME", "ACK"]


def test_a_refused_request_spoils_none_of_its_neighbours(alpha, beta):
    alpha.write(
        {"type": "MSG", "rid": "a", "to": beta.id, "content": "before"},
        {"type": "MSG", "rid": "b", "to": "nobody-at-all", "content": "lost"},
        {"type": "MSG", "rid": "c", "to": beta.id, "content": 5},
        {"type": "MSG", "rid": "d", "to": beta.id, "content": "after"},
    )
    assert [alpha.reply(rid)["type"] for rid in "abcd"] == ["ACK", "ERROR", "ERROR", "ACK"]
    assert bodies(alpha.history()) == ["before", "after"]


def test_a_query_sees_the_requests_sent_just_before_it(alpha, beta):
    alpha.write(
        {"type": "MSG", "rid": "send", "to": beta.id, "content": "fresh"},
        {"type": "SEARCH", "rid": "find", "query": "fresh"},
    )
    assert bodies(alpha.reply("find")["messages"]) == ["fresh"]


def test_a_request_that_waits_lets_later_ones_pass(alpha, beta):
    waiting = alpha.begin("INBOX", wait=20)
    alpha.send(beta, "passing")
    assert alpha.is_waiting(waiting)
    beta.send(alpha, "at last")
    assert bodies(alpha.reply(waiting)["messages"]) == ["at last"]
