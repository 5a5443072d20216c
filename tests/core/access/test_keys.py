import pytest

from hubbub.core.access import keyring
from hubbub.core.commands import LOCAL
from hubbub.protocol import limits
from tests.core.access.clients import SEAT, configure
from tests.support.peers import key_of

ANN, BOB, JOB = map(key_of, ("ann", "bob", "job"))


def add(client, key, signer=None):
    fields = {"pubkey": key.pubkey, "rotations": key.rotations}
    return client.code("ADD_KEY", **client.sign(signer or key, "ADD_KEY", **fields))


def statuses(client, name):
    return {each["id"]: each["status"] for each in client.call("KEYS", name=name)["keys"]}


def test_weakness_22_a_rotated_key_keeps_its_name_mail_agents_and_approval(core, new, admin, bob):
    for key in (ANN, BOB):
        admin.call("ADMIN_APPROVE", pubkey=key.pubkey)
    configure(core, allowlist="strict")
    old, agent = new().login(ANN), new().login(ANN, kind="model", seat=SEAT)
    bob.send("ann", "before")
    skipped = ANN.rotate()
    newest = skipped.rotate()
    ann = new().login(newest, "whatever")
    assert (ann.id, ann.name, ann.welcome["verified"]) == (old.id, "ann", True)
    assert (old.fate, agent.fate) == ("KICKED", "KICKED")
    assert new().login(newest, kind="model", seat=SEAT).id == agent.id
    for key in (ANN, newest):
        bob.send(f"@{key.id}", key.id)
    assert ann.inbox() == ["before", ANN.id, newest.id]
    assert statuses(bob, "ann") == {
        ANN.id: "replaced",
        skipped.id: "replaced",
        newest.id: "current",
    }
    assert bob.call("KEYS", name=agent.id)["owner"]["keys"][0]["rotations"] == newest.rotations
    # Whoever has stolen an old key can neither use it nor rotate it.
    assert {new().attempt(key) for key in (ANN, skipped, ANN.rotate())} == {"KEY_REVOKED"}


def test_weakness_22_a_revoked_key_is_disconnected_and_refused(new, ann):
    agent, pending = new().login(ANN, kind="model", seat=SEAT), new()
    proof = pending.proof(ANN)
    forged = BOB.revocation() | {"pubkey": ANN.pubkey}
    assert (new().code("REVOKE_KEY", notice=forged), ann.fate) == ("VERIFICATION_FAILED", None)
    assert new().call("REVOKE_KEY", notice=ANN.revocation())["known"]
    assert (ann.fate, agent.fate) == ("KICKED", "KICKED")
    assert ann.core.run([proof])[0].code == "KEY_REVOKED"
    assert new(stock=True).attempt(ANN) == new().attempt(ANN.rotate()) == "KEY_REVOKED"


def test_a_revocation_is_stored_only_for_a_key_that_means_something_here(core, new, admin):
    assert not new().call("REVOKE_KEY", notice=BOB.revocation())["known"]
    assert core.dump()["keys"] == []
    admin.call("ADMIN_APPROVE", pubkey=BOB.pubkey)
    assert new().call("REVOKE_KEY", notice=BOB.revocation())["known"]
    assert new().attempt(BOB) == admin.code("ADMIN_APPROVE", pubkey=BOB.pubkey) == "KEY_REVOKED"


def test_rotations_that_lead_elsewhere_take_nothing_over(new, ann):
    assert new().attempt(BOB, rotations=ANN.rotate().rotations) == "INVALID_KEY"
    assert ann.fate is None


def test_a_retired_scripts_key_is_refused(new):
    new().login(JOB, kind="script").call("RETIRE", name="job")
    assert new().attempt(JOB, kind="script") == "KEY_REVOKED"


def test_a_local_agent_takes_a_key_and_rotates_it(core, new, bob):
    script = new(door=LOCAL).keyless("job", kind="script", register=True)
    assert add(script, JOB, signer=ANN) == "VERIFICATION_FAILED"
    assert add(script, BOB) == add(script, BOB.rotate()) == "NOT_ALLOWED"
    assert add(script, JOB) == add(script, JOB) == "KEYS"
    remote, rotated = new(stock=True).login(JOB), JOB.rotate()
    assert (remote.id, add(script, rotated)) == (script.id, "KEYS")
    assert (remote.fate, script.fate, bob.fate) == ("KICKED", None, None)
    assert keyring.alias(core.state, script.id) == f"@{rotated.id}"
    assert keyring.alias(core.state, f"#{BOB.id}") == f"#{BOB.id}"


def test_an_agent_holds_only_so_many_keys(ann, monkeypatch):
    monkeypatch.setattr(limits, "KEYS_HELD", 2)
    assert [add(ann, key) for key in (JOB, BOB, JOB.rotate())] == ["KEYS", "LIMIT_REACHED", "KEYS"]


@pytest.mark.parametrize(
    "change", [{"content": "other"}, {"to": "ann"}, {"urgent": True}, {"unknown": 1}]
)
def test_a_native_signature_covers_every_field_and_its_sender(new, ann, bob, change):
    signed = ann.sign(ANN, "MSG", to="bob", content="hi")
    agent = new().login(ANN, kind="model", seat=SEAT)
    assert (
        ann.code("MSG", **signed | change) == agent.code("MSG", **signed) == "VERIFICATION_FAILED"
    )
    agent.call("MSG", **agent.sign(ANN, "MSG", to="bob", content="mine"), rid=7)
    [mail] = bob.call("INBOX")["messages"]
    frame, hub = {"type": "MSG", "to": "bob"}, ann.welcome["hub"]
    assert mail.signed == {"frame": frame, "hub": hub, "signer": agent.id, "pubkey": ANN.pubkey}


def test_signed_fields_are_no_way_round_the_size_limit(ann):
    signed = ann.sign(ANN, "MSG", to="ann", content="hi", padding="x" * 20_000)
    assert ann.code("MSG", **signed) == "MESSAGE_TOO_LARGE"


def test_a_number_of_any_length_in_a_signed_frame_is_refused_with_a_reason(core, ann):
    command = ann.command("MSG", to="ann", content="hi", sig=ANN.sign("other"), long=1)
    command.raw = command.raw.replace(b"1}", b"9" * 5000 + b"}")
    assert core.run([command])[0].code == "VERIFICATION_FAILED"


def test_a_signature_that_no_key_can_check_is_dropped(new, ann):
    new().keyless("gus").send(ann, sig=ANN.sign("anything"))
    assert [(each.sig, each.signed) for each in ann.call("INBOX")["messages"]] == [("", None)]
