"""FILE_CHUNK and TRANSFER, as frames."""

import json
from contextlib import closing

import pytest

from hubbub.protocol import limits
from hubbub.protocol.file_frames import Transfer
from tests.core.driver import Core
from tests.support.peers import assert_fields


@pytest.fixture
def script(common_hub, scratch):
    yield lambda name, **fields: common_hub.script(f"{name}-{scratch.name}", **fields)
    common_hub.disconnect_peers()


def end(side, peer, tid="t1", action="open"):
    return {"action": action, "side": side, "peer": peer.id, "tid": tid}


def step(kind, tid="t1", **fields):
    return json.dumps({"_ft": kind, "tid": tid, **fields})


def test_a_stock_chunk_reaches_only_its_target_unchanged(common_hub, script):
    sender, receiver = common_hub.stock("a"), common_hub.stock("b")
    assert sender.exchange("FILE_CHUNK", to=receiver.id, content="half \ud83d") == []
    (chunk,) = receiver.frames()
    del chunk["ts"]
    assert chunk == {
        "type": "FILE_CHUNK",
        "from": sender.id,
        "to": receiver.id,
        "content": "half \ud83d",
    }
    for code, to, size in [
        ("INVALID_MSG", "#general", 1),
        ("INVALID_MSG", "b", 1),
        ("INVALID_MSG", receiver.id, 2_097_153),
        ("AGENT_NOT_FOUND", "@nobody", 1),
    ]:
        sender.refused(code, "FILE_CHUNK", to=to, content="x" * size)


def test_only_the_session_that_opened_the_transfer_gets_its_chunks(script):
    ann, ben, resident = script("ann"), script("ben"), script("ben", events=True)
    ann.refused("PARTNER_ABSENT", "FILE_CHUNK", to=ben.id, content=step("chunk"))
    ben.call("TRANSFER", **end("receive", ann))
    resident.refused("TRANSFER_BUSY", "TRANSFER", **end("receive", ann))
    ann.call("FILE_CHUNK", to=ben.id, content=step("chunk"))
    ann.refused("PARTNER_ABSENT", "FILE_CHUNK", to=ben.id, content=step("chunk", "other"))
    (chunk,) = ben.events()
    assert_fields(chunk, type="FILE_CHUNK", content=step("chunk"), tid="t1")
    assert resident.events("FILE_CHUNK") == ben.history() == []
    ben.call("TRANSFER", **end("receive", ann, action="close"))
    ann.refused("PARTNER_ABSENT", "FILE_CHUNK", to=ben.id, content=step("chunk"))


def test_a_step_that_is_waited_for_skips_the_inbox(script):
    ann, ben = script("ann"), script("ben")
    assert not ann.call("TRANSFER", **end("send", ben))["peer_open"]
    assert ben.call("TRANSFER", **end("receive", ann, action="look"))["peer_open"]
    assert ben.state(ben.send(ann, step("accept"))) == "read"
    stray = ben.send(ann, step("accept", "other"))
    assert [event["content"] for event in ann.events("FILE_STEP")] == [step("accept")]
    assert [message["msg_id"] for message in ann.inbox()] == [stray]


def test_a_connection_has_only_so_many_transfers(script):
    ann = script("ann")
    for number in range(limits.TRANSFERS):
        ann.call("TRANSFER", **end("send", ann, f"t{number}"))
    ann.refused("LIMIT_REACHED", "TRANSFER", **end("send", ann, "more"))


def test_a_receiver_that_does_not_read_slows_the_sender_and_is_kept(script, meanwhile):
    ann, ben, observer = script("ann"), script("ben"), script("observer")
    ben.call("TRANSFER", **end("receive", ann))
    content = step("chunk", data="x" * 2_000_000)
    ann.call("FILE_CHUNK", to=ben.id, content=content)
    behind = ann.begin("MSG", to=observer.id, content="after the chunk")
    assert observer.inbox(wait=0.2) == []
    rest = meanwhile(lambda: [ann.call("FILE_CHUNK", to=ben.id, content=content) for _ in range(9)])
    assert all(ben.next_event("FILE_CHUNK")["content"] == content for _ in range(10))
    rest.result()
    assert ann.reply(behind)["type"] == "ACK"


def test_many_senders_cannot_pile_chunks_up_and_go_on_when_the_receiver_leaves(script):
    senders, ben = [script("ann") for _ in range(10)], script("ben")
    ben.call("TRANSFER", **end("receive", senders[0]))
    content = step("chunk", data="x" * 2_000_000)
    replies = [each.request("FILE_CHUNK", to=ben.id, content=content) for each in senders]
    assert [reply.get("code") for reply in replies] == [None] * 9 + ["RATE_LIMITED"]
    ben.close()
    senders[0].refused("PARTNER_ABSENT", "FILE_CHUNK", to=ben.id, content=step("chunk"))


def test_an_end_lapses_unless_it_is_renewed(tmp_path):
    with closing(Core(tmp_path / "hub.db")) as core:
        ann, ben = core.login("ann"), core.login("ben")
        core.call(ann, Transfer("open", "send", "ben", "t1"))

        def sender_waits():
            return core.call(ben, Transfer("look", "receive", "ann", "t1"))["peer_open"]

        core.wait(29)
        core.call(ann, Transfer("renew", "send", "ben", "t1"))
        core.wait(29)
        assert sender_waits()
        core.wait(1)
        assert not sender_waits()
