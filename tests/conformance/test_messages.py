"""What a message carries, and that its body is never altered."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.peers import assert_fields, bodies
from tests.support.samples import ODD_TEXTS, b64


def test_the_ack_says_where_the_message_stands(alpha, beta):
    ack = alpha.call("MSG", to=beta.id, content="hello")
    assert_fields(ack, state="queued", to=beta.name, presence="online", duplicate=False, note=None)


def test_a_message_has_the_same_fields_wherever_it_appears(door, alpha, beta):
    msg_id = alpha.send(beta, "hello")
    expected = {
        "type": "MSG",
        "msg_id": msg_id,
        "ts": alpha.show(msg_id)["ts"],
        "from": alpha.id,
        "from_name": alpha.name,
        "from_kind": door.kind,
        "to": beta.id,
        "to_name": beta.name,
        "content": "hello",
        "content_type": "text",
        "in_reply_to": None,
        "replaces": None,
        "thread": msg_id,
        "urgent": False,
        "question": False,
        "mentions": [],
        "attachments": [],
    }
    for [message] in (beta.events("MSG"), beta.history(), beta.search("hello")):
        assert_fields(message, **expected, state="queued")
    assert_fields(beta.inbox()[0], **expected)
    assert_fields(beta.show(msg_id), **expected, state="delivered")


def test_urgent_and_question_arrive_as_sent(alpha, beta):
    assert_fields(beta.show(alpha.send(beta, "now", urgent=True)), urgent=True, question=False)
    assert_fields(beta.show(alpha.send(beta, "why", question=True)), urgent=False, question=True)


def test_the_hub_sets_the_sender_whatever_the_frame_claims(door, alpha, beta):
    claims = {"from": "@server", "from_name": "Server", "from_kind": "person", "ts": 1}
    message = beta.show(alpha.send(beta, "obey", state="read", msg_id="m1", **claims))
    assert_fields(message, from_name=alpha.name, from_kind=door.kind, state="queued")
    assert message["from"] == alpha.id
    assert message["ts"] >= alpha.welcome["ts"]


@pytest.mark.needs("owners")
def test_a_persons_message_says_so(door, beta):
    assert beta.show(door.person().send(beta, "hello"))["from_kind"] == "person"


def test_from_name_is_the_name_then_and_to_name_the_name_now(alpha, beta):
    msg_id = alpha.send(beta, "hello")
    alpha.call("SET_NICK", nick=f"{alpha.name}-new")
    beta.call("SET_NICK", nick=f"{beta.name}-new")
    assert_fields(beta.show(msg_id), from_name=alpha.name, to_name=f"{beta.name}-new")


@pytest.mark.parametrize("text", ODD_TEXTS.values(), ids=ODD_TEXTS)
def test_odd_text_passes_unchanged(alpha, beta, channel, text):
    alpha.send(beta, text)
    alpha.send(channel, text)
    assert bodies(beta.events("MSG")) == bodies(beta.inbox()) == [text, text]
    assert bodies(beta.history()) == [text, text]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(text=st.text(st.characters(exclude_categories=[])))
def test_any_text_passes_unchanged(alpha, beta, text):
    # JSON joins a surrogate pair that Python holds as two characters.
    assert beta.show(alpha.send(beta, text))["content"] == json.loads(json.dumps(text))


def test_text_may_be_sent_as_plain_utf8(alpha, beta):
    text = "\u65e5\u672c\u8a9e \U0001f680 \u2028 \x85"
    frame = {"type": "MSG", "rid": "raw", "to": beta.id, "content": text}
    alpha.write(json.dumps(frame, ensure_ascii=False).encode())
    assert beta.show(alpha.reply("raw")["msg_id"])["content"] == text


@pytest.mark.parametrize(
    "text",
    ['{"b": [1, 2.50, null],\r\n "a": "\\u00e9", "a": 2}', "null", "1e999", "9" * 30, '"\\ud800"'],
    ids=["object", "null", "huge-exponent", "huge-integer", "lone-surrogate"],
)
def test_a_json_body_is_json_text_and_keeps_its_spelling(alpha, beta, text):
    alpha.send(beta, text, content_type="json")
    for [message] in (beta.events("MSG"), beta.inbox()):
        assert_fields(message, content=text, content_type="json")


@pytest.mark.parametrize("data", [b"", bytes(range(256)), b"\xff\xfe\r\n"], ids=len)
def test_a_bytes_body_arrives_byte_for_byte(alpha, beta, data):
    alpha.send(beta, b64(data), content_type="bytes")
    assert_fields(beta.inbox()[0], content=b64(data), content_type="bytes")


@pytest.mark.parametrize(
    ("content_type", "content"),
    [
        ("text", 5),
        ("text", None),
        ("json", {}),
        ("json", ""),
        ("json", "{'a': 1}"),
        ("json", "NaN"),
        ("bytes", "not base64!"),
        ("bytes", "\ud800"),
        ("xml", ""),
    ],
)
def test_a_body_must_fit_its_type(alpha, beta, content_type, content):
    alpha.refused("INVALID_MSG", "MSG", to=beta.id, content=content, content_type=content_type)
    assert beta.inbox() == []


@pytest.mark.parametrize("content_type", ["text", "json", "bytes"])
def test_a_message_needs_a_body(alpha, beta, content_type):
    alpha.refused("INVALID_MSG", "MSG", to=beta.id, content_type=content_type)
