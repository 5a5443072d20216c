import shutil

from hubbub import Client, Key

CODEX = {"CODEX_THREAD_ID": "t1"}


def test_sealed_mail_is_answered_sealed_and_outlasts_a_rotation(ok, fails, hub, bob):
    assert "hubbub key generate" in fails("NO_PUBKEY", "send", "bob", "x", "--encrypt")
    old = ok("key", "generate", "--json").json
    assert "exists" in fails("FILE_ERROR", "key", "generate")
    sent = ok("send", "alice", "xylophone", "--encrypt", "--as", "bob", "--json").json
    rotated = ok("key", "rotate", "--json").json
    assert rotated["hubs"] == {"local": True}
    listed = {each["id"]: each["status"] for each in bob.request("KEYS", name="alice")["keys"]}
    assert listed == {old["id"]: "replaced", rotated["id"]: "current"}
    assert ", sealed\n  | xylophone" in ok("inbox").stdout
    ok("reply", sent["id"], "marimba")
    assert bob.call("INBOX")["messages"][0]["content_type"] == "bytes"
    (answer,) = ok("inbox", "--as", "bob", "--json").json["messages"]
    assert (answer["body"], answer["signed_by"]) == ("marimba", rotated["id"])


def test_a_forced_key_needs_trust(ok, fails, hub, bob):
    ok("key", "generate")
    ok("send", "alice", "one", "--encrypt", "--as", "bob")
    new = ok("key", "generate", "--force", "--json").json["id"]
    assert new in fails("KEY_CHANGED", "send", "alice", "two", "--encrypt", "--as", "bob")
    assert new in ok("key", "trust", "alice", "--as", "bob").stdout
    ok("send", "alice", "two", "--encrypt", "--as", "bob")
    assert [each["body"] for each in ok("inbox", "--json").json["messages"]] == ["one", "two"]


def test_a_file_signs_and_verifies_with_no_hub(ok, fails, home, scratch):
    ok("key", "generate", "--file", "scout.json", "--name", "scout")
    exported = ok("key", "export", "--file", "scout.json").stdout
    (scratch / "work" / "scout.pub").write_text(exported)
    signature = ok("key", "sign", "-", "--file", "scout.json", input="café").stdout
    ok("key", "verify", signature, "café", "--pubkey", "scout.pub")
    fails("VERIFICATION_FAILED", "key", "verify", signature, "cafe", "--file", "scout.json")
    assert "PRIVATE" not in exported + ok("key", "show", "--file", "scout.json").stdout
    assert not home.exists()


def test_a_remote_hub_hears_of_a_rotation_and_a_revocation(ok, fails, hub, scratch):
    remote = {"HUBBUB_URL": hub.url, "HUBBUB_HOME": scratch / "elsewhere"}
    old = Key.generate("scout")
    old.save("scout.json")
    with Client(key=old, url=hub.url):
        pass
    old.rotate().save("scout.json")
    ok("key", "announce", "--file", "scout.json", env=remote)
    (scratch / "work" / "notice").write_text(
        ok("key", "revoke", "--file=scout.json", "--json").stdout
    )
    revoked = ok("key", "revoke", "--notice", "notice", "--json", env=remote).json
    assert list(revoked["hubs"].values()) == [True]
    statuses = {each["status"] for each in hub.person().request("KEYS", name="scout")["keys"]}
    assert statuses == {"replaced", "revoked"}
    assert "Replaced" in fails("KEY_REVOKED", "key", "rotate", "--file", "scout.json", env=remote)


def test_a_notice_that_is_not_json_is_named_as_such(fails, scratch):
    (scratch / "work" / "notice").write_text('{"type": "REVOCATION",}')
    assert "is not JSON" in fails("VERIFICATION_FAILED", "key", "revoke", "--notice", "notice")


def test_a_coding_agent_changes_only_its_own_key(ok, fails, hub):
    persons = ok("key", "generate", "--json").json
    shutil.copy(persons["file"], "copy.json")
    for words in ("rotate", "revoke", "sign x"):
        fails("NOT_ALLOWED", "key", *words.split(), "--file", "copy.json", env=CODEX)
    fails("NOT_ALLOWED", "key", "generate", "--force", "--file", persons["file"], env=CODEX)
    fails("NOT_ALLOWED", "key", "trust", "alice", env=CODEX)
    ok("key", "generate", env=CODEX)
    assert ok("key", "rotate", "--json", env=CODEX).json["hubs"] == {"local": True}
    assert "refuses it" in ok("key", "revoke", "--submit", env=CODEX).stdout
    assert [each["id"] for each in hub.person().request("KEYS")["keys"]] == [persons["id"]]


def test_teammates_and_their_agents_seal_mail_across_rotations(ok, hub, scratch):
    ben = {"HUBBUB_HOME": scratch / "ben"}
    link = ok("invite", "--bind", "127.0.0.1", "--port", "0", "--json").json["link"]
    ok("connect", link, "--name", "ben", env=ben)
    ok("key", "generate")
    ok("send", "ben", "before", "--encrypt")
    assert list(ok("key", "rotate", "--json", env=ben).json["hubs"].values()) == [True]
    ok("send", "ben", "after", "--encrypt")
    assert [each["body"] for each in ok("inbox", "--json", env=ben).json["messages"]] == [
        "before",
        "after",
    ]
    agent = ben | CODEX
    ok("key", "generate", env=agent)
    ok("key", "rotate", env=agent)
    sent = ok("send", "alice", "from an agent", "--encrypt", "--json", env=agent).json
    ok("reply", sent["id"], "to an agent")
    (answer,) = ok("inbox", "--json", env=agent).json["messages"]
    assert (answer["body"], answer["sealed"]) == ("to an agent", True)
    assert "refuses it" in ok("key", "revoke", "--submit", env=ben).stdout
