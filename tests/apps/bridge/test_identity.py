from hubbub import Key
from tests.apps.bridge.conftest import entries
from tests.support.waiting import eventually


def test_a_bridge_with_a_key_keeps_its_id_and_mail_on_a_remote_hub(ok, hub, sender, scratch):
    start = ("bridge", "start", "scout", "--url", hub.url, "--identity", "scout.json", "--json")
    first = ok(*start).json
    ok("bridge", "stop", "scout")
    sender.send("scout", "while away", encrypt=True)
    assert ok(*start).json["id"] == first["id"] == f"@{Key.load('scout.json').id}"
    inbox = scratch / "work/.agentchat/daemons/scout/inbox.jsonl"
    eventually(lambda: any(each.get("sealed") for each in entries(inbox)), "the sealed mail")
    assert [each["content"] for each in entries(inbox) if "sealed" in each] == ["while away"]
