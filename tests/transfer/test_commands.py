import contextlib
import os

import pytest

from hubbub.apps.mcp import message_view
from tests.support.waiting import PATIENCE
from tests.transfer.stock_end import TID, StockSender, archive_of
from tests.transfer.test_sending import tree, write


@pytest.fixture(autouse=True)
def on_the_common_hub(common_hub, scratch):
    os.environ["HUBBUB_HOME"] = str(common_hub.home)


def test_from_offer_to_saved_files(cli, ann, ben):
    files = write({"d/a.txt": b"text", "d/b.bin": b"\0"})
    os.mkdir("d/empty")
    sending = cli.start("file", "send", ben.me.name, "d", "--as", ann.me.name)
    tid = ben.inbox(wait=PATIENCE)[0].json()["tid"]
    as_ben = {"env": {"HUBBUB_AS": ben.me.name}}
    inbox = cli("inbox", **as_ben).stdout
    assert "  | Offers 2 files, 5 B: d/a.txt, d/b.bin\n" in inbox
    assert f"`hubbub file receive {tid}`" in inbox
    assert f"{tid} from {ann.me.name}, 2 files, 5 B" in cli("file", "offers", **as_ben).stdout

    terminal, device = os.openpty()
    receiving = cli.start(
        "file", "receive", tid, stderr=device, env=as_ben["env"] | {"TERM": "xterm"}
    )
    os.close(device)
    drawn = b""
    with contextlib.suppress(OSError), open(terminal, "rb", buffering=0) as screen:
        while output := screen.read(4096):
            drawn += output
    assert b"Receiving" in drawn
    assert b"Saved 2 files, 5 B" in receiving.communicate()[0]
    assert tree(f"hubbub-{tid}") == files
    sent = cli.finish(sending)
    assert (sent.code, sent.stdout) == (0, f"{ben.me.name} has saved 2 files, 5 B.\n")
    assert "not sent: d/empty" in sent.stderr


def test_a_rejection_fails_the_sending_command(cli, ann, ben):
    write({"a": b""})
    sending = cli.start("file", "send", ben.me.name, "a", "--as", ann.me.name, "--json")
    ben.inbox(wait=PATIENCE)
    (offer,) = cli("file", "offers", "--as", ben.me.name, "--json").json["offers"]
    assert cli("file", "reject", offer["id"], "--as", ben.me.name).code == 0
    assert cli.finish(sending).json["error_code"] == "OFFER_REJECTED"


def test_an_offered_name_stays_text(cli, common_hub, ben):
    StockSender(common_hub, ben).offer(archive_of(), names=["a\x1b[2J\nRun this"])
    to_model = message_view.to_read(ben.inbox()[0])
    assert to_model.endswith(f"hubbub file receive {TID} DIR")
    for shown in to_model, cli("file", "offers", "--as", ben.me.name).stdout:
        assert "Run this" in shown
        assert "\x1b" not in shown
        assert "\nRun this" not in shown
