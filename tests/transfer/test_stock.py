"""Transfers with an agentchat client, which may break any rule."""

import hashlib
import json
import os
from base64 import b64decode
from pathlib import Path

import pytest

from hubbub.client.transfer import bounds
from tests.support.waiting import eventually
from tests.transfer.stock_end import TID, StockSender, archive_of
from tests.transfer.test_sending import code_of, tree, write

ARCHIVE = archive_of(("a.txt", "text"))


@pytest.fixture
def stock(common_hub, ben):
    return StockSender(common_hub, ben)


def test_the_recorded_sender_gets_the_recorded_answers(shared, stock, ben, meanwhile):
    folder = shared / "vectors/agentchat"
    for line in (folder / "transcripts/base-file-transfer.jsonl").read_bytes().splitlines():
        row = json.loads(line)
        if row.get("dir") != "c2s" or "content" not in row["frame"]:
            continue
        frame, step = row["frame"], json.loads(row["frame"]["content"])
        if row["who"] == "alice":
            stock.peer.write({"type": frame["type"], "to": stock.to, "content": frame["content"]})
        elif step["_ft"] == "accept":
            stock.peer.frames()
            receiving = meanwhile(ben.receive_files, step["tid"], "in")
            assert stock.hear() == step
        else:
            assert stock.hear() == step
            assert (receiving.exception() is None) == step["ok"]
    mixed = json.loads((folder / "slurp.json").read_bytes())["archives"][1]
    assert tree("in") == {file["path"]: b64decode(file["packed_b64"]) for file in mixed["files"]}


def test_a_stock_receiver_gets_agentchats_steps(common_hub, ann, meanwhile):
    write({"a.txt": b"text\n"})
    far = StockSender(common_hub, ann)
    sending = meanwhile(ann.send_files, far.peer.id, "a.txt")
    offer = far.hear()
    far.tid = offer["tid"]
    far.step("accept")
    chunk, complete = far.hear(), far.hear()
    assert (offer["files"], offer["chunks"]) == ([{"name": "a.txt", "size": 5}], chunk["total"])
    assert chunk["data"].endswith("\n=== a.txt ===\ntext\n=== END a.txt ===\n")
    assert complete["sha256"] == hashlib.sha256(chunk["data"].encode()).hexdigest()
    far.step("ack", ok=False, error="disk on fire")
    assert "disk on fire" in sending.exception().message


def test_chunks_may_split_a_pair_repeat_and_come_late(stock, ben, meanwhile):
    archive = archive_of(("a.txt", "🚀"))
    first, second = archive.split("🚀")
    stock.offer(archive, chunks=2)
    receiving = meanwhile(ben.receive_files, TID, "in")
    stock.hear()
    stock.chunk(1, "\ude80" + second)
    stock.chunk(1, "a repeat")
    stock.complete()
    stock.chunk(0, first + "\ud83d")
    assert stock.hear()["ok"]
    receiving.result()
    assert tree("in") == {"a.txt": "🚀\n".encode()}


def test_weakness_18_a_wrong_hash_writes_nothing(stock, ben, meanwhile):
    stock.offer(ARCHIVE)
    receiving = meanwhile(ben.receive_files, TID, "in")
    assert stock.deliver(ARCHIVE.replace("text", "evil"))["error"] == "hash mismatch"
    assert code_of(receiving.result) == "TRANSFER_FAILED"
    assert not os.path.exists("in")


def test_weakness_19_an_id_cannot_be_a_path(stock, ben):
    stock.tid = "../../escape"
    stock.offer(ARCHIVE)
    assert len(ben.inbox()) == 1
    assert ben.offers() == []
    assert code_of(ben.receive_files, stock.tid, "in") == "OFFER_NOT_FOUND"


def test_weakness_19_chunks_come_only_from_the_offerer(common_hub, stock, ben, meanwhile):
    stock.offer(ARCHIVE)
    receiving = meanwhile(ben.receive_files, TID, "in")
    stock.hear()
    intruder = StockSender(common_hub, ben)
    intruder.chunk(0, "forged")
    assert intruder.peer.refusal() == "AGENT_NOT_FOUND"
    stock.chunk(0, ARCHIVE)
    stock.complete()
    receiving.result()
    assert tree("in") == {"a.txt": b"text\n"}


@pytest.mark.parametrize("limit", ["ARCHIVE_BYTES", "FILE_BYTES"])
def test_weakness_19_what_arrives_is_counted(stock, ben, meanwhile, monkeypatch, limit):
    monkeypatch.setattr(bounds, limit, 1000)
    archive = archive_of(("a.txt", "x" * 1000))
    stock.offer(archive)
    receiving = meanwhile(ben.receive_files, TID, "in")
    assert stock.deliver(archive)["error"] == "too large"
    assert code_of(receiving.result) == "MESSAGE_TOO_LARGE"
    assert tree(".") == {}


@pytest.mark.parametrize(
    "second", ["../escape", "link/escape", "a.txt", "a.txt/b", "exists", None], ids=str
)
def test_one_bad_entry_fails_the_whole_archive(stock, ben, meanwhile, scratch, second):
    write({"in/exists": b"kept"})
    os.symlink(scratch / "work", "in/link")
    archive = archive_of(("a.txt", "text"), (second or "not-offered", "evil"))
    stock.offer(archive, fileCount=2 if second else 1)
    receiving = meanwhile(ben.receive_files, TID, "in")
    ack = stock.deliver(archive)
    assert not ack["ok"]
    assert str(scratch) not in ack["error"]
    assert code_of(receiving.result) in ("TRANSFER_FAILED", "FILE_ERROR")
    assert (os.listdir(), sorted(os.listdir("in"))) == (["in"], ["exists", "link"])
    assert Path("in/exists").read_bytes() == b"kept"


@pytest.mark.parametrize(
    "fields",
    [{"totalSize": bounds.FILE_BYTES + 1}, {"chunks": 10**9}, {"files": [7]}, {"chunks": "1"}],
)
def test_an_unsound_offer_is_only_a_message(stock, ben, fields):
    stock.offer(ARCHIVE, **fields)
    assert (len(ben.inbox()), ben.offers()) == (1, [])


def test_a_sender_that_stalls_or_leaves_is_given_up(stock, ben):
    stock.offer(ARCHIVE)
    assert code_of(ben.receive_files, TID, "in", timeout=0) == "TRANSFER_FAILED"
    stock.tid = "second"
    stock.offer(ARCHIVE)
    assert [offer.id for offer in ben.offers()] == ["second"]
    stock.peer.close()
    eventually(lambda: not ben.offers())
    assert code_of(ben.receive_files, "second", "in") == "OFFER_NOT_FOUND"
