import hashlib
import random

import pytest

from tests.support.peers import assert_fields
from tests.support.samples import NO_SUCH_MESSAGE, attachment, b64

FILES = {"all.bin": bytes(range(256)) * 40, "empty": b"", "caf\u00e9 \U0001f680.txt": b"a\r\n\x00"}


def described(name, data):
    return {"name": name, "size": len(data), "sha256": hashlib.sha256(data).hexdigest()}


def test_attachments_are_listed_in_order_and_come_back_byte_for_byte(alpha, beta):
    msg_id = alpha.send(beta, "files", attachments=[attachment(*file) for file in FILES.items()])
    for [message] in (beta.events("MSG"), beta.inbox()):
        assert message["attachments"] == [described(*file) for file in FILES.items()]
    for index, (name, data) in enumerate(FILES.items()):
        reply = beta.call("ATTACHMENT", msg_id=msg_id, index=index)
        assert_fields(reply, **described(name, data), data=b64(data))


@pytest.mark.parametrize(
    ("part", "data"),
    [
        ({"offset": 2, "length": 3}, b"234"),
        ({"offset": 7}, b"789"),
        ({"length": 2}, b"01"),
        ({"offset": 8, "length": 100}, b"89"),
        ({"offset": 10}, b""),
        ({"offset": 11}, b""),
    ],
    ids=str,
)
def test_an_attachment_can_be_fetched_in_parts(alpha, beta, part, data):
    msg_id = alpha.send(beta, "", attachments=[attachment("digits", b"0123456789")])
    reply = beta.call("ATTACHMENT", msg_id=msg_id, index=0, **part)
    assert_fields(reply, **described("digits", b"0123456789"), data=b64(data))


def test_only_those_who_see_the_message_get_its_attachments(alpha, beta, gamma, channel):
    for to in (beta, channel):
        msg_id = alpha.send(to, "", attachments=[attachment()])
        for reader in (alpha, beta):
            assert reader.call("ATTACHMENT", msg_id=msg_id, index=0)["data"] == b64(b"notes")
        gamma.refused("MESSAGE_NOT_FOUND", "ATTACHMENT", msg_id=msg_id, index=0)


def test_an_attachment_that_does_not_exist_is_refused(alpha, beta):
    msg_id = alpha.send(beta, "", attachments=[attachment()])
    beta.refused("MESSAGE_NOT_FOUND", "ATTACHMENT", msg_id=msg_id, index=1)
    beta.refused("MESSAGE_NOT_FOUND", "ATTACHMENT", msg_id=NO_SUCH_MESSAGE, index=0)
    beta.refused("INVALID_MSG", "ATTACHMENT", msg_id=msg_id, index=-1)
    beta.refused("INVALID_MSG", "ATTACHMENT", msg_id=msg_id, index=0, offset=-1)


@pytest.mark.parametrize(
    "bad",
    [
        {"name": "a"},
        {"data": ""},
        {"name": "a", "data": "!"},
        *(attachment(name) for name in ("", "..", "../a", "a\\b", "a\nb", "a" * 256)),
    ],
    ids=lambda bad: ascii(bad)[:30],
)
def test_one_bad_attachment_refuses_the_whole_message(alpha, beta, bad):
    alpha.refused("INVALID_MSG", "MSG", to=beta.id, content="", attachments=[attachment(), bad])
    assert beta.inbox() == []


def test_a_message_has_at_most_32_attachments(alpha, beta):
    files = [attachment(f"file-{number}") for number in range(33)]
    alpha.refused("INVALID_MSG", "MSG", to=beta.id, content="", attachments=files)
    assert len(beta.show(alpha.send(beta, "", attachments=files[:32]))["attachments"]) == 32


def test_deleting_one_message_keeps_the_attachment_that_another_shares(alpha, beta):
    first, second = (alpha.send(beta, "", attachments=[attachment(n, b"same")]) for n in "ab")
    beta.call("DELETE", msg_id=first)
    alpha.call("DELETE", msg_id=first)
    assert_fields(beta.call("ATTACHMENT", msg_id=second, index=0), name="b", data=b64(b"same"))


@pytest.mark.own_hub
def test_the_same_bytes_are_stored_once(door, alpha, beta):
    data = random.Random(1).randbytes(1 << 20)
    for copy in range(6):
        alpha.send(beta, "", attachments=[attachment(f"copy-{copy}", data)])
    door.hub.stop()
    assert len(data) < door.hub.store_bytes() < 2 * len(data)
