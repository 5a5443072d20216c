import pytest

from hubbub import Client, HubbubError
from hubbub.keys.key import Key


def test_a_key_keeps_its_name_and_mail_through_a_rotation(hub):
    old = Key.generate("ann")
    with Client(key=old, url=hub.url) as ann:
        assert (ann.me.name, ann.me.id) == ("ann", f"@{old.id}")
    hub.person().send("ann", "kept")
    with Client(key=old.rotate(), url=hub.url) as ann:
        assert [each.body for each in ann.inbox()] == ["kept"]
    with pytest.raises(HubbubError) as raised:
        Client(key=old, url=hub.url).connect()
    assert raised.value.code == "KEY_REVOKED"
