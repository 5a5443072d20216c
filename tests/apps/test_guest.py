"""With HUBBUB_URL, where each command is a new guest."""

import pytest

from tests.support.peers import bodies


@pytest.fixture
def remote(hub):
    return {"HUBBUB_URL": hub.url}


@pytest.mark.parametrize(
    "command",
    [
        "send bob hi --key k",
        "send bob hi --replace m1",
        "send bob hi --reply-to m1",
        "ask bob hi --key k",
        "ask --resume m1",
        "reply m1 hi",
        "inbox",
        "history",
        "search word",
        "show m1",
        "withdraw m1",
        "delete m1",
        "rename ada",
        "register ada",
        "retire bob",
        "channel create team",
        "channel join general",
        "channel leave general",
        "channel invite general bob",
    ],
)
def test_what_needs_a_lasting_identity_is_refused_before_connecting(fails, command):
    message = fails("NOT_ALLOWED", *command.split(), env={"HUBBUB_URL": "not an address"})
    assert "each command is a new guest" in message


def test_a_guest_sends_posts_and_looks_around(ok, remote, bob):
    bob.call("JOIN", channel="#general")
    post = bob.send("#general", "Anyone?")
    ok("send", "bob", "direct", env=remote)
    ok("send", "#general", "posted", "--reply-to", post, env=remote)
    assert bodies(bob.inbox()) == ["direct", "posted"]
    assert "bob" in ok("who", env=remote).stdout
    assert "#general" in ok("channel", "list", env=remote).stdout
    assert "bob" in ok("channel", "members", "general", env=remote).stdout


def test_a_guest_gets_an_answer_and_no_command_that_it_cannot_run(cli, remote, bob):
    process = cli.start("ask", "bob", "Merge?", env=remote)
    (question,) = bob.inbox(wait=30)
    bob.send(question["from"], "Why?", in_reply_to=question["msg_id"], question=True)
    assert cli.finish(process).stdout.endswith("  | Why?\n")


def test_a_guest_is_never_told_to_resume(fails, remote):
    message = fails("NO_ANSWER", "ask", "#general", "Anyone?", "--timeout", 0, env=remote)
    assert "--resume" not in message
