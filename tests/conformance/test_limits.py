import pytest

from tests.support.peers import assert_fields, bodies, ids
from tests.support.samples import attachment, b64

MIB = 1 << 20


@pytest.mark.parametrize("character", ["x", "\x01", "\U0001f680"], ids=ascii)
def test_a_body_may_have_a_mebibyte_however_it_is_escaped(alpha, beta, character):
    largest = character * (MIB // len(character.encode()))
    alpha.refused("MESSAGE_TOO_LARGE", "MSG", to=beta.id, content=largest + "x")
    alpha.send(beta, largest)
    assert bodies(beta.inbox()) == [largest]


def test_the_largest_body_and_the_largest_attachment_fit_one_message(alpha, beta):
    data = bytes(range(256)) * (10 * MIB // 256)
    msg_id = alpha.send(beta, "x" * MIB, attachments=[attachment("large", data)])
    reply = beta.call("ATTACHMENT", msg_id=msg_id, index=0, offset=len(data) - 3)
    assert_fields(reply, size=len(data), data=b64(data[-3:]))


@pytest.mark.own_hub
def test_the_size_limits_are_settings(door):
    door.hub.configure({"limits.message_bytes": 2000, "limits.attachment_bytes": 3000})
    agent = door.agent()
    assert agent.welcome["limits"] == {"message_bytes": 2000, "attachment_bytes": 3000}

    def messages(extra):
        halves = [attachment("a", b"a" * 1500), attachment("b", b"b" * (1500 + extra))]
        yield {"content": "x" * (2000 + extra)}
        yield {"content": "[]".ljust(2000 + extra), "content_type": "json"}
        yield {"content": b64(bytes(2000 + extra)), "content_type": "bytes"}
        yield {"content": "", "attachments": halves}

    for fields in messages(extra=1):
        agent.refused("MESSAGE_TOO_LARGE", "MSG", to=agent.id, **fields)
    assert [agent.send(agent, **fields) for fields in messages(extra=0)] == ids(agent.inbox())


@pytest.mark.own_hub
def test_a_full_mailbox_refuses_mail_until_some_leaves_it(door, alpha, beta, gamma):
    door.hub.configure({"limits.mailbox": 3})
    sent = [alpha.send(beta, "hello", key=key) for key in "abc"]
    assert alpha.send(beta, "hello", key="c") == sent[2]
    for make_room in (
        lambda: beta.read(sent[0]),
        lambda: alpha.call("WITHDRAW", msg_id=sent[1]),
        lambda: beta.call("DELETE", msg_id=sent[2]),
    ):
        assert len(beta.inbox()) == 3
        gamma.refused("MAILBOX_FULL", "MSG", to=beta.id, content="one too many")
        make_room()
        gamma.send(beta, "fits")
    assert bodies(beta.inbox()) == ["fits"] * 3


@pytest.mark.own_hub
def test_a_full_mailbox_takes_a_replacement_and_holds_up_no_channel(door, alpha, beta, channel):
    door.hub.configure({"limits.mailbox": 1})
    alpha.send(beta, "new", replaces=alpha.send(beta, "old"))
    alpha.send(channel, "post")
    assert bodies(beta.inbox()) == ["new", "post"]


@pytest.mark.own_hub
@pytest.mark.parametrize(("replay", "expected"), [(2, ["two", "three"]), (0, [])])
def test_the_length_of_the_replay_is_a_setting(door, alpha, gamma, channel, replay, expected):
    door.hub.configure({"channels.replay": replay})
    for text in ("one", "two", "three"):
        alpha.send(channel, text)
    assert bodies(gamma.call("JOIN", channel=channel)["replay"]) == expected


PAGED = {"INBOX": {}, "HISTORY": {}, "SEARCH": {"query": "needle"}}


def test_a_page_holds_100_messages_unless_asked_and_1000_at_most(door):
    agent = door.agent(events=False)
    for rid in [agent.begin("MSG", to=agent.id, content="needle") for _ in range(1001)]:
        agent.reply(rid)
    for frame_type, fields in PAGED.items():
        for limit, length in (({}, 100), ({"limit": 1000}, 1000)):
            page = agent.call(frame_type, **fields, **limit)
            assert (len(page["messages"]), page["more"]) == (length, True)
        for limit in (0, -1, 1001):
            agent.refused("INVALID_MSG", frame_type, **fields, limit=limit)


def test_a_page_holds_about_four_mebibytes(door):
    agent = door.agent(events=False)
    sent = [agent.send(agent, "needle".ljust(MIB)) for _ in range(7)]
    for frame_type, fields in PAGED.items():
        page = agent.call(frame_type, **fields)
        assert (len(page["messages"]), page["more"]) in ((3, True), (4, True), (5, True))
    assert ids(agent.whole_inbox()) == sent
    assert agent.history()[-1]["msg_id"] == sent[-1]


def test_an_agent_is_in_at_most_200_channels(door, alpha):
    channels = [f"#{alpha.name}-{number}" for number in range(200)]
    creations = [alpha.begin("CREATE_CHANNEL", channel=channel) for channel in channels]
    assert {alpha.reply(rid)["type"] for rid in creations} == {"JOINED"}
    alpha.refused("LIMIT_REACHED", "JOIN", channel="#general")
    alpha.refused("LIMIT_REACHED", "CREATE_CHANNEL", channel=f"#{alpha.name}")
    alpha.call("JOIN", channel=channels[0])
    alpha.call("LEAVE", channel=channels[0])
    assert alpha.call("CREATE_CHANNEL", channel=f"#{alpha.name}")["channel"] == f"#{alpha.name}"


@pytest.mark.own_hub
@pytest.mark.needs("network")
def test_a_burst_past_the_rate_is_refused_request_by_request(door, beta):
    door.hub.configure({"limits.rate": 2})
    sender = door.agent(events=False)
    rids = [str(number) for number in range(200)]
    sender.write(*({"type": "MSG", "rid": rid, "to": beta.id, "content": ""} for rid in rids))
    replies = [sender.reply(rid) for rid in rids]
    acks = [reply for reply in replies if reply["type"] == "ACK"]
    assert acks[:10] == replies[:10]
    assert {reply.get("code") for reply in replies} == {None, "RATE_LIMITED"}
    refusals = [reply for reply in replies if reply["type"] == "ERROR"]
    assert all(0 < refusal["details"]["retry_after"] <= 0.5 for refusal in refusals)
    assert ids(beta.inbox(limit=200)) == ids(acks)


@pytest.mark.own_hub
@pytest.mark.needs("management")
def test_the_rate_does_not_apply_on_this_machine(door, alpha):
    door.hub.configure({"limits.rate": 1})
    rids = [alpha.begin("SET_NICK", nick=f"nick-{number}") for number in range(50)]
    assert {alpha.reply(rid)["type"] for rid in rids} == {"NICK_CHANGED"}
