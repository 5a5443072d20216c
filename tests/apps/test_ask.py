import signal

import pytest

from tests.support.peers import assert_fields, ids


def test_ask_prints_the_answer_and_marks_it_read(cli, ok, bob):
    process = cli.start("ask", "bob", "Merge?")
    (question,) = bob.inbox(wait=30)
    assert f"`hubbub reply {question['msg_id']} TEXT --as bob`" in ok("inbox", "--as", "bob").stdout
    answer = bob.send("alice", "Yes", in_reply_to=question["msg_id"])
    result = cli.finish(process)
    assert result.code == 0
    assert result.stdout.endswith("reply to m1\n  | Yes\n")
    assert bob.state(answer) == "read"
    assert "hubbub reply" not in ok("history", "--as", "bob").stdout


def test_a_question_outlasts_its_time_out(cli, ok, hub, bob):
    hub.script("carol")
    result = cli("ask", "bob", "Merge?", "--timeout", "0.1", "--as", "carol", "--json")
    assert result.code == 1
    assert_fields(result.json, error_code="NO_ANSWER", details={"id": "m1"})
    assert "`hubbub ask --resume m1 --as carol`" in result.json["error_message"]
    bob.send("carol", "Yes", in_reply_to="m1")
    answer = ok("ask", "--resume", "m1", "--as", "carol", "--json").json
    assert_fields(answer, body="Yes", reply_to="m1")
    assert len(bob.history()) == 2


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_question_names_how_to_resume(cli, bob, ending):
    process = cli.start("ask", "bob", "Merge?", "--json")
    assert ids(bob.inbox(wait=30)) == ["m1"]
    process.send_signal(ending)
    result = cli.finish(process)
    assert (result.code, result.json["error_code"]) == (130, "INTERRUPTED")
    assert "`hubbub ask --resume m1`" in result.json["error_message"]


def test_a_withdrawn_question_ends_the_wait(cli, ok, bob):
    process = cli.start("ask", "bob", "Merge?")
    assert process.stderr.readline() == b"Waiting up to 60 s for an answer to m1.\n"
    ok("withdraw", "m1")
    assert "[MESSAGE_WITHDRAWN]" in cli.finish(process).stderr


def test_a_question_to_nobody_fails_at_once(fails, bob):
    assert "bob" in fails("RECIPIENT_NOT_FOUND", "ask", "bobb", "Merge?")


def test_an_answer_in_a_channel_skips_no_earlier_post(ok, hub, bob):
    alice = hub.person()
    for peer in (alice, bob):
        peer.call("JOIN", channel="#general")
    question = alice.send("#general", "Anyone?", question=True)
    posts = [bob.send("#general", "Unrelated"), bob.send("#general", "Me", in_reply_to=question)]
    assert ok("ask", "--resume", question, "--json").json["body"] == "Me"
    assert ids(alice.inbox()) == posts


def test_an_answer_in_a_channel_is_not_printed_again(ok, hub, bob):
    alice = hub.person()
    for peer in (alice, bob):
        peer.call("JOIN", channel="#general")
    question = alice.send("#general", "Anyone?", question=True)
    bob.send("#general", "Me", in_reply_to=question)
    ok("ask", "--resume", question)
    assert alice.inbox() == []


def test_a_replaced_question_names_how_to_resume(fails, hub, bob):
    hub.person()
    old = bob.send("alice", "Merge?", question=True)
    new = bob.send("alice", "Merge now?", replaces=old)
    message = fails("MESSAGE_WITHDRAWN", "ask", "--resume", old, "--as", "bob")
    assert f"`hubbub ask --resume {new} --as bob`" in message
