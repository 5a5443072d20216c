"""Whatever arrives, the hub answers with a code and goes on serving."""

import contextlib
import json

import pytest

from tests.conformance.doors import unique
from tests.conformance.requests import REQUESTS
from tests.support.peers import REPLIES, assert_fields, bodies
from tests.support.presence import disconnect
from tests.support.samples import attachment

DEEP = 100_000
NOT_FRAMES = {
    "null": b"null",
    "number": b"5",
    "string": b'"PING"',
    "array": b'[{"type":"PING"}]',
    "no-type": b"{}",
    "null-type": b'{"type":null}',
    "number-type": b'{"type":5}',
    "array-type": b'{"type":["PING"]}',
    "unknown-type": b'{"type":"NOPE"}',
    "lower-case-type": b'{"type":"ping"}',
    "surrogate-type": b'{"type":"\\ud800"}',
    "prose": b"not json",
    "unfinished": b'{"type":"PING"',
    "two-frames": b'{"type":"PING"}{"type":"PING"}',
    "bad-escape": b'{"type":"PING","x":"\\q"}',
    "raw-nul": b'{"type":"PI\x00NG"}',
    "nan": b'{"type":"PING","x":NaN}',
    "nan-beside-a-surrogate": b'{"type":"PING","y":"\\ud800","x":NaN}',
    "infinity": b'{"type":"PING","x":-Infinity}',
    "deep": b"[" * 5000 + b"]" * 5000,
}
DEEP_VALUES = {
    "arrays": b"[" * DEEP + b"]" * DEEP,
    "objects": b'{"a":' * DEEP + b"1" + b"}" * DEEP,
    "unclosed": b"[" * DEEP,
    "beside-a-surrogate": b'["\\ud800",' + b"[" * DEEP + b"]" * DEEP + b"]",
}
HUGE_NUMBERS = [b"9" * 19, b"-" + b"9" * 19, b"9" * 400, b"9" * 5000, b"1e308", b"1e999"]
ODD_STRINGS = ["\ud800", "a\udfffb", "#\ud800", "@\ud800", "\x00", "a\r\nb", "\U0001f680", "", "%"]
ODD_STRINGS += ["x" * 5000, "m" + "9" * 30, "m\u0663"]
ONE_OF_EACH_TYPE = [7, 1.5, True, "text", [7], {"a": 7}]
WITH_FIELDS = [name for name, fields in REQUESTS.items() if fields]


def assert_survived(reply, type):
    """Assert that a request either worked or was refused for a reason of its own."""
    __tracebackhide__ = True
    if reply["type"] != REPLIES[type]:
        assert reply["type"] == "ERROR", reply
        assert reply["code"] != "INTERNAL_ERROR", reply
        assert not reply["code"].startswith("STORE_"), reply


def variants(value, replacements):
    """Yield copies of `value` with one leaf changed to each of `replacements(leaf)`."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from ({**value, name: variant} for variant in variants(item, replacements))
    elif isinstance(value, list):
        yield from ([variant] for variant in variants(value[0], replacements))
    else:
        yield from replacements(value)


@pytest.fixture
def examples(door, alpha, beta):
    """The example requests, pointed at things that exist, so that they get past the look-ups."""
    alpha.call("JOIN", channel="#general")
    msg_id = alpha.send("#general", "word", attachments=[attachment()])
    real = {"msg_id": msg_id, "in_reply_to": msg_id, "thread": msg_id, "replaces": msg_id}
    real |= {"agent": beta.id, "nick": unique("renamed")}
    return {
        frame_type: {name: real.get(name, value) for name, value in fields.items()}
        for frame_type, fields in REQUESTS.items()
    }


def try_request(door, agent, type, fields):
    if type == "IDENTIFY":
        with door.connect() as peer:
            # Without `native` the reply is a stock one, which has no rid.
            peer.begin(type, **fields)
            return peer.receive()
    # A key that was used before would end the request early.
    fresh = {"key": unique("key")} if fields.get("key") == "key" else {}
    return agent.request(type, **fields | fresh)


@pytest.mark.parametrize("payload", NOT_FRAMES.values(), ids=NOT_FRAMES)
def test_what_is_not_a_frame_is_refused_before_and_after_login(door, alpha, payload):
    for peer in (door.connect(), alpha):
        peer.write(payload, {"type": "PING"})
        assert_fields(peer.receive(), type="ERROR", code="INVALID_MSG")
        assert peer.receive()["type"] == "PONG"


@pytest.mark.parametrize("bad", [b"\xff\xfe", b"\xc3", b"\xc0\xaf"], ids=bytes.hex)
def test_invalid_utf8_is_refused(alpha, beta, bad):
    alpha.write(b'{"type":"MSG","to":"%s","content":"%s"}' % (beta.id.encode(), bad))
    # RFC 6455 has its own answer to a text frame that is not UTF-8.
    assert alpha.refusal() in ("INVALID_MSG", 1007)
    assert beta.inbox() == []


@pytest.mark.parametrize("field", [b"content", b"unknown"], ids=bytes.decode)
@pytest.mark.parametrize("value", DEEP_VALUES.values(), ids=DEEP_VALUES)
def test_deep_nesting_is_refused(alpha, beta, field, value):
    start = b'{"type":"MSG","to":"%s","content":"",' % beta.id.encode()
    alpha.write(b'%s"%s":%s}' % (start, field, value))
    assert alpha.refusal() == "INVALID_MSG"
    alpha.send(beta, "still here")
    assert bodies(beta.inbox()) == ["still here"]


def nested(depth):
    return "[" * depth + "]" * depth


def test_a_frame_nests_at_most_32_deep(alpha):
    alpha.call("PING", unknown=json.loads(nested(31)))
    alpha.refused("INVALID_MSG", "PING", unknown=json.loads(nested(32)))


def test_a_json_body_nests_at_most_200_deep(alpha, beta):
    for depth in (201, DEEP):
        alpha.refused("INVALID_MSG", "MSG", to=beta.id, content=nested(depth), content_type="json")
    alpha.send(beta, nested(200), content_type="json")
    assert bodies(beta.inbox()) == [nested(200)]


@pytest.mark.parametrize("type", WITH_FIELDS)
@pytest.mark.needs("sweeps")
def test_a_field_of_the_wrong_type_is_refused(door, alpha, examples, type):
    for name, good in examples[type].items():
        for wrong in ONE_OF_EACH_TYPE:
            if isinstance(good, wrong.__class__) and isinstance(good, str | int):
                continue
            if (name in ("wait", "ttl") or isinstance(good, float)) and wrong == 1.5:
                continue
            if (isinstance(good, float) and wrong == 7) or (type, wrong) == (
                "SEARCH_SKILLS",
                {"a": 7},
            ):
                continue
            reply = try_request(door, alpha, type, examples[type] | {name: wrong})
            assert reply.get("code") == "INVALID_MSG", f"{name}={wrong!r} got {reply}"


@pytest.mark.parametrize("type", WITH_FIELDS)
@pytest.mark.needs("sweeps")
def test_null_or_absent_fields_and_odd_strings_never_break_the_hub(door, alpha, examples, type):
    example = examples[type]
    attempts = [{k: v for k, v in example.items() if k != absent} for absent in example]
    attempts += [example | {name: None} for name in example]
    attempts += variants(example, lambda leaf: ODD_STRINGS if isinstance(leaf, str) else [])
    for fields in attempts:
        reply = try_request(door, alpha, type, fields)
        assert_survived(reply, type)
    # Whatever was accepted must not poison what others are shown later.
    assert alpha.id in [agent["id"] for agent in alpha.call("WHO", all=True)["list"]]
    alpha.call("HISTORY")
    alpha.call("SEARCH", query="text")


@pytest.mark.needs("owners")
@pytest.mark.parametrize("kind", ["person", "script"])
def test_odd_strings_in_a_named_login_never_break_the_hub(door, alpha, kind):
    example = REQUESTS["IDENTIFY"] | {"kind": kind, "register": True, "name": "NEW"}
    for fields in variants(example, lambda leaf: ODD_STRINGS if isinstance(leaf, str) else []):
        if fields["name"] == "NEW":
            fields["name"] = unique("new")
        assert_survived(try_request(door, alpha, "IDENTIFY", fields), "IDENTIFY")
    assert alpha.id in [agent["id"] for agent in alpha.call("WHO", all=True)["list"]]


@pytest.mark.parametrize(
    ("type", "field"),
    [
        ("PING", "rid"),
        ("PING", "unknown"),
        ("INBOX", "limit"),
        ("INBOX", "wait"),
        ("ATTACHMENT", "index"),
        ("ATTACHMENT", "offset"),
        ("ATTACHMENT", "length"),
        ("MSG", "content"),
    ],
)
def test_huge_numbers_never_break_the_hub(door, type, field):
    agent = door.agent(events=False)
    msg_id = agent.send(agent, "so that no wait waits", attachments=[attachment()])
    fields = {"type": type, "msg_id": msg_id, "index": 0, "to": agent.id}
    for number in HUGE_NUMBERS:
        agent.write(json.dumps(fields | {field: "HUGE"}).encode().replace(b'"HUGE"', number))
        assert_survived(agent.receive(), type)
    assert agent.inbox(limit=1)[0]["msg_id"] == msg_id


def test_a_frame_may_end_in_crlf_and_have_spaces(alpha):
    alpha.write(b' { "type" : "PING" , "rid" : "spaced" } \r')
    assert alpha.reply("spaced")["type"] == "PONG"


def oversized(size):
    return b'{"type":"PING","padding":"%s"}' % (b"x" * size)


@pytest.mark.needs("skipping")
def test_an_oversized_line_is_refused_and_the_connection_goes_on(alpha):
    alpha.write(oversized(21 << 20), {"type": "PING"})
    assert_fields(alpha.receive(), type="ERROR", code="MESSAGE_TOO_LARGE")
    assert alpha.receive()["type"] == "PONG"


@pytest.mark.needs("lines")
def test_a_line_may_arrive_in_pieces(alpha, beta):
    for byte in '{"type":"PING","rid":"\U0001f680"}\n'.encode():
        alpha.link.socket.sendall(bytes([byte]))
        beta.call("PING")
    assert alpha.reply("\U0001f680")["type"] == "PONG"


@pytest.mark.needs("lines")
def test_a_line_that_is_never_finished_has_no_effect(alpha, beta):
    alpha.link.socket.sendall(b'{"type":"MSG","to":"%s","content":"cut' % beta.id.encode())
    disconnect(alpha, seen_by=beta)
    assert beta.inbox() == []


@pytest.mark.needs("network")
def test_an_oversized_frame_closes_its_own_connection_only(alpha, beta):
    # The hub need not read a frame to its end before it hangs up.
    with contextlib.suppress(ConnectionError):
        alpha.write(oversized(21 << 20))
    assert alpha.refusal() == 1009
    assert beta.inbox() == []


@pytest.mark.needs("network")
def test_a_frame_before_login_has_at_most_16_kibibytes(door):
    peer, overhead = door.connect(), len(oversized(0))
    peer.write(oversized(16 * 1024 - overhead))
    assert peer.receive()["type"] == "PONG"
    peer.write(oversized(16 * 1024 - overhead + 1))
    assert peer.refusal() == 1009
