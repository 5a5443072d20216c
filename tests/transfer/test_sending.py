"""Transfers between two of hubbub's own clients."""

import asyncio
import os
import threading
from pathlib import Path

import pytest

from hubbub import AsyncClient, Client
from hubbub.client.transfer import bounds
from tests.client.awaited import Awaited
from tests.support.refusals import code_of
from tests.support.waiting import PATIENCE, eventually


def write(files):
    for name, data in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(data)
    return files


def tree(folder):
    found = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


@pytest.fixture
def offered(ann, ben, meanwhile):
    """Ann's call that offers `a.txt` to Ben, and the offer's id."""
    write({"a.txt": b"new"})
    sending = meanwhile(ann.send_files, ben.me, "a.txt", timeout=PATIENCE)
    return sending, eventually(ben.offers)[0].id


@pytest.mark.parametrize("kind", [Client, Awaited])
def test_files_and_folders_arrive_exactly_and_leave_no_mail(agent, meanwhile, kind):
    ann, ben = agent("ann", kind), agent("ben", kind)
    files = {"d/big": os.urandom(1_200_000), "d/e/🚀": "🚀é\n".encode() * 99_999, "END x": b""}
    write(files | {"secret": b"key"})
    os.mkdir("d/empty")
    os.symlink("../secret", "d/link")
    up, down = [], []
    sending = meanwhile(
        ann.send_files, ben.me, ["d/", Path("END x")], progress=lambda *p: up.append(p)
    )
    ben.mark_read(ben.inbox(wait=PATIENCE))
    (offer,) = agent("ben", kind).offers()
    received = ben.receive_files(offer.id, "in", progress=lambda *p: down.append(p))
    sent = sending.result()
    assert tree("in") == files
    assert sent.files == received.files == offer.files
    assert sent.skipped == ("d/empty", "d/link")
    assert up[-1] == down[-1] == (offer.size, offer.size) != down[0]
    assert [*ann.inbox(), *ben.inbox(), *ben.offers()] == []
    assert code_of(ben.receive_files, offer.id, "again") == "OFFER_NOT_FOUND"


def test_the_full_size_can_be_sent_and_one_byte_more_cannot(ann, ben, meanwhile):
    write({"full": b"", "one": b"1"})
    os.truncate("full", bounds.FILE_BYTES)
    assert code_of(ann.send_files, ben.me, ["full", "one"]) == "MESSAGE_TOO_LARGE"
    sending = meanwhile(ann.send_files, ben.me, "full")
    ben.receive_files(eventually(ben.offers)[0].id, "in")
    assert sending.result().size == os.path.getsize("in/full") == bounds.FILE_BYTES
    os.unlink("in/full")


def test_an_offer_of_many_files_lists_only_the_first(ann, ben, meanwhile):
    files = write({f"d/{number:060}": b"x\n" for number in range(200)})
    sending = meanwhile(ann.send_files, ben.me, "d")
    (offer,) = eventually(ben.offers)
    assert len(offer.files) < offer.file_count == 200
    ben.receive_files(offer.id, "in")
    sending.result()
    assert tree("in") == files


def test_what_cannot_be_sent_is_refused_before_any_offer(ann, ben):
    write({"a/same": b"1", "b/same": b"2", "line\nbreak": b""})
    os.mkdir("empty")
    for code, to, paths in [
        ("FILE_ERROR", ben.me, "missing"),
        ("FILE_ERROR", ben.me, ["a/same", "b/same"]),
        ("FILE_ERROR", ben.me, "line\nbreak"),
        ("INVALID_MSG", ben.me, "empty"),
        ("INVALID_MSG", ben.me, 7),
        ("INVALID_MSG", "#general", "a"),
        ("RECIPIENT_NOT_FOUND", "nobody", "a"),
    ]:
        assert code_of(ann.send_files, to, paths) == code
    assert not ben.inbox()


def test_a_rejection_reaches_the_sender(ben, offered):
    sending, tid = offered
    ben.reject_files(tid)
    assert code_of(sending.result) == "OFFER_REJECTED"
    assert [*ben.offers(), *ben.inbox()] == []


def test_an_unanswered_offer_is_withdrawn(ann, ben):
    write({"a": b""})
    assert code_of(ann.send_files, ben.me, "a", timeout=0) == "OFFER_EXPIRED"
    assert [*ben.offers(), *ben.inbox()] == []


def test_an_old_offer_cannot_be_received(ben, offered, monkeypatch):
    sending, tid = offered
    with monkeypatch.context() as later:
        later.setattr(bounds, "OFFER_SECONDS", 0)
        assert ben.offers() == []
        assert code_of(ben.receive_files, tid, "in") == "OFFER_NOT_FOUND"
    ben.receive_files(tid, "in")
    sending.result()


def test_weakness_19_nothing_is_overwritten_unasked_or_through_a_link(ben, offered):
    sending, tid = offered
    write({"outside": b"kept"})
    os.makedirs("folder/a.txt")
    os.mkdir("in")
    os.symlink("../outside", "in/a.txt")
    assert code_of(ben.receive_files, tid, "in") == "FILE_ERROR"
    assert code_of(ben.receive_files, tid, "folder", overwrite=True) == "FILE_ERROR"
    assert code_of(ben.receive_files, tid, "outside/in") == "FILE_ERROR"
    ben.receive_files(tid, "in", overwrite=True)
    sending.result()
    assert (tree("in"), Path("outside").read_bytes()) == ({"a.txt": b"new"}, b"kept")


def test_a_second_process_cannot_take_a_transfer_over(agent, ben, offered):
    sending, tid = offered
    other, codes = agent("ben"), []
    ben.receive_files(tid, "in", progress=lambda *_: codes.append(code_of(other.reject_files, tid)))
    sending.result()
    assert codes == ["OFFER_NOT_FOUND"]


def test_a_sender_that_stops_fails_the_receiver(ann, ben, meanwhile):
    write({"a": os.urandom(600_000)})
    sending = meanwhile(ann.send_files, ben.me, "a", progress=lambda done, _: done and 1 / 0)
    assert code_of(ben.receive_files, eventually(ben.offers)[0].id, "in") == "TRANSFER_FAILED"
    assert isinstance(sending.exception(), ZeroDivisionError)
    assert not os.path.exists("in")


def test_a_receiver_that_stops_fails_the_sender(ben, offered):
    sending, tid = offered
    with pytest.raises(ZeroDivisionError):
        ben.receive_files(tid, "in", progress=lambda *_: 1 / 0)
    assert code_of(sending.result) == "TRANSFER_FAILED"


def test_one_async_client_can_be_both_ends(common_hub):
    files = write({"a": os.urandom(2_000_000)})

    async def main():
        async with AsyncClient("both", register=True, home=common_hub.home) as client:
            sending = asyncio.create_task(client.send_files("both", "a"))
            tid = (await client.inbox(wait=PATIENCE))[0].json()["tid"]
            await asyncio.gather(client.receive_files(tid, "in"), sending)

    asyncio.run(main())
    assert tree("in") == files


def test_a_network_door_with_tight_limits_is_waited_out(hub, meanwhile):
    hub.configure({"limits.message_bytes": 1000, "limits.rate": 40})
    files = write({"a": b'"\\\n' * 70_000})
    with Client("ann", guest=True, url=hub.url) as ann, Client("ben", register=True) as ben:
        sending = meanwhile(ann.send_files, "ben", "a")
        (offer,) = eventually(ben.offers)
        assert offer.chunks > 40 * 5
        ben.receive_files(offer.id, "in")
        sending.result()
    assert tree("in") == files


def test_an_offer_outlasts_the_hub_but_a_transfer_under_way_fails(hub, meanwhile):
    write({"a": os.urandom(600_000)})
    halfway, hub_is_gone = threading.Event(), threading.Event()

    def wait_halfway(done, _):
        if done:
            halfway.set()
            hub_is_gone.wait(PATIENCE)

    with Client("ann", register=True) as ann, Client("ben", register=True) as ben:
        sending = meanwhile(ann.send_files, "ben", "a", progress=wait_halfway)
        ben.inbox(wait=PATIENCE)
        hub.stop(restart=True)
        receiving = meanwhile(ben.receive_files, eventually(ben.offers)[0].id, "in")
        assert halfway.wait(PATIENCE)
        hub.manage("HUB_STOP", restart=True)
        assert code_of(receiving.result) in ("CONNECTION_LOST", "TRANSFER_FAILED")
        hub_is_gone.set()
        assert code_of(sending.result) in ("CONNECTION_LOST", "TRANSFER_FAILED")
    assert not os.path.exists("in")
