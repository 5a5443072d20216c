"""Which agent a host's session is, and when that agent is present."""

import pytest

from tests.hosts.checks import (
    coding_agents,
    hook_complaints,
    notices,
    wait_until,
    wait_until_servers_know_of_mail,
)
from tests.hosts.rig.steps import Call, Held, Say, Shell


def test_a_resumed_conversation_regains_its_agent_though_a_lower_name_is_free(host, ci):
    first, second, resumed = (Held(Say("Done.")) for _ in range(3))
    lower, higher = host.name, f"{host.name}-2"
    first_run = host.start("Be the first.", first)
    first.reached()
    second_run = host.start("Be the second.", second)
    second.reached()
    wait_until(ci, higher, "busy")
    # In this order, so that the second is the latest conversation.
    for step, process, name in (first, first_run, lower), (second, second_run, higher):
        step.release()
        host.finish(process)
        wait_until(ci, name, "offline")

    resumed_run = host.start("Go on.", resumed, resume=True)
    assert "Be the second." in resumed.reached().text
    wait_until(ci, higher, "busy")
    assert coding_agents(ci) == {lower: "offline", higher: "busy"}
    resumed.release()
    host.finish(resumed_run)


@pytest.mark.parametrize("host", ["codex"], indirect=True)
def test_codex_keeps_its_agent_through_clear_though_the_old_thread_lives_on(host, ci):
    host.open().prompt("Remember the old topic.")
    wait_until(ci, host.name, "idle")
    host.terminal.enter("/clear")
    cleared = Held(Say("Done."))
    assert "the old topic" not in host.prompt("Start afresh.", cleared).text
    wait_until(ci, host.name, "busy")
    assert coding_agents(ci) == {host.name: "busy"}
    cleared.release()


@pytest.mark.parametrize("host", ["claude", "gemini"], indirect=True)
def test_a_host_keeps_its_agent_through_clear_and_goes_offline_at_exit(host, ci, home):
    # Another session has the lower name meanwhile, which a new agent would take once it is free.
    lower, higher = host.name, f"{host.name}-2"
    other = Held(Say("Done."))
    other_run = host.start("Be the first.", other)
    other.reached()
    host.open().prompt("Remember the old topic.")
    other.release()
    host.finish(other_run)
    wait_until(ci, lower, "offline")
    wait_until(ci, higher, "idle")

    host.terminal.enter("/clear")
    host.terminal.wait_until_gone("Remember the old topic.")
    cleared = Held(Shell("true"))
    assert "the old topic" not in host.prompt("Start afresh.", cleared).text
    wait_until(ci, higher, "busy")
    ci.send(higher, "Still there?")
    wait_until_servers_know_of_mail(home)
    cleared.release()
    assert notices(host.model.request(3)) == ["1 unread message from nightly-ci"]
    wait_until(ci, higher, "idle")
    assert coding_agents(ci) == {lower: "offline", higher: "idle"}

    host.quit()
    wait_until(ci, higher, "offline")
    assert not hook_complaints(host.terminal.screen)


def test_a_shell_command_acts_as_the_agent_that_runs_it(host, ci):
    host.let_shell_use_sockets()
    host.run(
        "Report twice.",
        Shell("hubbub send nightly-ci 'By shell.'"),
        Call("send_message", to="nightly-ci", body="By tool."),
    )
    senders = {message["content"]: message["from_name"] for message in ci.inbox()}
    assert set(senders) == {"By shell.", "By tool."}
    assert senders["By shell."] == senders["By tool."]
    assert senders["By shell."].endswith(host.name)
    assert list(coding_agents(ci)) == [host.name]
