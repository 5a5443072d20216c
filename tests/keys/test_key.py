import base64
import json
import os
import pickle
import traceback

import pytest

from hubbub import HubbubError, Key
from hubbub.keys import public, sealing, store
from hubbub.keys.public import PublicKey
from hubbub.local.home import Home
from hubbub.protocol import signing


@pytest.fixture
def path(tmp_path):
    return tmp_path / "new" / "keys" / "identity.json"


def test_keys_and_ids_are_agentchats_but_one_key_has_one_id(vectors):
    cases = vectors("keys")
    for case in cases["keys"]:
        key = Key(bytes.fromhex(case["seed_hex"]), "", "")
        assert (key.pubkey, key.id) == (case["pubkey_pem"], case["agent_id"])
    ids = {each["name"]: each["agent_id"] for each in cases["keys"]}
    for case in cases["pem_spellings"]:
        parsed = PublicKey.parse(case["pubkey"])
        assert (parsed and parsed.id) == (ids[case["key"]] if case["accepted"] else None)


def test_agentchats_file_rotations_and_revocations(vectors, tmp_path):
    cases = vectors("identity")
    der = bytes.fromhex("302e020100300506032b657004220420" + cases["seeds_hex"][-1])
    line = base64.b64encode(der).decode()
    pem = f"-----BEGIN PRIVATE KEY-----\n{line}\n-----END PRIVATE KEY-----\n"
    fields = cases["file"] | {"privateKey": pem}
    (tmp_path / "theirs").write_text(json.dumps(fields))
    Key.load(tmp_path / "theirs").save(tmp_path / "ours")
    assert json.loads((tmp_path / "ours").read_text()) == fields
    for case in cases["rotations"]:
        assert signing.rotation(case["record"]) == case["signing_string"]
        assert bool(public.rotated(case["record"])) == case["original_accepts"]
    for case in cases["revocations"]:
        assert signing.revocation(case["notice"]) == case["signing_string"]
        assert bool(public.revoked(case["notice"])) == case["original_accepts"]


def test_a_signature_fits_only_its_data_key_and_spelling():
    key = Key.generate()
    signature = key.sign("café")
    assert Key.verify("café".encode(), signature, key.export()["pubkey"])
    assert not Key.verify("cafe", signature, key.pubkey)
    assert not Key.verify("café", signature.rstrip("="), key.pubkey)
    assert not Key.verify("café", signature, "no key")


def test_a_rotation_keeps_the_old_key_beside_the_new_for_this_user_only(path):
    mask = os.umask(0)
    try:
        old = Key.generate("ann")
        old.save(path)
        new = old.rotate()
        new.save(path)
        new.save(path)
    finally:
        os.umask(mask)
    assert {each.stat().st_mode & 0o777 for each in path.parent.iterdir()} == {0o600}
    assert {path.parent.stat().st_mode & 0o777, path.parents[1].stat().st_mode & 0o777} == {0o700}
    assert sorted(Key.load(each).id for each in path.parent.iterdir()) == sorted([old.id, new.id])
    notice = Key.load(path).revocation("lost")
    assert (public.revoked(notice).id, notice["original_agent_id"]) == (new.id, old.id)


def test_saving_keeps_even_a_damaged_file_and_says_where_it_cannot_write(tmp_path):
    (tmp_path / "key").write_text("half a ke")
    Key.generate().save(tmp_path / "key")
    assert [each.read_text() for each in tmp_path.glob("*.old")] == ["half a ke"]
    with pytest.raises(HubbubError, match="Cannot write"):
        Key.generate().save(tmp_path / "key" / "below")


@pytest.mark.parametrize(
    ("damage", "problem"),
    [
        (lambda text: text[:-9], "not a JSON object"),
        (lambda text: text + " " * 2**20, "at most 1 MiB"),
        (lambda text: text.replace("MC4C", "MC4"), "no unencrypted"),
        (lambda text: text.replace("MCowBQ", "MCowBR", 1), "does not belong"),
        (lambda text: text.replace('"timestamp": "2', '"timestamp": "1'), "do not lead"),
        (lambda text: text.replace('"rotations": [', '"rotations": [1,'), "not a list"),
    ],
)
def test_a_damaged_file_is_refused_without_showing_its_key(path, damage, problem):
    key = Key.generate().rotate()
    key.save(path)
    secret = json.loads(path.read_text())["privateKey"].splitlines()[1][-30:]
    path.write_text(damage(path.read_text()))
    with pytest.raises(HubbubError, match=problem) as raised:
        Key.load(path)
    assert raised.value.__context__ is None
    assert secret not in "".join([*traceback.format_exception(raised.value), f"{key!r}{vars(key)}"])


def test_a_key_is_not_pickled_and_a_missing_file_is_named(path):
    with pytest.raises(TypeError):
        pickle.dumps(Key.generate())
    with pytest.raises(HubbubError, match="No such file"):
        Key.load(path)


def test_whoever_loses_the_race_to_make_a_key_gets_the_winners(home, monkeypatch):
    path = store.path_of(Home(home))
    first = store.load_or_generate(path, "ann")
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "lexists", lambda name: name != path and os.path.exists(name))
        assert store.load_or_generate(path, "ann").id == first.id
    assert os.listdir(home / "keys") == ["identity.json"]


def test_a_file_system_without_links_is_a_clear_error(path, monkeypatch):
    def refuse(*_):
        raise PermissionError(1, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)
    with pytest.raises(HubbubError, match="not permitted"):
        store.load_or_generate(str(path), "ann")


def test_an_envelope_opens_for_its_readers_and_only_whole():
    ann, bob = Key.generate(), Key.generate()
    envelope = sealing.seal(b"secret", [ann._public, bob._public])
    for key in (ann, bob):
        assert sealing.unseal(envelope, {key.id: key}.get) == b"secret"
    with pytest.raises(ValueError, match="not on this machine"):
        sealing.unseal(envelope, {}.get)
    for end in range(len(envelope)):
        with pytest.raises(ValueError, match=r"damaged|format|not on this machine"):
            sealing.unseal(envelope[:end], {bob.id: bob}.get)
    with pytest.raises(HubbubError, match="Nothing can be sealed"):
        sealing.seal(b"", [PublicKey(bytes(32))])
