import pytest

from hubbub.core.commands import LOCAL, NETWORK, ZEROMQ
from hubbub.protocol import frames
from hubbub.protocol.errors import HubbubError


@pytest.fixture
def spoke(core, party):
    def log_in(name, **fields):
        core.door = ZEROMQ
        return party(name, **fields)

    return log_in


def refusal(log_in, name, **fields):
    with pytest.raises(HubbubError) as raised:
        log_in(name, **fields)
    return raised.value


def test_the_door_holds_only_the_names_that_it_made(alice, model, party, spoke):
    taken = [alice.name, model("s1").name, party("old").name, "new"]
    party("old").call(frames.SetNick("new"))
    for name in [*taken, "..", "config.json", "server", alice.id]:
        assert refusal(spoke, name).code == "INVALID_IDENTITY"
    assert refusal(spoke, "zoe", kind="person").code == "INVALID_IDENTITY"
    assert refusal(spoke, "alpha", register=False).code == "IDENTITY_NOT_REGISTERED"
    assert spoke("alpha").id == spoke("ALPHA", register=False).id


def test_such_a_name_cannot_rename_or_register_its_way_to_another(model, spoke):
    coder = model("s1")
    alpha = spoke("alpha")
    assert alpha.refused(frames.SetNick(coder.name)).code == "INVALID_IDENTITY"
    assert alpha.refused(frames.Register("beta")).code == "NOT_ALLOWED"


def test_only_undelivered_mail_counts_towards_its_hundred(core, alice, spoke):
    alpha = spoke("alpha")
    for _ in range(100):
        alice.send(alpha)
    assert alice.refused(frames.Send("one more", "alpha")).code == "MAILBOX_FULL"
    alpha.call(frames.Inbox(limit=1))
    assert alice.send(alpha)["state"] == "queued"


def test_its_names_are_listed_on_this_machine_only(core, party, spoke):
    party("other")
    spoke("alpha")
    spoke("beta").leave()
    core.door = LOCAL
    listed = core.call(99, frames.Identities())["list"]
    assert [(each["identity"], each["connected"]) for each in listed] == [
        ("alpha", True),
        ("beta", False),
    ]
    core.door = NETWORK
    assert core.batch((99, frames.Identities()))[0].code == "NOT_ALLOWED"
