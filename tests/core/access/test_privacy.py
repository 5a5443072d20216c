import pytest

from hubbub.protocol.errors import HubbubError
from tests.core.access.clients import SEAT
from tests.support.peers import key_of


@pytest.mark.parametrize("kind", ["channel", "hive"])
@pytest.mark.parametrize("who", ["person", "guest", "a member's agent"])
def test_weakness_21_a_private_place_hides_its_members_and_history(new, ann, bob, kind, who):
    if kind == "hive":
        place = ann.call("HIVE", members=["bob"])["channel"]
    else:
        place = ann.call("CREATE_CHANNEL", channel="#plans", invite_only=True)["channel"]
    outsider = {
        "person": lambda: new().login(key_of("eve")),
        "guest": lambda: new().keyless("eve"),
        "a member's agent": lambda: new().login(ann.key, kind="model", seat=SEAT),
    }[who]()
    outsider.call("WATCH", name="ann")
    post = ann.send(place, f"secret @{outsider.name}", attachments=[{"name": "a", "data": "YQ=="}])
    ann.call("TYPING", channel=place)
    refused = [
        *((each, {"channel": place}) for each in ("JOIN", "LIST_AGENTS", "TYPING", "HIVE_END")),
        *((each, {"msg_id": post}) for each in ("SHOW", "ANSWER", "WITHDRAW", "DELETE")),
        ("ATTACHMENT", {"msg_id": post, "index": 0}),
        ("HISTORY", {"with": place}),
        ("HISTORY", {"thread": post}),
        ("INVITE", {"channel": place, "agent": outsider.id}),
        ("MSG", {"to": place, "content": "@ann @bob"}),
        ("MSG", {"in_reply_to": post, "content": "hi"}),
    ]
    for request, fields in refused:
        error = outsider.request(request, **fields)
        assert isinstance(error, HubbubError), request
        assert not [word for word in ("ann ", "bob", "secret") if word in f"{error} "], request
    answered = [
        *((each, {}) for each in ("INBOX", "HISTORY", "LIST_CHANNELS")),
        ("HISTORY", {"with": "ann"}),
        ("SEARCH", {"query": "secret"}),
        ("WHO", {"all": True}),
        ("FINGER", {"name": "ann"}),
    ]
    seen = [outsider.call(request, **fields) for request, fields in answered]
    seen += [outsider.request("JOIN", channel=place[:-1]).details, outsider.told("TYPING")]
    assert [word for word in (place, "secret") if word in repr(seen)] == []
