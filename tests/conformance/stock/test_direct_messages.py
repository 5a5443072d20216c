"""Between stock guests, and between them and native agents."""

import itertools

import pytest

from tests.conformance.doors import unique
from tests.conformance.stock.shapes import message
from tests.support.peers import assert_fields, bodies
from tests.support.presence import disconnect
from tests.support.samples import ODD_TEXTS, attachment, b64


def test_a_direct_message_goes_to_its_target_and_is_echoed(ann, ben, outsider):
    echo = ann.exchange("MSG", to=ben.id, content="hello", ts=1)
    assert echo == ben.frames() == [message(ann, ben, "hello")]
    assert echo[0]["ts"] >= ann.welcome["ts"]
    assert outsider.frames() == []


def test_a_signature_that_no_key_backs_is_not_passed_on(ann, ben):
    ann.exchange("MSG", to=ben.id, content="hello", sig="c2ln")
    assert ben.frames() == [message(ann, ben, "hello")]


def test_odd_text_passes_unchanged(ann, ben):
    texts = [*ODD_TEXTS.values(), "longer than agentchat allows " * 1000]
    ann.write(*({"type": "MSG", "to": ben.id, "content": text} for text in texts))
    assert bodies(ann.frames()) == bodies(ben.frames()) == texts


def test_refusals_use_agentchats_codes(ann, ben):
    ann.refused("AGENT_NOT_FOUND", "MSG", to="@nobody", content="hello")
    ann.refused("AGENT_NOT_FOUND", "MSG", to="@ben", content="hello")
    ann.refused("INVALID_MSG", "MSG", to=ben.id, content="x" * (2**20 + 1))
    assert ben.frames() == []


def test_a_guest_who_left_is_not_found(ann, ben, script):
    disconnect(ben, seen_by=script)
    ann.refused("AGENT_NOT_FOUND", "MSG", to=ben.id, content="hello")


def test_ts_strictly_rises_on_each_connection(ann, ben, outsider, room):
    ann.write(*[{"type": "MSG", "to": room, "content": "post"}] * 100)
    outsider.write(*[{"type": "MSG", "to": ben.id, "content": "direct"}] * 100)
    echoes = [ann.frames(), outsider.frames()]
    received = ben.frames()
    assert len(received) == 200
    for frames in (received, *echoes):
        assert all(old["ts"] < new["ts"] for old, new in itertools.pairwise(frames))


def test_a_guest_writes_to_a_named_agent_who_replies(ann, script):
    [echo] = ann.exchange("MSG", to=f"@{script.name}", content="hello")
    assert echo == message(ann, script, "hello")
    [received] = script.inbox()
    assert_fields(received, msg_id=echo["msg_id"], from_name="ann", from_kind="guest")
    script.call("MSG", in_reply_to=received["msg_id"], content="hi")
    assert ann.frames() == [message(script, ann, "hi", in_reply_to=received["msg_id"])]


def test_a_guests_mail_waits_for_an_offline_script(open_hub, ann, script):
    name = script.call("REGISTER", name=unique("absent"))["agent"]["name"]
    assert bodies(ann.exchange("MSG", to=f"@{name}", content="for later")) == ["for later"]
    disconnect(ann, seen_by=script)
    assert bodies(open_hub.script(name).inbox()) == ["for later"]


def test_a_socket_write_counts_as_delivered_and_is_not_returned(ann, script):
    msg_id = script.send(ann, "hello")
    assert ann.frames() == [message(script, ann, "hello")]
    assert script.state(msg_id) == "delivered"
    disconnect(ann, seen_by=script)
    assert script.state(msg_id) == "delivered"


def test_what_a_stock_guest_was_sent_cannot_be_taken_back(ann, script):
    msg_id = script.send(ann, "hello")
    ann.frames()
    script.refused("ALREADY_READ", "WITHDRAW", msg_id=msg_id)


def test_json_arrives_as_text_and_bytes_as_base64(ann, script):
    script.send(ann, '{"a": 1}', content_type="json", urgent=True)
    script.send(ann, b64(b"\x00\xff"), content_type="bytes")
    assert ann.frames() == [message(script, ann, '{"a": 1}'), message(script, ann, "AP8=")]


def test_attachments_to_a_stock_guest_are_refused(ann, script):
    script.refused("NOT_ALLOWED", "MSG", to=ann.id, content="", attachments=[attachment()])
    assert ann.frames() == []


def test_a_guests_next_direct_message_answers_a_question(ann, ben, script):
    question = script.send(ann, "why?", question=True)
    waiting = script.begin("ANSWER", msg_id=question, wait=20)
    ann.exchange("MSG", to=ben.id, content="to someone else")
    assert script.is_waiting(waiting)
    ann.exchange("MSG", to=script.id, content="because")
    ann.exchange("MSG", to=script.id, content="another thing")
    assert_fields(script.reply(waiting)["message"], content="because", in_reply_to=question)
    assert script.state(question) == "answered"
    assert script.inbox()[-1]["in_reply_to"] is None


def test_a_plain_message_is_not_answered_by_accident(ann, script):
    msg_id = script.send(ann, "a remark")
    ann.exchange("MSG", to=script.id, content="another remark")
    assert script.state(msg_id) == "delivered"


def test_a_guest_gets_no_receipts(ann, script):
    ann.exchange("MSG", to=script.id, content="hello")
    script.read(script.inbox()[0]["msg_id"])
    assert ann.frames() == []


@pytest.mark.own_hub
def test_delivered_mail_does_not_fill_a_guests_mailbox(open_hub, ann, ben, script):
    open_hub.configure({"limits.mailbox": 2})
    ann.write(*[{"type": "MSG", "to": ben.id, "content": "hello"}] * 5)
    assert bodies(ann.frames()) == bodies(ben.frames()) == ["hello"] * 5
    for _ in range(2):
        ann.exchange("MSG", to=script.id, content="hello")
    ann.refused("RATE_LIMITED", "MSG", to=script.id, content="one too many")
