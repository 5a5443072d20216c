"""Posts: read positions, states and mentions."""

import random

import pytest

from tests.conformance.doors import unique
from tests.support.peers import assert_fields, ids
from tests.support.samples import b64


@pytest.fixture
def channel(door, alpha, beta, gamma):
    return door.channel(alpha, beta, gamma)


def test_a_post_reaches_every_other_member_under_one_id(alpha, beta, gamma, channel):
    ack = alpha.call("MSG", to=channel, content="hello")
    assert_fields(ack, to=channel, presence=None, state="queued")
    for member in (beta, gamma):
        [message] = member.inbox()
        assert_fields(message, msg_id=ack["msg_id"], to=channel, to_name=channel, content="hello")
    assert_fields(alpha.call("INBOX"), messages=[], unread=0)


def test_each_member_has_its_own_read_position(alpha, beta, gamma, channel):
    sent = [alpha.send(channel, "hello") for _ in range(3)]
    assert beta.read(sent[1]) == 1
    assert (ids(beta.inbox()), ids(gamma.inbox())) == (sent[2:], sent)


def test_a_read_position_only_moves_forward(alpha, beta, channel):
    first, second = alpha.send(channel, "one"), alpha.send(channel, "two")
    assert beta.read(second, first) == beta.read(first) == 0


def test_a_read_position_belongs_to_one_channel(door, alpha, beta, channel):
    elsewhere = [alpha.send(door.channel(alpha, beta), "other channel"), alpha.send(beta, "direct")]
    beta.read(alpha.send(channel, "here"))
    assert ids(beta.inbox()) == elsewhere


def test_posting_marks_nothing_read(alpha, beta, channel):
    unread = alpha.send(channel, "one")
    beta.send(channel, "two")
    assert ids(beta.inbox()) == [unread]


def test_reading_ones_own_post_is_ignored(alpha, beta, channel):
    alpha.send(channel, "one")
    assert beta.read(beta.send(channel, "two")) == 1


def test_a_post_has_the_furthest_state_that_another_member_gave_it(alpha, beta, gamma, channel):
    msg_id = alpha.send(channel, "hello")
    alpha.inbox()
    alpha.read(msg_id)
    assert alpha.state(msg_id) == "queued"
    beta.inbox()
    assert alpha.state(msg_id) == "delivered"
    beta.read(msg_id)
    gamma.inbox()
    assert_fields(alpha.call("SHOW", msg_id=msg_id), state="read", read_by=[beta.name])
    gamma.call("MSG", in_reply_to=msg_id, content="hi")
    shown = alpha.call("SHOW", msg_id=msg_id)
    assert (shown["state"], sorted(shown["read_by"])) == ("answered", [beta.name, gamma.name])
    assert [event["state"] for event in alpha.events("RECEIPT")] == [
        "delivered",
        "read",
        "answered",
    ]


def test_reading_past_a_post_reads_it(alpha, beta, channel):
    first, second = alpha.send(channel, "one"), alpha.send(channel, "two")
    beta.read(second)
    assert alpha.state(first) == "read"
    alpha.refused("ALREADY_READ", "WITHDRAW", msg_id=first)


def test_a_post_stays_read_after_its_reader_leaves(alpha, beta, channel):
    msg_id = alpha.send(channel, "hello")
    beta.read(msg_id)
    beta.call("LEAVE", channel=channel)
    assert alpha.state(msg_id) == "read"


def test_a_later_member_has_not_read_an_earlier_post(door, alpha, channel):
    msg_id = alpha.send(channel, "hello")
    latecomer = door.agent()
    latecomer.call("JOIN", channel=channel)
    latecomer.read(alpha.send(channel, "welcome"))
    assert alpha.call("SHOW", msg_id=msg_id)["read_by"] == []


@pytest.mark.parametrize(
    ("text", "mentioned"),
    [
        ("@{name}", True),
        ("(@{name}), and @{name}: look", True),
        ("hello @{upper}.", True),
        ("{name}", False),
        ("@{name}x", False),
        ("me@{name}.org", False),
    ],
)
def test_a_mention_is_a_members_name_after_an_at_sign(door, alpha, channel, text, mentioned):
    member = door.hub.script(unique("member"))
    member.call("JOIN", channel=channel)
    alpha.send(channel, text.format(name=member.name, upper=member.name.upper()))
    assert member.inbox()[0]["mentions"] == ([member.name] if mentioned else [])


def test_only_members_of_a_channel_are_mentioned(door, alpha, channel):
    outsider = door.hub.script(unique("outsider"))
    for to in (channel, outsider):
        assert alpha.show(alpha.send(to, f"@{outsider.name} @nobody"))["mentions"] == []


@pytest.mark.own_hub
def test_a_post_is_stored_once_however_many_read_it(door, alpha):
    readers, data = [door.agent() for _ in range(8)], random.Random(1).randbytes(1 << 20)
    msg_id = alpha.send(door.channel(alpha, *readers), b64(data), content_type="bytes")
    assert all(ids(reader.inbox()) == [msg_id] for reader in readers)
    door.hub.stop()
    assert len(data) < door.hub.store_bytes() < 2 * len(data)
