import os
from pathlib import Path

import pytest

from tests.apps.mcp.test_agentchat import Chat
from tests.support.peers import assert_fields
from tests.support.waiting import eventually

DATA = bytes(range(256)) * 4000


@pytest.fixture
def pair(hub, start):
    Path("report/deep").mkdir(parents=True)
    Path("report/deep/data.bin").write_bytes(DATA)
    Path("report/notes.txt").write_bytes(b"One\r\nTwo")
    chats = [Chat(start("--tools", "agentchat", name=name)) for name in ("one", "two")]
    for chat, name in zip(chats, ("sender", "receiver"), strict=True):
        chat("connect", name=name)
    return chats


def offer(sender, receiver, paths):
    assert sender("file_send", target="receiver", paths=paths, wait=0)["pending"]
    eventually(lambda: receiver("file_list_offers")["count"], "the offer")
    [offered] = receiver("file_list_offers")["offers"]
    return offered


def test_a_folder_goes_from_one_agent_to_another_and_an_offer_can_be_declined(pair):
    sender, receiver = pair
    offered = offer(sender, receiver, "report")
    assert_fields(offered, from_nick="sender", from_kind="model", file_count=2)
    saved = receiver("file_receive", transfer_id=offered["transfer_id"])
    folder = Path(".agentchat/files", offered["transfer_id"]).resolve()
    assert_fields(saved, verified=True, save_directory=str(folder))
    assert sorted(Path(path).read_bytes() for path in saved["files"]) == [DATA, b"One\r\nTwo"]
    sent = sender("file_send", target="receiver", paths="report")
    assert_fields(sent, success=True, transfer_id=offered["transfer_id"], file_count=2)
    gone = receiver.fails("file_receive", transfer_id=offered["transfer_id"], save_directory="b")
    assert "agentchat_file_list_offers" in gone

    declined = offer(sender, receiver, "report")["transfer_id"]
    assert receiver("file_reject", transfer_id=declined)["success"]
    assert "[OFFER_REJECTED]" in sender.fails("file_send", target="receiver", paths="report")


def test_paths_stay_in_the_worktree_and_a_refusal_keeps_the_offer(pair, scratch):
    sender, receiver = pair
    (scratch / "private").write_text("Mine")
    os.symlink(scratch, "link")
    for path in ("../private", "link/private", "~/.hubbub", ".git/config"):
        assert "[NOT_ALLOWED]" in sender.fails("file_send", target="receiver", paths=[path])
    assert "[FILE_ERROR]" in sender.fails("file_send", target="receiver", paths=["a\0"])
    transfer = offer(sender, receiver, "report/notes.txt")["transfer_id"]
    for folder in ("../out", "link/out", ".git/hooks"):
        refusal = receiver.fails("file_receive", transfer_id=transfer, save_directory=folder)
        assert "[NOT_ALLOWED]" in refusal
    for folder in (".", "report/notes.txt"):
        refusal = receiver.fails("file_receive", transfer_id=transfer, save_directory=folder)
        assert "new or empty" in refusal
    assert "[NOT_ALLOWED]" in receiver.fails("file_receive", transfer_id="../../../out")
    assert not (scratch / "out").exists()
    Path("in").mkdir()
    receiver("file_receive", transfer_id=transfer, save_directory="in")
    assert Path("in/notes.txt").read_bytes() == b"One\r\nTwo"


def test_only_so_many_transfers_run_and_they_end_with_the_server(pair):
    sender, receiver = pair
    for name in "abcde":
        Path(name).write_text(name)
    for name in "abcd":
        sender("file_send", target="receiver", paths=name, wait=0)
    assert "[LIMIT_REACHED]" in sender.fails("file_send", target="receiver", paths="e")
    eventually(lambda: receiver("file_list_offers")["count"] == 4, "the offers")
    assert sender.session.close() == 0
    eventually(lambda: receiver("file_list_offers")["count"] == 0, "the offers to end")
