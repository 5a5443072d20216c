from hubbub import Client
from hubbub.apps.bridge.daemon import Daemon
from hubbub.apps.bridge.hub_link import HubLink
from tests.apps.bridge.conftest import entries


def test_the_five_proposal_frames_reach_the_inbox_once(connect, folder, hub, sender, monkeypatch):
    hub.configure({"market.min_age": 0})
    with Client("alpha", register=True) as alpha:
        offer = sender.propose("alpha", "review", amount=2)
        sender.reject(alpha.propose("sender", "one"), "no time")
        done = sender.complete(sender.accept(alpha.propose("sender", "two")), "abc123")
        disputed = sender.dispute(sender.accept(alpha.propose("sender", "three")), "unclear")
        sender.concede(disputed)
    with monkeypatch.context() as patch:
        # As if the bridge were killed between storing the mail and reporting it read.
        call = HubLink.call
        patch.setattr(HubLink, "call", lambda *a, **k: a[1] == "READ" or call(*a, **k))
        connect(Daemon).step()
    connect(Daemon).step()
    lines = entries(folder / "inbox.jsonl")
    steps = ["PROPOSAL", "REJECT", "ACCEPT", "COMPLETE", "ACCEPT", "DISPUTE", "MSG"]
    assert [each["type"] for each in lines] == steps
    assert (lines[0]["id"], lines[0]["task"], lines[0]["amount"]) == (offer.id, "review", 2)
    assert (lines[3]["proposal_id"], lines[3]["proof"]) == (done.id, "abc123")
    assert (lines[-1]["from"], "conceded" in lines[-1]["content"]) == ("@server", True)
