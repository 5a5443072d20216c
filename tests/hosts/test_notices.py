"""Each host's model hears of mail at the next prompt, in mid-turn and before it stops."""

import pytest

from tests.hosts.checks import hook_complaints, notices, wait_until, wait_until_servers_know_of_mail
from tests.hosts.rig.steps import Call, Delegate, Held, Say, Shell

ONE_FROM_CI = ["1 unread message from nightly-ci"]


def test_a_turn_without_mail_is_silent_and_later_mail_comes_with_the_next_prompt(host, ci):
    quiet = host.run("Look around.", Shell("expr 314000 + 159"))
    assert len(quiet) == 2
    assert "314159" in quiet[1].news
    assert "[hubbub" not in quiet[1].text

    wait_until(ci, host.name, "offline")
    message = ci.send(host.name, "The build is red.")
    prompted, worked, read = host.run("Carry on.", Shell("true"), Call("check_messages"))
    assert notices(prompted) == ONE_FROM_CI
    assert notices(worked) == []
    assert "The build is red." not in worked.text
    assert "The build is red." in read.news
    assert ci.state(message) == "read"


# `opencode run` cannot be kept from stopping, so opencode is tested for this in a window.
@pytest.mark.parametrize("host", ["claude", "codex", "gemini"], indirect=True)
def test_mail_is_announced_in_mid_turn_and_before_stopping(host, ci, home):
    working, stopping = Held(Shell("true")), Held(Say("That is all."))
    check = Call("check_messages")
    process = host.start("Work.", working, check, stopping, check)

    assert notices(working.reached()) == []
    ci.send(host.name, "The schema changed.")
    wait_until_servers_know_of_mail(home)
    working.release()
    assert notices(host.model.request(1)) == ONE_FROM_CI

    assert "The schema changed." in stopping.reached().news
    ci.send(host.name, "It changed back.")
    wait_until_servers_know_of_mail(home)
    stopping.release()
    assert not hook_complaints(host.finish(process))
    continued, read = host.model.requests[3:]
    assert notices(continued) == ONE_FROM_CI
    assert "It changed back." in read.news


@pytest.mark.parametrize("host", ["claude", "opencode"], indirect=True)
def test_a_subagent_leaves_its_parents_mail_alone(host, ci, home):
    subagent = Held(Shell("true"))
    check = Call("check_messages")
    process = host.start("Hand it on.", Delegate("A chore."), subagent, check, Say("Did."), check)
    assert "A chore." in subagent.reached().news
    ci.send(host.name, "For the parent only.")
    wait_until_servers_know_of_mail(home)
    subagent.release()
    host.finish(process)

    *_, subagent_checked, parent_resumed, parent_checked = host.model.requests
    assert "Hand it on." not in subagent_checked.text
    assert "[hubbub]" not in subagent_checked.text
    assert "For the parent only." not in subagent_checked.text
    assert notices(parent_resumed) == ONE_FROM_CI
    assert "For the parent only." in parent_checked.news
