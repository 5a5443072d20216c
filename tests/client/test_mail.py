import hashlib
import math
import os
from datetime import datetime

import pytest

from hubbub.client.operations import reading
from hubbub.protocol import limits
from tests.client.checks import bodies, fails
from tests.support.waiting import PATIENCE


def test_a_message_goes_from_queued_to_answered(alpha, beta):
    sent = alpha.send("beta", "hello")
    assert (sent.state, sent.to, sent.duplicate) == ("queued", "beta", False)
    (message,) = beta.inbox().messages
    assert (message.id, message.sender, message.sender_id) == (sent.id, "alpha", alpha.me.id)
    assert (message.to, message.thread, message.read_by) == ("beta", sent.id, None)
    assert beta.inbox().unread == 1
    assert alpha.show(sent.id).state == "delivered"
    assert beta.mark_read(message) == 0
    assert alpha.show(sent.id).read_by == ("beta",)
    beta.reply(message, "hi")
    assert alpha.show(message).state == "answered"
    assert alpha.inbox().messages[0].reply_to == sent.id


def test_bodies_arrive_unchanged(alpha, beta):
    odd = "\ud800 \x00 \r\n \u2028 e\u0301 \U0001f600"
    cases = [
        (odd, None, odd, "text"),
        ("", None, "", "text"),
        (bytes(range(256)), None, bytes(range(256)), "bytes"),
        ({"é": [1]}, None, '{"é": [1]}', "json"),
        ("[1.0,  2]", "json", "[1.0,  2]", "json"),
        ("é".encode(), "text", "é", "text"),
        ("é", "bytes", "é".encode(), "bytes"),
    ]
    for body, given_type, _, _ in cases:
        alpha.send("beta", body, type=given_type)
    messages = beta.inbox().messages
    assert [(message.body, message.type) for message in messages] == [case[2:] for case in cases]
    assert messages[3].json() == {"é": [1]}
    with fails("INVALID_MSG"):
        messages[0].json()


def test_results_give_the_command_lines_json(alpha, beta):
    sent = alpha.send("beta", b"\xff", attach=("a.txt", b"abc"), urgent=True)
    inbox = beta.inbox()
    (message,) = inbox.to_json()["messages"]
    sent_at = datetime.strptime(message.pop("sent_at"), "%Y-%m-%dT%H:%M:%S.%f%z")
    assert sent_at == inbox.messages[0].sent_at
    assert message.pop("state") in ("queued", "delivered")
    assert message == {
        "id": sent.id,
        "from": "alpha",
        "from_id": alpha.me.id,
        "from_kind": "script",
        "to": "beta",
        "to_id": beta.me.id,
        "body": "/w==",
        "type": "bytes",
        "reply_to": None,
        "replaces": None,
        "thread": sent.id,
        "urgent": True,
        "question": False,
        "mentions": [],
        "attachments": [{"name": "a.txt", "size": 3, "sha256": hashlib.sha256(b"abc").hexdigest()}],
    }
    assert alpha.show(sent.id).to_json()["read_by"] == []
    assert list(sent.to_json()) == ["id", "state", "to", "presence", "duplicate", "note"]


def test_bad_arguments_are_refused_and_the_client_goes_on(alpha, beta):
    for body, options in [
        (7, {}),
        ({"a": {1}}, {}),
        ([math.nan], {}),
        (b"\xff", {"type": "text"}),
        ("a", {"type": "html"}),
        ("a", {"key": object()}),
        ("a", {"attach": [7]}),
        ("a", {"attach": [("a", b"")] * (limits.ATTACHMENTS + 1)}),
    ]:
        with fails("INVALID_MSG"):
            alpha.send("beta", body, **options)
    with fails("INVALID_MSG"):
        beta.inbox(limit=0)
    with fails("RECIPIENT_NOT_FOUND", "beta"):
        alpha.send("betta", "a")
    with fails("FILE_ERROR", "absent"):
        alpha.send("beta", "a", attach="absent")
    assert beta.inbox().unread == 0


def test_sizes_are_checked_before_anything_is_sent(hub, script, relay, tmp_path):
    hub.configure({"limits.message_bytes": 2000, "limits.attachment_bytes": 4000})
    alpha = script("alpha", home=relay.home)
    huge = tmp_path / "huge"
    huge.touch()
    os.truncate(huge, 2**36)
    for to, body, attach in [
        ("alpha", "é" * 1001, ()),
        ("alpha", "", huge),
        ("alpha", "", "/dev/zero"),
        ("alpha", "", [("a", bytes(2000)), ("b", bytes(2001))]),
        ("a" * 100_000, "", ()),
    ]:
        with fails("MESSAGE_TOO_LARGE"):
            alpha.send(to, body, attach=attach)
    assert relay.seen("MSG") == []
    assert alpha.send("alpha", "\x01" * 2000, attach=("a", bytes(4000))).id


def test_attachments_come_back_exact_in_parts(alpha, beta, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "PAGE_BYTES", 100_000)
    data = os.urandom(250_000)
    (tmp_path / "big.bin").write_bytes(data)
    sent = alpha.send("beta", "files", attach=[tmp_path / "big.bin", ("empty", b"")])
    assert beta.attachment(sent.id, "big.bin") == data
    assert beta.attachment(beta.show(sent.id), 1) == b""
    for which in ("other", 2):
        with fails("MESSAGE_NOT_FOUND", "big.bin, empty"):
            beta.attachment(sent.id, which)


@pytest.mark.parametrize("data", ["eHl6", ""])
def test_an_attachment_that_fails_its_hash_is_refused(script, relay, data):
    alpha = script("alpha", home=relay.home)
    sent = alpha.send("alpha", "", attach=("a", b"abc"))
    relay.alter("ATTACHMENT", data=data)
    with fails("STORE_DAMAGED"):
        alpha.attachment(sent.id)


def test_a_key_makes_a_retry_take_effect_once(alpha, beta):
    first, again = (alpha.send("beta", "once", key="k") for _ in range(2))
    assert (again.id, again.duplicate) == (first.id, True)
    assert beta.inbox().unread == 1


def test_withdraw_replace_and_delete(alpha, beta):
    alpha.withdraw(alpha.send("beta", "oops"))
    draft = alpha.send("beta", "draft")
    final = alpha.send("beta", "final", replaces=draft.id)
    assert [(m.body, m.replaces) for m in beta.inbox().messages] == [("final", draft.id)]
    beta.mark_read(final.id)
    with fails("ALREADY_READ"):
        alpha.withdraw(final.id)
    beta.delete(final.id)
    with fails("MESSAGE_NOT_FOUND"):
        beta.delete(final.id)


@pytest.mark.parametrize("pattern", ["oooooooo", "ooooUooo", "oUoUoUoo", "oUoUUoUUoUoUU", "UUUUU"])
def test_the_inbox_pages_by_itself_with_urgent_mail_first(alpha, beta, monkeypatch, pattern):
    monkeypatch.setattr(limits, "PAGE_MESSAGES", 3)
    sent = [(mark, alpha.send("beta", mark, urgent=mark == "U").id) for mark in pattern]
    expected = [identifier for _, identifier in sorted(sent, key=lambda pair: pair[0])]
    for limit in (None, 1, 4, 7):
        inbox = beta.inbox(limit=limit)
        assert [message.id for message in inbox.messages] == expected[:limit]
        assert inbox.unread == len(pattern)


def test_the_inbox_stops_at_its_bound_in_bytes(alpha, beta, monkeypatch):
    monkeypatch.setattr(limits, "PAGE_MESSAGES", 2)
    monkeypatch.setattr(reading, "RESULT_BYTES", 300)
    for _ in range(6):
        alpha.send("beta", "x" * 100)
    inbox = beta.inbox()
    assert (len(inbox.messages), inbox.unread) == (4, 6)


def test_many_ids_are_marked_in_several_frames(script, relay):
    alpha = script("alpha", home=relay.home)
    sent = alpha.send("alpha", "note")
    assert alpha.mark_read() == 1
    assert alpha.mark_read(*[f"m{number}" for number in range(5000, 6500)], sent.id) == 0
    assert max(len(request["msg_ids"]) for request in relay.seen("READ")) == 1000


def test_waiting_ends_with_mail_or_with_nothing(alpha, script, relay, meanwhile):
    beta = script("beta", home=relay.home)
    waiting = meanwhile(beta.inbox, wait=math.inf)
    relay.wait_for("INBOX")
    alpha.send("beta", "wake up")
    assert bodies(waiting.result(PATIENCE).messages) == ["wake up"]
    assert alpha.inbox(wait=0.05).messages == []


def test_a_reply_that_comes_early_does_not_end_the_wait(script, relay):
    alpha = script("alpha", home=relay.home)
    alpha.send("alpha", "note")
    relay.alter("INBOX", messages=[])
    assert bodies(alpha.inbox(wait=PATIENCE).messages) == ["note"]


def test_history_and_search_page_by_themselves(alpha, beta, monkeypatch):
    monkeypatch.setattr(limits, "PAGE_MESSAGES", 2)
    words = [f"build {number}" for number in range(5)]
    sent = [alpha.send("beta", text) for text in words]
    beta.reply(sent[1].id, "done")
    alpha.send("alpha", "a note")
    assert bodies(alpha.history("beta", limit=None)) == [*words, "done"]
    assert bodies(alpha.history(before=sent[4].id, limit=3)) == words[1:4]
    assert bodies(alpha.history(thread=sent[1].id)) == ["build 1", "done"]
    assert bodies(beta.search("BUILD")) == words[::-1]
    assert bodies(beta.search("bui*", before=sent[2].id, limit=1)) == ["build 1"]
